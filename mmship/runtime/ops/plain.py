"""mmcv's kernel interface in plain PyTorch, for the ops that MMDetection calls on CUDA only."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torchvision.ops import sigmoid_focal_loss


def sigmoid_focal_loss_forward(
    input: Tensor, target: Tensor, weight: Tensor, output: Tensor, gamma: float, alpha: float
) -> None:
    """Write the loss of (N, C) logits to (N, C) ``output``.

    ``target`` is (N,) int64, with C for background. ``weight`` is empty or one number a class.
    """
    output.copy_(_focal_loss(input, target, weight, gamma, alpha))


def sigmoid_focal_loss_backward(
    input: Tensor, target: Tensor, weight: Tensor, grad_input: Tensor, gamma: float, alpha: float
) -> None:
    """Write the derivative of each loss by its logit."""
    _write_gradients(
        lambda logits: _focal_loss(logits, target, weight, gamma, alpha),
        [input],
        torch.ones_like(input),
        [grad_input],
    )


def ms_deform_attn_forward(
    value: Tensor, shapes: Tensor, starts: Tensor, locations: Tensor, weights: Tensor,
    im2col_step: int,
) -> Tensor:  # fmt: skip
    """Return (N, queries, heads * dims) from (N, keys, heads, dims) ``value``."""
    # mmcv.ops is still being imported when this module is.
    from mmcv.ops.multi_scale_deform_attn import multi_scale_deformable_attn_pytorch

    return multi_scale_deformable_attn_pytorch(value, shapes, locations, weights)


def ms_deform_attn_backward(
    value: Tensor, shapes: Tensor, starts: Tensor, locations: Tensor, weights: Tensor,
    grad_output: Tensor, *grads: Tensor, im2col_step: int,
) -> None:  # fmt: skip
    """Write the gradients of ``value``, ``locations`` and ``weights`` to ``grads``."""
    _write_gradients(
        lambda v, at, w: ms_deform_attn_forward(v, shapes, starts, at, w, im2col_step),
        [value, locations, weights],
        grad_output,
        grads,
    )


def _focal_loss(
    logits: Tensor, target: Tensor, weight: Tensor, gamma: float, alpha: float
) -> Tensor:
    one_hot = target[:, None] == torch.arange(logits.shape[1], device=logits.device)
    loss = sigmoid_focal_loss(logits, one_hot.to(logits.dtype), alpha, gamma)
    return loss * weight[target, None] if weight.numel() else loss


def _write_gradients(
    function: Callable[..., Tensor],
    inputs: Sequence[Tensor],
    grad_output: Tensor,
    targets: Sequence[Tensor],
) -> None:
    with torch.enable_grad():
        leaves = [tensor.detach().requires_grad_() for tensor in inputs]
        grads = torch.autograd.grad(function(*leaves), leaves, grad_output)
    for target, grad in zip(targets, grads, strict=True):
        target.copy_(grad)
