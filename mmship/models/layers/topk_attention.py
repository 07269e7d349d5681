"""Attention over each query's best keys (MSA-DET, equations 4 and 5), in bounded memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

# Scores held at once: a CPU's stay in its cache, a GPU's fill its cores.
CPU_SCORES = 2**20
GPU_SCORES = 2**26


def _chunks(q: Tensor) -> Iterator[tuple[slice, slice]]:
    """Yield (maps, queries) slices that cover (B, T, D) queries within the budget of scores."""
    maps, tokens, _ = q.shape
    rows = max((CPU_SCORES if q.is_cpu else GPU_SCORES) // tokens, 1)
    step = max(rows // tokens, 1)
    for b in range(0, maps, step):
        for t in range(0, tokens, rows):
            yield slice(b, b + step), slice(t, t + rows)


def _kth_largest(scores: Tensor, keep: int) -> Tensor:
    rank = scores.shape[-1] - keep
    if scores.is_cpu:  # NumPy's selection is vectorised; PyTorch's is not.
        return torch.from_numpy(np.partition(scores.numpy(), rank)[..., rank, None])
    return scores.kthvalue(rank + 1, keepdim=True).values


def _weights(scores: Tensor, threshold: Tensor) -> Tensor:
    return scores.masked_fill_(scores < threshold, -torch.inf).softmax(-1)


class _TopKAttention(torch.autograd.Function):
    """Stores each query's threshold alone, and computes its scores again going backward."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, keep: int) -> Tensor:
        out, threshold = torch.empty_like(v), torch.empty_like(q[..., :1])
        for b, t in _chunks(q):
            scores = q[b, t] @ k[b].mT
            threshold[b, t] = _kth_largest(scores, keep)
            out[b, t] = _weights(scores, threshold[b, t]) @ v[b]
        ctx.save_for_backward(q, k, v, out, threshold)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        q, k, v, out, threshold = ctx.saved_tensors
        dq, dk, dv = torch.empty_like(q), torch.zeros_like(k), torch.zeros_like(v)
        mean = (grad * out).sum(-1, keepdim=True)
        with torch.autocast(q.device.type, enabled=False):
            for b, t in _chunks(q):
                weights = _weights(q[b, t] @ k[b].mT, threshold[b, t])
                dv[b] += weights.mT @ grad[b, t]
                dscores = (grad[b, t] @ v[b].mT).sub_(mean[b, t]).mul_(weights)
                dq[b, t] = dscores @ k[b]
                dk[b] += dscores.mT @ q[b, t]
        return dq, dk, dv, None


def topk_attention(q: Tensor, k: Tensor, v: Tensor, keep: int) -> Tensor:
    """Scaled dot-product attention in which each query sees its ``keep`` best keys.

    Keys that tie with the last of them are kept too. Half-precision input is computed in fp32.

    Args:
        q, k, v: (N, heads, T, D) each.
        keep: Between 1 and T.

    Returns:
        (N, heads, T, D), of ``v``'s dtype.
    """
    exact = torch.promote_types(q.dtype, torch.float32)
    queries, keys, values = (t.flatten(0, 1).to(exact).contiguous() for t in (q, k, v))
    with torch.autocast(q.device.type, enabled=False):
        out = _TopKAttention.apply(queries * q.shape[-1] ** -0.5, keys, values, keep)
    return out.view(v.shape).to(v.dtype)
