"""Keeps the best weights and the last checkpoint, and stops a run that no longer improves."""

from pathlib import Path
from typing import Any

from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner

from mmship.registry import HOOKS
from mmship.runtime.checkpoints import LAST
from mmship.runtime.weights import BEST, save_weights


def _improves(score: float, best: float) -> bool:
    """A model that has found nothing yet is still starting, so another zero counts too."""
    return score > best or score == best == 0


@HOOKS.register_module()
class BestWeightsHook(Hook):
    """Writes ``best.safetensors`` whenever validation is at its best, and stops early.

    A run without validation writes it after every epoch.

    Args:
        monitor: The validation figure to maximise.
        patience: Stop once this share of the budget, and ``min_checks`` validations, have passed
            without a better score. None never stops.
        min_checks: Keeps a run of a few epochs from stopping at its first setback.
        grace: The share of the budget, usually the warm-up, that patience does not count.
        stop_monitor: The figure that patience watches, if not ``monitor``.
    """

    priority = 'HIGH'  # Before the EMA hook takes the averaged weights out of the model.

    def __init__(
        self,
        monitor: str = 'coco/bbox_mAP',
        patience: float | None = None,
        min_checks: int = 5,
        grace: float = 0.1,
        stop_monitor: str | None = None,
    ) -> None:
        self.monitor, self.patience = monitor, patience
        self.min_checks, self.grace = min_checks, grace
        self.stop_monitor = stop_monitor or monitor
        self.best = dict(score=-1.0, stop_score=-1.0, progress=0.0, checks_since=0)

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        scores = metrics or {}
        score, stop_score = float(scores[self.monitor]), float(scores[self.stop_monitor])
        loop = runner.train_loop
        if _improves(score, self.best['score']):
            self.best['score'] = score
            self._save(runner, scores)
        if _improves(stop_score, self.best['stop_score']):
            self.best.update(stop_score=stop_score, progress=loop.progress, checks_since=0)
            return
        self.best['checks_since'] += 1
        waited = loop.progress - max(self.best['progress'], self.grace)
        if self.patience is not None and self.best['checks_since'] >= self.min_checks:
            loop.stop_training = waited >= self.patience - 1e-9

    def after_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        if runner.val_loop is None:
            self._save(runner, {})

    @master_only
    def _save(self, runner: Runner, scores: dict[str, float]) -> None:
        card = runner.card()
        card.training['validation'] = scores
        save_weights(Path(runner.work_dir, BEST), runner.network.state_dict(), card)

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        checkpoint['best'] = self.best

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        # A run resumed into a new folder has no best weights there yet.
        if runner._resume and Path(runner.work_dir, BEST).exists():
            self.best = {'stop_score': checkpoint['best']['score'], **checkpoint['best']}


@HOOKS.register_module()
class LastCheckpointHook(Hook):
    """Replaces ``last.pth`` after each epoch and its validation."""

    priority = 'VERY_LOW'  # After the hooks whose state it saves.

    def after_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        runner.save_checkpoint(runner.work_dir, LAST)
        Path(runner.work_dir, 'last_checkpoint').write_text(str(Path(runner.work_dir, LAST)))

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        loop = runner.train_loop
        checkpoint['loop'] = dict(seconds=loop.seconds, stopped=loop.stop_training)

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        if runner._resume:
            loop, saved = runner.train_loop, checkpoint['loop']
            loop.seconds, loop.stop_training = saved['seconds'], saved['stopped']
