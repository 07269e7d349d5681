"""An average of the weights whose window grows with the run."""

from itertools import chain
from typing import Any

import torch
from mmengine.hooks import EMAHook
from mmengine.model import BaseAveragedModel
from mmengine.runner import Runner
from torch import Tensor, nn

from mmship.registry import HOOKS


def _floats(model: nn.Module) -> list[Tensor]:
    return [t for t in chain(model.parameters(), model.buffers()) if t.is_floating_point()]


class GrowingAverage(BaseAveragedModel):
    """Averages parameters and buffers over about the last ``window`` of the steps so far."""

    def __init__(self, model: nn.Module, window: float) -> None:
        super().__init__(model, update_buffers=True)
        self.window = window
        self.averaged, self.source = _floats(self.module), _floats(model)

    def avg_func(self, averaged_param: Any, source_param: Any, steps: int) -> None:
        torch._foreach_lerp_(averaged_param, source_param, 1 / (1 + self.window * steps))

    @torch.no_grad()
    def update_parameters(self, model: nn.Module) -> None:
        self.avg_func(self.averaged, self.source, int(self.steps))
        self.steps += 1


@HOOKS.register_module()
class GrowingEMAHook(EMAHook):
    """Validates and saves a :class:`GrowingAverage`, which suits a run of any length."""

    def __init__(self, window: float = 0.03) -> None:
        super().__init__()
        self.window = window

    def before_run(self, runner: Runner) -> None:
        self.src_model = runner.network
        self.ema_model = GrowingAverage(self.src_model, self.window)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict) -> None:
        if runner._resume:  # Otherwise the first step sets the average.
            super().after_load_checkpoint(runner, checkpoint)
