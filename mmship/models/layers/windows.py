"""The 3x3 windows of a map, visited in strips so that its nine shifted copies are never held.

Each channel's images are laid end to end in one row, with zeros between their lines. A shift of
the map is then an offset in that row, and the windows of any run of positions are a view.
"""

from collections.abc import Iterator
from functools import cached_property, reduce
from typing import Any

import torch
from torch import Tensor

from mmship.runtime.fusion import Fused

# Channels x positions in a strip: a CPU thread's stays in its cache, a GPU's fills its cores.
CPU_STRIP = 2**15
GPU_STRIP = 2**22
# Longer sums would be compiled a second time, in a slower form.
CPU_POSITIONS = 4000
# Positions come in whole vector registers.
ALIGN = 32
# Values in the smallest map that starts the compiler.
COMPILE_FROM = 300_000


def taps(windows: Tensor) -> list[Tensor]:
    """The nine (C, 1, P) shifts in (C, 3, 3, P) windows, in reading order."""
    return [windows[:, None, row, column] for row in range(3) for column in range(3)]


def mix(matrix: Tensor, maps: list[Tensor]) -> Tensor:
    """Multiply each channel's (9, 9) matrix with its nine (C, 1, P) maps, giving (C, 9, P)."""
    if torch.compiler.is_compiling():  # The compiler fuses sums, but not matrix products.
        return reduce(torch.add, [matrix[:, :, k, None] * x for k, x in enumerate(maps)])
    return matrix @ torch.cat(maps, 1)


def correlate(values: Tensor, maps: list[Tensor]) -> Tensor:
    """The (C, 9, 9) dot products of (C, 9, P) values with nine (C, 1, P) maps."""
    if torch.compiler.is_compiling():
        return torch.stack([(values * x).sum(2) for x in maps], 2)
    return values @ torch.cat(maps, 1).mT


@Fused
def _sums(windows: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    shifts = taps(windows)
    kept = windows.flatten(1, 2) * real
    return kept.sum(2), correlate(kept, shifts)


@Fused
def _sums_grad(windows: Tensor, real: Tensor, first: Tensor, second: Tensor) -> Tensor:
    return (mix(second, taps(windows)) + first[..., None]) * real


class Strips:
    """Cuts rows that hold lines ``pitch`` long into strips of positions."""

    def __init__(self, rows: Tensor, pitch: int) -> None:
        self.pitch = pitch
        self.length = rows.shape[1] - 2 * pitch - 2
        step = GPU_STRIP // len(rows)
        if rows.is_cpu:
            step = min(CPU_STRIP * torch.get_num_threads() // len(rows), CPU_POSITIONS)
        # An odd multiple keeps the rows of a strip out of each other's cache sets.
        self.step = (step // ALIGN | 1) * ALIGN

    def __iter__(self) -> Iterator[slice]:
        for start in range(0, self.length, self.step):
            yield slice(start, min(start + self.step, self.length))

    def windows(self, rows: Tensor, strip: slice) -> Tensor:
        """A (C, 3, 3, P) view of contiguous ``rows``."""
        size = len(rows), 3, 3, strip.stop - strip.start
        return rows.as_strided(size, (rows.stride(0), self.pitch, 1, 1), strip.start).detach()

    def add(self, rows: Tensor, strip: slice, values: Tensor) -> None:
        """Add (C, 9, P) values to the cells that :meth:`windows` shows, which overlap."""
        shifts = (x for line in self.windows(rows, strip).unbind(1) for x in line.unbind(1))
        for shift, value in zip(shifts, values.unbind(1), strict=True):
            shift.add_(value)


class _Transpose(torch.autograd.Function):
    """A widening transpose whose gradient, too, is contiguous."""

    @staticmethod
    def forward(ctx: Any, cells: Tensor) -> Tensor:
        ctx.dtype = cells.dtype
        return cells.T.contiguous().to(torch.promote_types(cells.dtype, torch.float32))

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Tensor:
        return grad.to(ctx.dtype).T.contiguous()


class _Sums(torch.autograd.Function):
    """Each channel's sums of its nine shifts and of their products, over the real positions."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, real: Tensor, strips: Strips) -> tuple[Tensor, Tensor]:
        ctx.strips = strips
        ctx.save_for_backward(rows, real)
        with torch.autocast(rows.device.type, enabled=False):
            parts = [_sums(strips.windows(rows, s), real[s].detach()) for s in strips]
        first, second = (torch.stack(part).sum(0) for part in zip(*parts, strict=True))
        return first, second

    @staticmethod
    def backward(ctx: Any, first: Tensor, second: Tensor) -> tuple[Tensor, None, None]:
        (rows, real), strips = ctx.saved_tensors, ctx.strips
        grads = first.contiguous(), (second + second.mT).contiguous()
        grad_rows = torch.zeros_like(rows)
        with torch.autocast(rows.device.type, enabled=False):
            for s in strips:
                grad = _sums_grad(strips.windows(rows, s), real[s].detach(), *grads)
                strips.add(grad_rows, s, grad)
        return grad_rows, None, None


class Windows:
    """The zero-padded 3x3 windows of an (N, C, H, W) map. Layers that read one map share these."""

    def __init__(self, x: Tensor) -> None:
        self.map = x

    @property
    def count(self) -> int:
        """Windows in a channel."""
        return self.map.numel() // self.map.shape[1]

    @property
    def large(self) -> bool:
        """Whether training on such maps repays compiling."""
        return self.map.numel() >= COMPILE_FROM

    @cached_property
    def rows(self) -> Tensor:
        """(C, length), in fp32 or wider."""
        n, c, h, w = self.map.shape
        used = n * (h + 1) * (w + 1)
        cells = self.map.new_zeros(used + -used % ALIGN + 2 * (w + 1) + 2, c)
        cells[:used].view(n, h + 1, w + 1, c)[:, 1:, 1:] = self.map.permute(0, 2, 3, 1)
        return _Transpose.apply(cells)

    @cached_property
    def strips(self) -> Strips:
        return Strips(self.rows, self.map.shape[3] + 1)

    def as_map(self, values: Tensor) -> Tensor:
        """View (positions, K) values as an (N, K, H, W) map, without those between its lines."""
        n, _, h, w = self.map.shape
        grid = values[: n * (h + 1) * (w + 1)].unflatten(0, (n, h + 1, w + 1))
        return grid[:, :h, :w].permute(0, 3, 1, 2)

    @cached_property
    def moments(self) -> tuple[Tensor, Tensor]:
        """The (C, 9) mean and (C, 9, 9) biased covariance of the windows, differentiable."""
        if self.large:
            _sums.compile()
            _sums_grad.compile()
        real = self.rows.new_zeros(self.strips.length)
        self.as_map(real[:, None]).fill_(1)
        first, second = _Sums.apply(self.rows, real, self.strips)
        mean = first / self.count
        return mean, second / self.count - mean[:, :, None] * mean[:, None]
