"""The cross-stage blocks of YOLOv8 and YOLO11, and MSA-DET's C3k2_SSA (its section 3.2)."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from mmship.models.layers.conv import CBA
from mmship.models.layers.sparse_attention import SparseSelfAttention
from mmship.registry import MODELS


class Bottleneck(nn.Module):
    """Two 3x3 convolutions, ``hidden`` wide in between, then ``after``, plus the input."""

    def __init__(
        self, channels: int, hidden: int, after: nn.Module | None = None, shortcut: bool = True
    ) -> None:
        super().__init__()
        self.conv1 = CBA(channels, hidden, 3)
        self.conv2 = CBA(hidden, channels, 3)
        self.after, self.shortcut = after or nn.Identity(), shortcut

    def forward(self, x: Tensor) -> Tensor:
        out = self.after(self.conv2(self.conv1(x)))
        return x + out if self.shortcut else out


class C3k(nn.Module):
    """Two half-width branches, one through two bottlenecks, joined by a 1x1 convolution."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.main_conv = CBA(channels, half)
        self.short_conv = CBA(channels, half)
        self.final_conv = CBA(2 * half, channels)
        self.blocks = nn.Sequential(Bottleneck(half, half), Bottleneck(half, half))

    def forward(self, x: Tensor) -> Tensor:
        return self.final_conv(torch.cat([self.blocks(self.main_conv(x)), self.short_conv(x)], 1))


class SplitCSP(nn.Module):
    """Split a map in halves, chain units on the second, and join every intermediate map.

    Maps (N, in_channels, H, W) to (N, out_channels, H, W). ``unit`` builds one unit from its
    width, which is ``expand_ratio * out_channels``.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        unit: Callable[[int], nn.Module],
        num_blocks: int = 1,
        expand_ratio: float = 0.5,
    ) -> None:
        super().__init__()
        self.width = int(out_channels * expand_ratio)
        self.main_conv = CBA(in_channels, 2 * self.width)
        self.final_conv = CBA((2 + num_blocks) * self.width, out_channels)
        self.blocks = nn.ModuleList(unit(self.width) for _ in range(num_blocks))

    def forward(self, x: Tensor) -> Tensor:
        maps = list(self.main_conv(x).chunk(2, 1))
        for block in self.blocks:
            maps.append(block(maps[-1]))
        return self.final_conv(torch.cat(maps, 1))


@MODELS.register_module()
class C2f(SplitCSP):
    """YOLOv8's block: full-width bottlenecks, which in its neck have no ``shortcut``."""

    def __init__(
        self, in_channels: int, out_channels: int, num_blocks: int = 1, shortcut: bool = True
    ) -> None:
        def unit(width: int) -> nn.Module:
            return Bottleneck(width, width, shortcut=shortcut)

        super().__init__(in_channels, out_channels, unit, num_blocks)


@MODELS.register_module()
class C3k2(SplitCSP):
    """YOLO11's block: its units are :class:`C3k` if ``c3k``, else half-width bottlenecks."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        num_blocks: int = 1,
        expand_ratio: float = 0.5,
        c3k: bool = False,
    ) -> None:
        def unit(width: int) -> nn.Module:
            return C3k(width) if c3k else Bottleneck(width, width // 2)

        super().__init__(in_channels, out_channels, unit, num_blocks, expand_ratio)


@MODELS.register_module()
class C3k2_SSA(SplitCSP):
    """C3k2 whose units are full-width bottlenecks that end in sparse self-attention.

    ``attention`` holds the arguments of :class:`SparseSelfAttention`.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        num_blocks: int = 1,
        expand_ratio: float = 0.5,
        **attention: Any,
    ) -> None:
        def unit(width: int) -> nn.Module:
            return Bottleneck(width, width, SparseSelfAttention(width, **attention))

        super().__init__(in_channels, out_channels, unit, num_blocks, expand_ratio)
