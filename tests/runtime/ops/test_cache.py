import pytest
import torch

from mmship.errors import UserError
from mmship.runtime.ops.cache import library_path, load_built


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv('MMSHIP_CACHE', str(tmp_path))
    monkeypatch.delenv('MMSHIP_OPS', raising=False)


@pytest.fixture
def damaged_library(empty_cache):
    library_path().parent.mkdir(parents=True)
    library_path().write_bytes(b'damaged')


@pytest.mark.parametrize(('owner', 'name'), [(torch, '__version__'), (torch.version, 'cuda')])
def test_another_version_does_not_see_the_library(damaged_library, monkeypatch, owner, name):
    monkeypatch.setattr(owner, name, '99.0')
    assert load_built() is None


def test_a_damaged_library_names_the_cure_and_can_be_declined(damaged_library, monkeypatch):
    with pytest.raises(UserError, match='mmship build-ops'):
        load_built()
    monkeypatch.setenv('MMSHIP_OPS', 'torchvision')
    assert load_built() is None


@pytest.mark.parametrize(('choice', 'message'), [('built', 'build-ops'), ('fast', 'must be auto')])
def test_a_choice_that_cannot_be_met_is_refused(monkeypatch, choice, message):
    monkeypatch.setenv('MMSHIP_OPS', choice)
    with pytest.raises(UserError, match=message):
        load_built()
