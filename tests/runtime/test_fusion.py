import pytest
import torch

from mmship.runtime import fusion


def test_runs_uncompiled_and_warns_once_without_a_compiler(monkeypatch, recwarn):
    def no_compiler(graph, inputs, **options):
        raise RuntimeError('no working C++ compiler')

    real = torch.compile
    monkeypatch.setattr(torch, 'compile', lambda f, **options: real(f, backend=no_compiler))
    double = fusion.Fused(lambda x: 2 * x)
    double.compile()
    with pytest.warns(UserWarning, match='runs uncompiled'):
        assert double(torch.ones(3)).tolist() == [2, 2, 2]
    double.compile()
    assert double(torch.ones(2)).tolist() == [2, 2]
    assert not [w for w in recwarn if 'uncompiled' in str(w.message)]
