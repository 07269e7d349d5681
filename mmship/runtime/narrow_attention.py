"""Attention for training narrow heads on a CPU, where PyTorch's own kernel is slow.

A matrix product whose result is only a head wide leaves the vector units idle. Here each result
is computed transposed, and each term that a row subtracts rides along as one more column.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

MAX_HEAD_SIZE = 16
MAX_CELLS = 1448
# Scores held at once, so that they stay in the cache.
MAX_SCORES = 2**19


@contextmanager
def _products(mixed: bool) -> Iterator[None]:
    """If ``mixed``, allow matrix products to round their factors to bf16.

    That hands them to oneDNN, which on AMD's CPUs rounds nothing but is far faster than MKL.
    """
    setting = torch.backends.mkldnn.matmul
    before = setting.fp32_precision
    setting.fp32_precision = 'bf16' if mixed else before
    try:
        with torch.autocast('cpu', enabled=False):
            yield
    finally:
        setting.fp32_precision = before


def _chunks(*tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    maps = max(MAX_SCORES // tensors[0].shape[1] ** 2, 1)
    return zip(*(t.split(maps) for t in tensors), strict=True)


class _NarrowAttention(torch.autograd.Function):
    """Softmax in base 2 over (B, T, D) tensors; the scores are computed again going backward."""

    @staticmethod
    def forward(ctx: Any, q: Tensor, k: Tensor, v: Tensor, mixed: bool) -> Tensor:
        ctx.mixed = mixed
        k, v = (F.pad(t, (0, 1), value=1) for t in (k, v))
        peaks, sums = [], []
        with _products(mixed):
            for queries, keys, values in _chunks(q, k, v):
                scores = queries @ keys[..., :-1].mT
                peaks.append(scores.amax(2, keepdim=True))
                sums.append(values.mT @ scores.sub_(peaks[-1]).exp2_().mT)
        weighted, total = torch.cat(sums).mT.split([q.shape[2], 1], 2)
        out = weighted / total
        ctx.save_for_backward(torch.cat([q, -torch.cat(peaks) - total.log2()], 2), k, v, out)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, out = ctx.saved_tensors
        grad = torch.cat([grad, -(grad * out).sum(2, keepdim=True)], 2)
        dq, dk, dv = [], [], []
        with _products(ctx.mixed):
            for queries, keys, values, grads in _chunks(q, k, v, grad):
                weights = (queries @ keys.mT).exp2_()
                dv.append(grads[..., :-1].mT @ weights)
                dscores = weights.mul_(grads @ values.mT)
                dq.append(keys[..., :-1].mT @ dscores.mT)
                dk.append(queries[..., :-1].mT @ dscores)
        return *(torch.cat(d).mT * math.log(2) for d in (dq, dk)), torch.cat(dv).mT, None


def suits(q: Tensor) -> bool:
    """Whether :func:`narrow_attention` is the faster way for these (N, heads, T, D) queries."""
    return q.requires_grad and q.shape[3] <= MAX_HEAD_SIZE and q.shape[2] <= MAX_CELLS


def narrow_attention(
    q: Tensor, k: Tensor, v: Tensor, scale: float | None = None, mixed: bool = False
) -> Tensor:
    """Scaled dot-product attention over fp32 or fp64 (N, heads, T, D) tensors.

    With ``mixed``, the result need only be as exact as mixed precision.
    """
    q = q * ((scale or q.shape[3] ** -0.5) / math.log(2))
    out = _NarrowAttention.apply(*(t.flatten(0, 1) for t in (q, k, v)), mixed)
    return out.unflatten(0, v.shape[:2])
