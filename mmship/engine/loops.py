"""Training to a budget of epochs or minutes, and scoring that ignores how images are batched."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from mmengine.dist import broadcast_object_list
from mmengine.runner import EpochBasedTrainLoop, Runner, TestLoop, ValLoop
from torch import nn

from mmship.errors import UserError
from mmship.registry import LOOPS
from mmship.runtime.precision import fast_autocast
from mmship.structures import Crop

# Stands for `max_epochs` when minutes alone limit a run.
UNLIMITED_EPOCHS = 100_000


@LOOPS.register_module()
class BudgetTrainLoop(EpochBasedTrainLoop):
    """Trains for ``max_epochs`` or ``max_minutes``, whichever ends first.

    Hooks schedule by :attr:`progress`, so the whole recipe shrinks with the budget. The last
    epoch is always validated. ``after_epoch(runner, metrics)`` is called on hooks that have it
    once an epoch and its validation are over; ``metrics`` is empty if it had none.

    Attributes:
        progress: The share of the budget spent when this step began.
        seconds: Time spent training and validating, before a resume too.
    """

    def __init__(
        self,
        runner: Runner,
        dataloader: Any,
        max_epochs: int | None = None,
        max_minutes: float | None = None,
        val_interval: int = 1,
    ) -> None:
        if not (max_epochs or max_minutes):
            raise UserError('train_cfg needs max_epochs or max_minutes')
        super().__init__(runner, dataloader, max_epochs or UNLIMITED_EPOCHS, 1, val_interval)
        self.max_seconds = 60 * max_minutes if max_minutes else math.inf
        self.progress = self.seconds = self._val_seconds = self._started = 0.0

    @property
    def seconds_left(self) -> float:
        """At the pace so far; 0 before there is one."""
        running = self.progress and not self.stop_training
        return self.seconds * (1 / self.progress - 1) if running else 0.0

    def _update_progress(self, epochs: float) -> None:
        self.seconds = time.monotonic() - self._started
        # Leave room for the last validation. All ranks must stop at the same step.
        spent = [self.seconds / max(self.max_seconds - self._val_seconds, 1e-3)]
        if self.max_seconds < math.inf:
            broadcast_object_list(spent)
        self.progress = min(max(epochs / self._max_epochs, spent[0]), 1.0)

    def run(self) -> nn.Module:
        runner = self.runner
        runner.call_hook('before_train')
        self._started = time.monotonic() - self.seconds
        self._update_progress(self._epoch)
        while self._iter == 0 or (self.progress < 1 and not self.stop_training):
            self.run_epoch()
            metrics = {}
            due = self._epoch % self.val_interval == 0 or self.progress >= 1
            if due and runner.val_loop is not None:
                began = time.monotonic()
                metrics = runner.val_loop.run()
                self._val_seconds = time.monotonic() - began
                if self.progress < 1:  # Validation may have spent the last of the minutes.
                    self._update_progress(self._epoch)
            self.seconds = time.monotonic() - self._started
            runner.call_hook('after_epoch', metrics=metrics)
        runner.call_hook('after_train')
        return runner.model

    def run_epoch(self) -> None:
        self.runner.call_hook('before_train_epoch')
        self.runner.model.train()
        for index, batch in enumerate(self.dataloader):
            self.run_iter(index, batch)
            self._update_progress(self._epoch + (index + 1) / len(self.dataloader))
            if self.progress >= 1:
                break
        self.runner.call_hook('after_train_epoch')
        self._epoch += 1


def _select(batch: dict[str, list], indices: list[int]) -> dict[str, list]:
    return {key: [values[i] for i in indices] for key, values in batch.items()}


def _step_by_shape(step: Callable[[dict], list], batch: dict[str, list]) -> list:
    """Run ``step`` on the images that pad to each shape, and return outputs in batch order.

    Padding an image out to its neighbours' size wastes work, and changes its detections.
    """
    groups = defaultdict(list)
    for index, image in enumerate(batch['inputs']):
        groups[tuple(-(-side // 32) for side in image.shape[1:])].append(index)
    outputs: dict[int, Any] = {}
    for indices in groups.values():
        outputs.update(zip(indices, step(_select(batch, indices)), strict=True))
    return [outputs[index] for index in sorted(outputs)]


def _step_by_image(step: Callable[[dict], list], batch: dict[str, list]) -> list:
    """Run ``step`` on one image at a time, and keep its masks as RLEs.

    MMDetection's mask heads give a bitmap of the whole image for each of hundreds of detections.
    """
    outputs = []
    for index in range(len(batch['inputs'])):
        outputs += step(_select(batch, [index]))
        found = outputs[-1].pred_instances
        found.masks = [
            Crop.tight(bitmap.view('uint8')).to_rle(*bitmap.shape)
            for bitmap in found.masks.bool().cpu().numpy()
        ]
    return outputs


@torch.no_grad()
def _score_batch(loop: ValLoop | TestLoop, stage: str, index: int, batch: dict) -> None:
    runner = loop.runner
    runner.call_hook(f'before_{stage}_iter', batch_idx=index, data_batch=batch)
    run = _step_by_image if getattr(runner.network, 'with_mask', False) else _step_by_shape
    with fast_autocast(loop.fp16):
        outputs = run(getattr(runner.model, f'{stage}_step'), batch)
    loop.evaluator.process(data_samples=outputs, data_batch=batch)
    runner.call_hook(f'after_{stage}_iter', batch_idx=index, data_batch=batch, outputs=outputs)


@LOOPS.register_module()
class ShipValLoop(ValLoop):
    """Validates each image at its own shape. ``fp16`` means the device's fast precision."""

    def run_iter(self, idx: int, data_batch: dict) -> None:
        _score_batch(self, 'val', idx, data_batch)


@LOOPS.register_module()
class ShipTestLoop(TestLoop):
    """Tests each image at its own shape. ``fp16`` means the device's fast precision."""

    def run_iter(self, idx: int, data_batch: dict) -> None:
        _score_batch(self, 'test', idx, data_batch)
