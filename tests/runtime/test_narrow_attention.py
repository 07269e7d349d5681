import pytest
import torch
import torch.nn.functional as F

from mmship.runtime import narrow_attention as narrow


@pytest.mark.parametrize('budget', [1, 4000, 2**21])
@pytest.mark.parametrize('size', [1, 40])  # Scores of the larger would overflow a plain exp.
def test_it_equals_pytorchs_attention(monkeypatch, budget, size):
    monkeypatch.setattr(narrow, 'MAX_SCORES', budget)
    torch.manual_seed(0)
    qkv = (size * torch.randn(3, 2, 5, 35, 8, dtype=torch.float64)).requires_grad_()
    ours, expected = narrow.narrow_attention(*qkv), F.scaled_dot_product_attention(*qkv)
    upstream = torch.randn_like(expected)
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, qkv, upstream) for y in (ours, expected)))


@pytest.mark.parametrize(('mixed', 'error'), [(False, 1e-5), (True, 0.03)])
def test_fp32_is_as_exact_as_asked_and_leaves_pytorchs_setting(mixed, error):
    torch.manual_seed(0)
    qkv, upstream = torch.randn(3, 2, 4, 100, 8, requires_grad=True), torch.randn(2, 4, 100, 8)
    before = torch.backends.mkldnn.matmul.fp32_precision
    ours = narrow.narrow_attention(*qkv, mixed=mixed)
    expected = F.scaled_dot_product_attention(*qkv.double()).float()
    grads = [torch.autograd.grad(y, qkv, upstream)[0] for y in (ours, expected)]
    for got, want in ((ours, expected), grads):
        assert (got - want).norm() < error * want.norm()
    assert torch.backends.mkldnn.matmul.fp32_precision == before
