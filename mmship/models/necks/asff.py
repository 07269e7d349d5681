"""Adaptively spatial feature fusion (MSA-DET, section 3.3, equations 6 and 7).

The paper omits the 16-channel step before the weights and the last convolution. Both belong to
the original ASFF, and the paper's FLOP total calls for them.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmship.models.layers.conv import CBA
from mmship.registry import MODELS


def _aligner(in_channels: int, out_channels: int, halvings: int) -> nn.Module:
    """Bring a map to another level's width and, if that level is coarser, to its size."""
    if halvings == 0:
        return nn.Identity()
    if halvings < 0:
        return CBA(in_channels, out_channels)
    pools = [nn.MaxPool2d(3, 2, 1) for _ in range(halvings - 1)]
    return nn.Sequential(*pools, CBA(in_channels, out_channels, 3, 2))


class LevelFusion(nn.Module):
    """Blends every level into level ``target``, with weights learned for each position."""

    def __init__(self, in_channels: Sequence[int], target: int, weight_channels: int) -> None:
        super().__init__()
        self.target = target
        width, levels = in_channels[target], len(in_channels)
        self.align = nn.ModuleList(
            _aligner(channels, width, target - level) for level, channels in enumerate(in_channels)
        )
        self.compress = nn.ModuleList(CBA(width, weight_channels) for _ in in_channels)
        self.weigh = nn.Conv2d(levels * weight_channels, levels, 1)
        self.out_conv = CBA(width, width, 3)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        size = maps[self.target].shape[2:]

        def resized(x: Tensor) -> Tensor:
            return x if x.shape[2:] == size else F.interpolate(x, size)

        aligned = [align(x) for align, x in zip(self.align, maps, strict=True)]
        # A 1x1 convolution commutes with nearest upsampling, so it runs on the smaller map.
        cues = [resized(conv(x)) for conv, x in zip(self.compress, aligned, strict=True)]
        logits = self.weigh(torch.cat(cues, 1))
        weights = logits.softmax(1).to(logits.dtype).split(1, 1)
        fused = resized(aligned[0]) * weights[0]
        for x, weight in zip(aligned[1:], weights[1:], strict=True):
            fused = torch.addcmul(fused, resized(x), weight)
        return self.out_conv(fused)


@MODELS.register_module()
class ASFF(nn.Module):
    """Fuses a pyramid, finest map first and each half the size of the last; keeps every shape.

    Args:
        in_channels: Width of each level.
        weight_channels: Width to which each level is compressed to predict the weights.
    """

    def __init__(self, in_channels: Sequence[int], weight_channels: int = 16) -> None:
        super().__init__()
        self.levels = nn.ModuleList(
            LevelFusion(in_channels, target, weight_channels) for target in range(len(in_channels))
        )

    def forward(self, maps: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return tuple(level(maps) for level in self.levels)
