"""Edge feature enhancement (MAF-ORDNet, equations 10 to 12)."""

import torch
from torch import Tensor, nn

from mmship.models.layers.conv import CBA
from mmship.models.layers.deform_conv import deform_conv
from mmship.registry import MODELS


def blend_halves(x: Tensor, share: Tensor, dim: int = 1) -> Tensor:
    """``(1 - share) * first + share * second``, for the halves of ``x`` along ``dim``."""
    first, second = x.chunk(2, dim)
    return first + share * (second - first)


@MODELS.register_module()
class EFE(nn.Module):
    """Adds a deformable convolution of a narrow copy of an (N, C, H, W) map to that map.

    Args:
        in_channels: C.
        reduction: The copy is C / ``reduction`` wide. The paper does not give its width.
    """

    def __init__(self, in_channels: int, reduction: int = 16) -> None:
        super().__init__()
        hidden = max(in_channels // reduction, 1)
        self.reduce = CBA(in_channels, hidden, act=False)
        self.conv = CBA(hidden, hidden, 3, act=False)
        self.offset = nn.Conv2d(hidden, 18, 3, padding=1)
        for parameter in self.offset.parameters():
            nn.init.zeros_(parameter)
        self.weight = nn.Parameter(torch.empty(in_channels, hidden, 3, 3))
        bound = (9 * hidden) ** -0.5  # As for a plain convolution.
        nn.init.uniform_(self.weight, -bound, bound)

    def forward(self, x: Tensor, share: Tensor | None = None) -> Tensor:
        """Given a scalar ``share``, return :func:`blend_halves` of the result, at half the cost."""
        narrow = self.conv(self.reduce(x).relu_()).relu_()
        weight: Tensor = self.weight
        if share is not None:
            x, weight = blend_halves(x, share), blend_halves(weight, share, 0)
        return x + deform_conv(narrow, self.offset(narrow), weight)
