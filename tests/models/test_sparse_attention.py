from functools import partial

import pytest
import torch

from mmship.models import C3k2_SSA, SparseSelfAttention
from mmship.models.layers import topk_attention as topk


def attention(q, k, v, stride=None, width=None, keep=None):
    """Equations 4 and 5 on the whole score matrix, or the same with a grid as the mask."""
    scores = q @ k.mT / q.shape[-1] ** 0.5
    if stride:
        cell = torch.arange(q.shape[-2])
        group = cell // width % stride * stride + cell % width % stride
        seen = group[:, None] == group
    else:
        seen = torch.zeros_like(scores).scatter(-1, scores.topk(keep).indices, 1).bool()
    return torch.where(seen, scores, -torch.inf).softmax(-1) @ v


def ssa(w, x, stride=None, at=''):
    n, c, h, width = x.shape
    x = (x + w.conv(f'{at}position', x)).flatten(2).mT
    q, k, v = w.linear(f'{at}qkv', w.layer_norm(f'{at}norm1', x)).chunk(3, 2)
    heads = zip(q.chunk(4, 2), k.chunk(4, 2), v.chunk(4, 2), strict=True)
    attended = torch.cat([attention(*head, stride, width, h * width // 4) for head in heads], 2)
    x = x + w[f'{at}gate1'] * w.linear(f'{at}proj', attended)
    hidden = w.linear(f'{at}expand', w.layer_norm(f'{at}norm2', x))
    hidden = w.conv(f'{at}mix', hidden.mT.reshape(n, 4 * c, h, width)).flatten(2).mT
    hidden = hidden * (1 + torch.erf(hidden / 2**0.5)) / 2
    return (x + w[f'{at}gate2'] * w.linear(f'{at}reduce', hidden)).mT.reshape(n, c, h, width)


@pytest.mark.parametrize(('stride', 'size'), [(2, (6, 10)), (4, (7, 10)), (4, (3, 9)), (1, (3, 5))])
def test_grid_equations(check_equations, stride, size):
    block = partial(SparseSelfAttention, 16, stride=stride)
    check_equations(block, partial(ssa, stride=stride), (2, 16, *size))


def test_topk_equations(check_equations):
    check_equations(partial(SparseSelfAttention, 16, mode='topk'), ssa, (2, 16, 7, 10))


# In training the last batch norm all but cancels the biases' gradients, so bf16 leaves noise.
@pytest.mark.parametrize('check_equations', ['train-fp64', 'eval-fp64', 'eval-bf16'], indirect=True)
def test_c3k2_ssa_equations(check_equations):
    def equations(w, x):
        first, second = w.cba('main_conv', x).chunk(2, 1)
        local = w.cba('blocks.0.conv2', w.cba('blocks.0.conv1', second))
        third = second + ssa(w, local, 2, 'blocks.0.after.')
        return w.cba('final_conv', torch.cat([first, second, third], 1))

    check_equations(partial(C3k2_SSA, 24, 32, stride=2), equations, (2, 24, 6, 10))


@pytest.mark.parametrize('budget', [1, 200, 5000])
def test_topk_is_exact_for_any_chunk_size(monkeypatch, budget):
    monkeypatch.setattr(topk, 'CPU_SCORES', budget)
    torch.manual_seed(0)
    qkv = torch.randn(3, 2, 3, 37, 4, dtype=torch.float64, requires_grad=True)
    ours, expected = topk.topk_attention(*qkv, 9), attention(*qkv, keep=9)
    upstream = torch.randn_like(ours)
    torch.testing.assert_close(ours, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, qkv, upstream) for y in (ours, expected)))


def test_topk_never_holds_the_score_matrix():
    tokens = 2048
    qkv = torch.randn(3, 1, 2, tokens, 4, requires_grad=True)
    saved = []
    hooks = torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t)
    with hooks, torch.profiler.profile(profile_memory=True) as profile:
        topk.topk_attention(*qkv, tokens // 4).sum().backward()
    largest = max(event.self_cpu_memory_usage for event in profile.events())
    assert 0 < largest <= 4 * topk.CPU_SCORES < 4 * tokens**2
    assert sum(t.numel() for t in saved) < 100 * tokens


def test_topk_softmax_runs_in_fp32_under_autocast():
    torch.manual_seed(0)
    qkv = (4 * torch.randn(3, 1, 2, 64, 8)).bfloat16()
    with torch.autocast('cpu', torch.bfloat16):
        ours = topk.topk_attention(*qkv, 16)
    assert torch.equal(ours, topk.topk_attention(*qkv.float(), 16).bfloat16())
