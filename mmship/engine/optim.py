"""The optimiser set-up: every parameter, fused steps, and mixed precision on any device."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.model import is_model_wrapper
from mmengine.optim import OptimWrapper
from mmengine.registry import OPTIMIZERS
from torch import Tensor, nn

from mmship.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS
from mmship.runtime.precision import fast_autocast, fast_dtype


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class ShipOptimConstructor:
    """Optimises every trainable parameter, whatever its name.

    Weight decay applies to kernels and matrices, and not to biases, norms and gates.
    """

    def __init__(self, optim_wrapper_cfg: dict, paramwise_cfg: dict | None = None) -> None:
        if paramwise_cfg:
            raise ValueError("paramwise_cfg needs constructor='DefaultOptimWrapperConstructor'")
        self.wrapper_cfg = dict(optim_wrapper_cfg)
        self.optimizer_cfg = dict(self.wrapper_cfg.pop('optimizer'))

    def __call__(self, model: nn.Module) -> OptimWrapper:
        network = model.module if is_model_wrapper(model) else model
        trainable = [p for p in network.parameters() if p.requires_grad]
        groups = [
            dict(params=[p for p in trainable if p.ndim > 1]),
            dict(params=[p for p in trainable if p.ndim <= 1], weight_decay=0.0),
        ]
        fused = dict(fused=True) if self.optimizer_cfg['type'] in ('Adam', 'AdamW', 'SGD') else {}
        optimizer = OPTIMIZERS.build({**fused, **self.optimizer_cfg, 'params': groups})
        return OPTIM_WRAPPERS.build({**self.wrapper_cfg, 'optimizer': optimizer})


@OPTIM_WRAPPERS.register_module()
class FastOptimWrapper(OptimWrapper):
    """Mixed precision wherever the hardware has it, which ``AmpOptimWrapper`` denies a CPU.

    The loss is scaled under fp16 alone; bf16 has the range of fp32.
    """

    def __init__(self, amp: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.amp = amp
        self.scaler = torch.amp.GradScaler(enabled=amp and fast_dtype() == torch.float16)

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), fast_autocast(self.amp):
            yield

    def backward(self, loss: Tensor, **kwargs: Any) -> None:
        super().backward(self.scaler.scale(loss), **kwargs)

    def step(self, **kwargs: Any) -> None:
        if self.clip_grad_kwargs:
            self.scaler.unscale_(self.optimizer)
            self._clip_grad()
        self.scaler.step(self.optimizer, **kwargs)
        self.scaler.update()

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), 'loss_scaler': self.scaler.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if scaler := state_dict.pop('loss_scaler', None):
            self.scaler.load_state_dict(scaler)
        super().load_state_dict(state_dict)
