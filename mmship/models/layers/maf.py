"""Multi-branch adaptive feature fusion (MAF-ORDNet, section 2.2, equations 1 to 5).

Where the paper disagrees with itself: there are three pools, not the six of equation 2; the
dilations are those of equation 3; and the last convolution is that of figure 3.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmship.models.layers.conv import CBA
from mmship.registry import MODELS


def _dilated(channels: int, dilation: int) -> CBA:
    unit = CBA(channels, channels, 3)
    unit.conv.dilation = unit.conv.padding = (dilation, dilation)
    return unit


class DilatedBranch(nn.Module):
    """Parallel dilated convolutions at a twelfth of the width, joined into a quarter of it."""

    def __init__(self, channels: int, dilations: Sequence[int]) -> None:
        super().__init__()
        narrow = channels // 12
        self.reduce = CBA(channels, narrow)
        self.dilated = nn.ModuleList(_dilated(narrow, dilation) for dilation in dilations)
        self.join = CBA(len(dilations) * narrow, channels // 4)

    def forward(self, x: Tensor) -> Tensor:
        x = self.reduce(x)
        return self.join(torch.cat([conv(x) for conv in self.dilated], 1))


class ChannelGate(nn.Module):
    """Scales each channel by a function of the map's global average.

    The partial convolution sees a 1x1 map, so only the centre of its 3x3 kernel is kept.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.partial = nn.Linear(channels // 4, channels // 4, bias=False)
        self.pointwise = nn.Linear(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        mean, part = x.mean((2, 3)), self.partial.in_features
        mixed = torch.cat([self.partial(mean[:, :part]), mean[:, part:]], 1)
        return x * self.pointwise(mixed).sigmoid()[..., None, None]


@MODELS.register_module()
class MAF(nn.Module):
    """Replaces SPPF: maps (N, in_channels, H, W) to (N, out_channels, H, W), for any H and W.

    Args:
        in_channels: At least 12.
        out_channels: By default, ``in_channels``.
        dilations: Of the parallel convolutions that follow each pool.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int | None = None,
        dilations: Sequence[int] = (2, 3, 4),
    ) -> None:
        super().__init__()
        if in_channels < 12:
            raise ValueError(f'MAF needs at least 12 channels, not {in_channels}')
        if min(dilations, default=0) < 1:
            raise ValueError(f'dilations must be one or more positive numbers, not {dilations}')
        self.gate = ChannelGate(in_channels)
        self.branches = nn.ModuleList(DilatedBranch(in_channels, dilations) for _ in range(3))
        self.branch_weights = nn.Parameter(torch.ones(3))
        self.fuse = CBA(2 * in_channels + 3 * (in_channels // 4), out_channels or in_channels)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.gate(x)]
        for index, branch in enumerate(self.branches):
            x = F.max_pool2d(x, 5, 1, 2)
            parts.append(branch(x) * self.branch_weights[index])
        return self.fuse(torch.cat([*parts, x], 1))
