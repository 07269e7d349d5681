"""A 3x3 deformable convolution (DCNv1) that suits any device, precision, layout and exporter."""

import math

import torch
import torch.nn.functional as F
from mmcv.ops import deform_conv2d
from torch import Tensor


def _grid(offset: Tensor, start: Tensor, size: int) -> Tensor:
    """One axis of the sampling positions, scaled so that ``size`` cells span -1 to 1."""
    position = offset + start
    # Like mmcv's kernel, give no gradient to a sample that lies exactly one cell outside.
    position = position.masked_fill(position <= -1, -2)
    return (position + 0.5) * (2 / size) - 1


def sampled_conv(x: Tensor, offset: Tensor, weight: Tensor) -> Tensor:
    """:func:`deform_conv` as bilinear sampling, in fp32 or wider, and a matrix product."""
    c, h, w = map(int, x.shape[1:])
    exact = torch.promote_types(x.dtype, torch.float32)
    # Scaling by a power of two is exact. Otherwise a sample at a cell's centre, where every one
    # starts, would be rounded to either side and take that side's gradient.
    height, width = (1 << (size - 1).bit_length() for size in (h, w))
    padded = F.pad(x, (0, width - w, 0, height - h)).to(exact).contiguous()
    dy, dx = offset.to(exact).contiguous().view(-1, 9, 2, h, w).unbind(2)
    tap = torch.arange(9, device=x.device).view(9, 1, 1)
    rows = torch.arange(h, device=x.device)[:, None] + tap // 3 - 1
    columns = torch.arange(w, device=x.device) + tap % 3 - 1
    grid = torch.stack([_grid(dx, columns, width), _grid(dy, rows, height)], -1)
    samples = F.grid_sample(padded, grid.flatten(2, 3), align_corners=False)
    out = samples.to(x.dtype).view(-1, 9 * c, h * w).transpose(1, 2) @ weight.flatten(1).t()
    return out.view(-1, h, w, out.shape[2]).permute(0, 3, 1, 2)


def mmcv_conv(x: Tensor, offset: Tensor, weight: Tensor) -> Tensor:
    """:func:`deform_conv` by mmcv's op, which wants contiguous fp32 and at least 3x3 cells."""
    exact = torch.promote_types(x.dtype, torch.float32)
    tensors = (t.to(exact).contiguous() for t in (x, offset, weight))
    images_at_once = math.gcd(len(x), 32)
    out = deform_conv2d(*tensors, 1, 1, 1, 1, 1, False, images_at_once)
    return out.to(x.dtype, memory_format=torch.channels_last)


def deform_conv(x: Tensor, offset: Tensor, weight: Tensor) -> Tensor:
    """Convolve with stride 1 and zero padding, each tap moved by its offset.

    Runs mmcv's op on CUDA. On the CPU, where that is slow, and in exported graphs, it runs the
    same function through standard operators.

    Args:
        x: (N, C, H, W).
        offset: (N, 18, H, W): down and right, in cells, for each tap in reading order.
        weight: (K, C, 3, 3).

    Returns:
        (N, K, H, W), channels last.
    """
    traced = torch.jit.is_tracing() or torch.compiler.is_compiling()
    if x.is_cuda and not traced and min(x.shape[2:]) >= 3:
        return mmcv_conv(x, offset, weight)
    return sampled_conv(x, offset, weight)
