"""Make kernels safe for any memory layout and floating-point type.

mmcv's kernels read memory as contiguous, most of them without checking, and have no bf16.
"""

from collections.abc import Callable
from functools import wraps
from types import ModuleType
from typing import Any

import torch

Kernel = Callable[..., Any]

# For each kernel, the positions of the arguments that it writes its results to.
OUTPUTS: dict[str, tuple[int, ...]] = {
    'nms': (),
    'nms_match': (),
    'softnms': (2,),
    'roi_align_forward': (2,),
    'roi_align_backward': (4,),
    'deform_conv_forward': (3,),
    'deform_conv_backward_input': (3, 4),
    'deform_conv_backward_parameters': (3,),
    'modulated_deform_conv_forward': (6,),
    'modulated_deform_conv_backward': (7, 8, 9, 10, 11),
    'sigmoid_focal_loss_forward': (3,),
    'sigmoid_focal_loss_backward': (3,),
    'ms_deform_attn_forward': (),
    'ms_deform_attn_backward': (6, 7, 8),
}
# Pixel positions saved for the backward pass. Half precision cannot hold them, so they stay fp32.
POSITIONS = {'roi_align_forward': (3, 4)}


def guarded(name: str, kernel: Kernel) -> Kernel:
    """Wrap ``kernel`` to run on contiguous fp32 tensors (fp64 stays fp64, except for NMS).

    Results go back to the caller's tensors, in their own type and layout. Tensors that are
    already in that form are not copied. mmcv passes every tensor by position.
    """

    @wraps(kernel)
    def call(*args: Any, **options: Any) -> Any:
        first = args[0]
        dtype = (
            torch.float64 if first.dtype == torch.float64 and 'nms' not in name else torch.float32
        )
        plain = [_plain(arg, dtype) if torch.is_tensor(arg) else arg for arg in args]
        with torch.autocast(first.device.type, enabled=False):
            result = kernel(*plain, **options)
        for index in OUTPUTS[name]:
            if plain[index] is not args[index]:
                args[index].copy_(plain[index])
        for index in POSITIONS.get(name, ()):
            args[index].data = plain[index]
        if torch.is_tensor(result) and result.is_floating_point():
            return result.to(first.dtype)
        return result

    return call


def guard_module(module: ModuleType) -> None:
    """Guard the kernels of a compiled ``mmcv._ext``, in this process only."""
    for name in OUTPUTS.keys() & vars(module).keys():
        setattr(module, name, guarded(name, getattr(module, name)))


def _plain(tensor: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return (tensor.to(dtype) if tensor.is_floating_point() else tensor).contiguous()
