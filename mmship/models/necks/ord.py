"""Occluded region decoupling (MAF-ORDNet, section 2.3).

The paper gives the module one pyramid level, yet its equations need a shallow and a deep map of
equal shape. These are the backbone's and the neck's maps of that level.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mmship.models.layers.efe import EFE, blend_halves
from mmship.models.layers.orl import ORL, CrossWeighting
from mmship.registry import MODELS

Part = bool | dict | None


def _build(part: Part, default: type, **arguments: int) -> nn.Module | None:
    if part is None or part is False:
        return None
    return MODELS.build({'type': default, **({} if part is True else part), **arguments})


class LevelDecoupling(nn.Module):
    """Merges a shallow and a deep (N, C, H, W) map into one."""

    def __init__(self, channels: int, orl: Part, cross_weighting: Part, efe: Part) -> None:
        super().__init__()
        self.orl = _build(orl, ORL, in_channels=2 * channels)
        self.cross_weighting = _build(cross_weighting, CrossWeighting)
        self.efe = _build(efe, EFE, in_channels=2 * channels)
        self.blend = nn.Parameter(torch.zeros(()))

    def forward(self, shallow: Tensor, deep: Tensor) -> Tensor:
        if shallow.shape != deep.shape:
            raise ValueError(f'ORD needs equal shapes, not {shallow.shape} and {deep.shape}')
        x = torch.cat([shallow, deep], 1)
        located = self.orl(x) if self.orl else x
        x = self.cross_weighting(x, located) if self.cross_weighting else located
        share = self.blend.sigmoid()
        return self.efe(x, share) if self.efe else blend_halves(x, share)


@MODELS.register_module()
class ORD(nn.Module):
    """Merges a pyramid of shallow maps with one of deep maps, and keeps their shapes.

    Each part is ``True``, ``False`` (or ``None``) to leave it out, or a config of its own.

    Args:
        in_channels: Width of each level.
        orl: :class:`ORL`. Without it, the maps themselves give the cross-weights.
        cross_weighting: :class:`CrossWeighting`. Without it, ORL's result goes on as it is.
        efe: :class:`EFE`.
    """

    def __init__(
        self,
        in_channels: Sequence[int],
        orl: Part = True,
        cross_weighting: Part = True,
        efe: Part = True,
    ) -> None:
        super().__init__()
        self.levels = nn.ModuleList(
            LevelDecoupling(channels, orl, cross_weighting, efe) for channels in in_channels
        )

    def forward(self, shallow: Sequence[Tensor], deep: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return tuple(level(*pair) for level, *pair in zip(self.levels, shallow, deep, strict=True))
