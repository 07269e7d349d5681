"""Stops a run that has diverged, before it can replace good files."""

import math
from typing import Any

import torch
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmship.errors import UserError
from mmship.registry import HOOKS

_ADVICE = 'the saved checkpoint is from before that; try a lower learning rate, or --no-amp'


@HOOKS.register_module()
class FiniteLossHook(Hook):
    """Raises when a loss is not finite after a step, or a weight after an epoch."""

    priority = 'HIGH'

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: dict | None = None
    ) -> None:
        losses = {name: value.item() for name, value in (outputs or {}).items()}
        if not all(map(math.isfinite, losses.values())):
            parts = ', '.join(f'{name}={value:.4g}' for name, value in losses.items())
            raise UserError(
                f'the loss is not finite at step {runner.iter + 1} ({parts}); {_ADVICE}'
            )

    def after_train_epoch(self, runner: Runner) -> None:
        state = runner.network.state_dict()
        finite = torch.stack([tensor.isfinite().all() for tensor in state.values()]).tolist()
        if not all(finite):
            name = list(state)[finite.index(False)]
            raise UserError(f'{name} is not finite after epoch {runner.epoch + 1}; {_ADVICE}')
