"""Fuse a small tensor function with ``torch.compile``, where that works and pays."""

import warnings
from collections.abc import Callable
from typing import Any

import torch

# Allows fused multiply-adds.
OPTIONS = {'cpp.enable_floating_point_contract_flag': 'fast'}


def stored(x: torch.Tensor) -> torch.Tensor:
    """Return ``x``, which the compiler must now compute once rather than again in each reader."""
    return x.as_strided(x.shape, x.stride())


class Fused:
    """Calls ``function`` as it is until :meth:`compile`, and from then on compiled for any size.

    If compiling fails, as it does without a C++ compiler or Triton, the function keeps running
    as it is. ``TORCH_COMPILE_DISABLE=1`` has the same effect.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.compiled: Callable[..., Any] | None = None

    def compile(self) -> None:
        if self.compiled is None:
            self.compiled = torch.compile(self.function, dynamic=True, options=dict(OPTIONS))

    def __call__(self, *args: Any) -> Any:
        if self.compiled is not None:
            try:
                return self.compiled(*args)
            except torch._dynamo.exc.TorchDynamoException as error:
                cause = str(error).strip().partition('\n')[0]
                message = f'{self.function.__name__} runs uncompiled, which is slower: {cause}'
                warnings.warn(message, stacklevel=2)
                self.compiled = self.function
        return self.function(*args)
