"""C2PSA, the self-attention block at the end of YOLO11's backbone."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mmship.models.layers.conv import CBA
from mmship.registry import MODELS
from mmship.runtime.precision import fused_attention


class PSABlock(nn.Module):
    """Residual global attention, with keys half as wide as values, then a residual FFN."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.num_heads = max(channels // 64, 1)
        self.value_size = channels // self.num_heads
        self.key_size = self.value_size // 2
        self.qkv = CBA(channels, channels + 2 * self.key_size * self.num_heads, act=False)
        self.proj = CBA(channels, channels, act=False)
        self.position = CBA(channels, channels, 3, groups=channels, act=False)
        self.ffn = nn.Sequential(
            CBA(channels, 2 * channels), CBA(2 * channels, channels, act=False)
        )

    def forward(self, x: Tensor) -> Tensor:
        n, c, h, w = x.shape
        tokens = self.qkv(x).permute(0, 2, 3, 1).reshape(n, h * w, self.num_heads, -1)
        q, k, v = tokens.transpose(1, 2).split([self.key_size, self.key_size, self.value_size], -1)
        # The fused kernels want one size for all three; zeros leave the dot products alone.
        q, k = (F.pad(t, (0, self.value_size - self.key_size)) for t in (q, k))
        attended = fused_attention(q, k, v, scale=self.key_size**-0.5)
        attended, v = (
            t.transpose(1, 2).reshape(n, h, w, c).permute(0, 3, 1, 2) for t in (attended, v)
        )
        x = x + self.proj(attended + self.position(v))
        return x + self.ffn(x)


@MODELS.register_module()
class C2PSA(nn.Module):
    """Attention on half of the channels of an (N, C, H, W) map, whose shape it keeps."""

    def __init__(self, in_channels: int, num_blocks: int = 1) -> None:
        super().__init__()
        self.main_conv = CBA(in_channels, in_channels)
        self.final_conv = CBA(in_channels, in_channels)
        self.blocks = nn.Sequential(*(PSABlock(in_channels // 2) for _ in range(num_blocks)))

    def forward(self, x: Tensor) -> Tensor:
        kept, attended = self.main_conv(x).chunk(2, 1)
        return self.final_conv(torch.cat([kept, self.blocks(attended)], 1))
