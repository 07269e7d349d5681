"""mmcv's kernel interface on torchvision's compiled kernels.

Names and argument order are mmcv's. As there, most results are written to tensors passed in.
"""

import torch
import torchvision
from torch import Tensor

from mmship.errors import UserError

_kernels = torch.ops.torchvision


def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
    """Return the int64 indices kept of (N, 4) boxes, best first; empty for no boxes."""
    if offset:
        boxes = boxes + boxes.new_tensor([0, 0, offset, offset])
    return torchvision.ops.nms(boxes, scores, iou_threshold)


def roi_align_forward(
    input: Tensor, rois: Tensor, output: Tensor, argmax_y: Tensor, argmax_x: Tensor,
    aligned_height: int, aligned_width: int, spatial_scale: float, sampling_ratio: int,
    pool_mode: int, aligned: bool,
) -> None:  # fmt: skip
    """Pool (K, 5) ``rois`` from (N, C, H, W) ``input`` into (K, C, h, w) ``output``."""
    if pool_mode == 0:
        raise UserError("RoIAlign's max pooling needs mmcv's own kernels: run `mmship build-ops`")
    size = aligned_height, aligned_width
    output.copy_(_kernels.roi_align(input, rois, spatial_scale, *size, sampling_ratio, aligned))


def roi_align_backward(
    grad_output: Tensor, rois: Tensor, argmax_y: Tensor, argmax_x: Tensor, grad_input: Tensor,
    aligned_height: int, aligned_width: int, spatial_scale: float, sampling_ratio: int,
    pool_mode: int, aligned: bool,
) -> None:  # fmt: skip
    """Write the gradient of the features to ``grad_input``; zero for no boxes."""
    sizes = aligned_height, aligned_width, *grad_input.shape
    grad_input.copy_(
        _kernels._roi_align_backward(
            grad_output, rois, spatial_scale, *sizes, sampling_ratio, aligned
        )
    )


def deform_conv_forward(
    input: Tensor, weight: Tensor, offset: Tensor, output: Tensor, *buffers: Tensor, **options: int
) -> None:
    """Convolve (N, C, H, W) ``input``, sampled at ``offset``, into ``output``."""
    output.copy_(_kernels.deform_conv2d(*_unmodulated(input, weight, offset, options)))


def deform_conv_backward_input(
    input: Tensor, offset: Tensor, grad_output: Tensor, grad_input: Tensor, grad_offset: Tensor,
    weight: Tensor, *buffers: Tensor, **options: int,
) -> None:  # fmt: skip
    """Write the gradients of the input and the offsets."""
    arguments = _unmodulated(input, weight, offset, options)
    grads = _kernels._deform_conv2d_backward(grad_output, *arguments)
    grad_input.copy_(grads[0])
    grad_offset.copy_(grads[2])


def deform_conv_backward_parameters(
    input: Tensor, offset: Tensor, grad_output: Tensor, grad_weight: Tensor, *buffers: Tensor,
    scale: float, **options: int,
) -> None:  # fmt: skip
    """Add the gradient of the weight, which does not depend on the weight, to ``grad_weight``."""
    arguments = _unmodulated(input, grad_weight, offset, options)
    grad_weight.add_(_kernels._deform_conv2d_backward(grad_output, *arguments)[1], alpha=scale)


def modulated_deform_conv_forward(
    input: Tensor, weight: Tensor, bias: Tensor, ones: Tensor, offset: Tensor, mask: Tensor,
    output: Tensor, columns: Tensor, **options: int,
) -> None:  # fmt: skip
    """As `deform_conv_forward`, with each sample scaled by ``mask`` and an optional bias."""
    output.copy_(_kernels.deform_conv2d(*_modulated(input, weight, offset, mask, bias, options)))


def modulated_deform_conv_backward(
    input: Tensor, weight: Tensor, bias: Tensor, ones: Tensor, offset: Tensor, mask: Tensor,
    columns: Tensor, grad_input: Tensor, grad_weight: Tensor, grad_bias: Tensor,
    grad_offset: Tensor, grad_mask: Tensor, grad_output: Tensor, **options: int,
) -> None:  # fmt: skip
    """Write every gradient; that of the bias only if there is one."""
    arguments = _modulated(input, weight, offset, mask, bias, options)
    grads = _kernels._deform_conv2d_backward(grad_output, *arguments)
    for target, grad in zip((grad_input, grad_weight, grad_offset, grad_mask), grads, strict=False):
        target.copy_(grad)
    if options['with_bias']:
        grad_bias.copy_(grads[4])


def _unmodulated(input: Tensor, weight: Tensor, offset: Tensor, options: dict[str, int]) -> tuple:
    keys = 'dH', 'dW', 'padH', 'padW', 'dilationH', 'dilationW', 'group', 'deformable_group'
    mask, bias = input.new_zeros(len(input), 1), input.new_zeros(len(weight))
    return input, weight, offset, mask, bias, *(options[key] for key in keys), False


def _modulated(
    input: Tensor, weight: Tensor, offset: Tensor, mask: Tensor, bias: Tensor,
    options: dict[str, int],
) -> tuple:  # fmt: skip
    keys = [f'{name}_{axis}' for name in ('stride', 'pad', 'dilation') for axis in 'hw']
    geometry = [options[key] for key in (*keys, 'group', 'deformable_group')]
    if not options['with_bias']:
        bias = input.new_zeros(len(weight))
    return input, weight, offset, mask, bias, *geometry, True
