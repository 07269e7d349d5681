"""Batch-norm statistics that can be validated with: from the first epoch, and on every rank."""

from typing import Any

from mmengine.dist import all_reduce_params
from mmengine.hooks import Hook
from mmengine.runner import Runner
from torch.nn.modules.batchnorm import _BatchNorm

from mmship.registry import HOOKS


@HOOKS.register_module()
class NormWarmupHook(Hook):
    """Raises each batch norm's momentum at first, so that it averages the latest ``window``.

    At the YOLOs' momentum of 0.03 the initial statistics linger for some 200 steps, during which
    validation scores say nothing of the model. Training itself does not use them.
    """

    def __init__(self, window: float = 0.1) -> None:
        self.window = window
        self.momenta: dict[_BatchNorm, float] = {}

    def before_train(self, runner: Runner) -> None:
        norms = (m for m in runner.model.modules() if isinstance(m, _BatchNorm))
        self.momenta = {norm: norm.momentum for norm in norms if norm.momentum}

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        least = 1 / (1 + self.window * runner.iter)
        for norm, momentum in self.momenta.items():
            norm.momentum = max(momentum, least)


@HOOKS.register_module()
class SyncNormHook(Hook):
    """Averages the ranks' statistics before validation, so that all score the weights saved."""

    priority = 'BELOW_NORMAL'  # After the EMA hook has put its average into the model.

    def before_val_epoch(self, runner: Runner) -> None:
        all_reduce_params([b for b in runner.model.buffers() if b.is_floating_point()], op='mean')
