"""Which precision is fast on this hardware."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
import torch.nn.functional as F
from mmengine.device import get_device
from torch import Tensor, nn

from mmship.runtime.narrow_attention import narrow_attention, suits


def fast_dtype() -> torch.dtype | None:
    """The half precision that the device computes in natively, or None if it has none."""
    device = get_device()
    if device == 'cuda':
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.bfloat16 if native else torch.float16
    if device == 'cpu' and torch.cpu._is_avx512_bf16_supported():
        return torch.bfloat16
    return None


def fast_autocast(enabled: bool = True) -> torch.autocast:
    """Mixed precision in :func:`fast_dtype`; it does nothing where that is None."""
    dtype = fast_dtype() if enabled else None
    device = 'cuda' if get_device() == 'cuda' else 'cpu'
    return torch.autocast(device, dtype, enabled=dtype is not None)


def fused_attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None, scale: float | None = None
) -> Tensor:
    """Scaled dot-product attention over (N, heads, T, D) tensors, returned in ``v``'s dtype.

    The CPU kernel is faster in fp32 than in bf16 at small head sizes, so it gets fp32. The CUDA
    kernels take half precision and do their softmax in fp32.
    """
    if not q.is_cpu:
        return F.scaled_dot_product_attention(q, k, v, mask, scale=scale)
    dtype = v.dtype
    q, k, v = (t.to(torch.promote_types(dtype, torch.float32)) for t in (q, k, v))
    with torch.autocast('cpu', enabled=False):
        if mask is None and suits(q):
            return narrow_attention(q, k, v, scale, mixed=dtype == torch.bfloat16).to(dtype)
        return F.scaled_dot_product_attention(q, k, v, mask, scale=scale).to(dtype)


def _to_fp32(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_to_fp32, value))
    return value.float() if torch.is_tensor(value) and value.is_floating_point() else value


@contextmanager
def autocast_only_in(parts: Iterable[nn.Module], device: str) -> Iterator[None]:
    """Confine the autocast in force to ``parts``, which then return fp32. They may nest."""
    if not torch.is_autocast_enabled(device):
        yield
        return
    outer = []

    def enter(part: nn.Module, inputs: Any) -> None:
        outer.append(torch.is_autocast_enabled(device))
        torch.set_autocast_enabled(device, True)

    def leave(part: nn.Module, inputs: Any, outputs: Any) -> Any:
        torch.set_autocast_enabled(device, outer.pop())
        return _to_fp32(outputs)

    with torch.autocast(device, enabled=False), ExitStack() as hooks:
        for part in parts:
            hooks.enter_context(part.register_forward_pre_hook(enter))
            hooks.enter_context(part.register_forward_hook(leave))
        yield
