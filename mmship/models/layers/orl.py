"""Occlusion region localisation and cross-weighting (MAF-ORDNet, equations 6 to 9).

The paper never defines XNorm. The default reading follows its prose: statistics for each position,
then a learned scale and shift. The other follows its name, and its three arguments.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmship.registry import MODELS


@MODELS.register_module()
class XNorm(nn.Module):
    """Gives ``branch`` the mean and deviation that ``x`` has over its channels at each position.

    Both are (N, C, H, W), as is the result. The statistics are taken in fp32 or wider.
    """

    def __init__(self, in_channels: int, eps: float = 1e-5) -> None:
        super().__init__()
        self.eps = eps
        self.weight = nn.Parameter(torch.ones(in_channels))
        self.bias = nn.Parameter(torch.zeros(in_channels))

    def forward(self, x: Tensor, branch: Tensor) -> Tensor:
        dtype, channels = x.dtype, self.weight.numel()
        x = x.permute(0, 2, 3, 1).to(torch.promote_types(dtype, torch.float32))
        mean = x.mean(3, keepdim=True)
        centred = x - mean
        deviation = ((centred * centred).mean(3, keepdim=True) + self.eps).sqrt()
        standard = F.layer_norm(branch.permute(0, 2, 3, 1), (int(channels),), eps=self.eps)
        moved = standard.to(dtype) * deviation.to(dtype) + mean.to(dtype)
        return (moved * self.weight.to(dtype) + self.bias.to(dtype)).permute(0, 3, 1, 2)


@MODELS.register_module()
class AttentionXNorm(nn.Module):
    """UFO-ViT's linear attention, with ``x`` as queries and ``branch`` as keys and values.

    Both are (N, C, H, W), as is the result. Queries, and the rows of the keys' product with the
    values, are scaled to unit length in each of ``heads``.
    """

    def __init__(self, in_channels: int, heads: int = 8) -> None:
        super().__init__()
        if in_channels % heads:
            raise ValueError(f'{in_channels} channels cannot be split into {heads} heads')
        self.heads, self.depth = heads, in_channels // heads
        self.weight = nn.Parameter(torch.ones(in_channels))
        self.bias = nn.Parameter(torch.zeros(in_channels))

    def forward(self, x: Tensor, branch: Tensor) -> Tensor:
        count, _, height, width = x.shape
        dtype, wide = x.dtype, torch.promote_types(x.dtype, torch.float32)
        queries, keys = (
            t.permute(0, 2, 3, 1)
            .reshape(count, -1, self.heads, self.depth)
            .transpose(1, 2)
            .to(wide)
            for t in (x, branch)
        )
        with torch.autocast(x.device.type, enabled=False):  # A sum over all cells overflows fp16.
            mixed = F.normalize(queries, dim=3) @ F.normalize(keys.transpose(2, 3) @ keys, dim=3)
        cells = mixed.transpose(1, 2).reshape(count, height, width, self.heads * self.depth)
        return (cells * self.weight + self.bias).to(dtype).permute(0, 3, 1, 2)


@MODELS.register_module()
class ORL(nn.Module):
    """``x + alpha * norm(x, bottleneck(x))`` for an (N, C, H, W) map.

    ``alpha`` is the tanh of a parameter, so that it can start at 0 and still move.

    Args:
        in_channels: C; the bottleneck is a quarter as wide.
        norm: Config of the cross-normalisation, :class:`XNorm` by default; it is given
            ``in_channels``.
    """

    def __init__(self, in_channels: int, norm: dict | None = None) -> None:
        super().__init__()
        hidden = max(in_channels // 4, 1)
        self.reduce = nn.Conv2d(in_channels, hidden, 1, bias=False)
        self.expand = nn.Conv2d(hidden, in_channels, 1, bias=False)
        self.norm = MODELS.build({'type': XNorm, **(norm or {}), 'in_channels': in_channels})
        self.alpha = nn.Parameter(torch.zeros(()))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.alpha.tanh() * self.norm(x, self.expand(self.reduce(x).relu_()))


@MODELS.register_module()
class CrossWeighting(nn.Module):
    """Adds to each half of the channels of ``x`` the other, weighted by its sigmoid of ``logits``.

    Both are (N, 2C, H, W), as is the result.
    """

    def forward(self, x: Tensor, logits: Tensor) -> Tensor:
        shallow, deep = (x * logits.sigmoid()).chunk(2, 1)
        return x + torch.cat([deep, shallow], 1)
