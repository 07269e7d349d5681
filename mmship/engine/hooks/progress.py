"""What a user sees of a run: a bar, a line an epoch, and curves."""

import csv
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Any

from mmengine.device import get_device
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.runner import Runner
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from mmship.evaluation.curves import draw_curves
from mmship.registry import HOOKS

SCORES = {
    'coco/bbox_mAP': 'AP',
    'coco/bbox_mAP_50': 'AP50',
    'coco/segm_mAP': 'mask AP',
    'coco/segm_mAP_50': 'mask AP50',
}
REDRAW_SECONDS = 60


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f'{minutes // 60}:{minutes % 60:02}:{seconds:02}'


@HOOKS.register_module()
class ProgressHook(Hook):
    """Shows progress and time left, and writes ``history.csv`` and ``curves.png``."""

    def __init__(self) -> None:
        self.history: list[dict[str, float]] = []
        self.losses: dict[str, list[float]] = defaultdict(list)
        self.drawn = time.monotonic()
        self.console = Console(highlight=False, markup=False, soft_wrap=True)
        self.bar = Progress(
            TextColumn('{task.description}'),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn('{task.fields[status]}'),
            console=self.console,
            transient=True,
            refresh_per_second=2,
            disable=not self.console.is_terminal,
        )
        self.task = self.bar.add_task('starting', total=1, status='')

    @staticmethod
    def _time_left(runner: Runner) -> str:
        loop = runner.train_loop
        return f'{_clock(loop.seconds_left)} left' if loop.progress else ''

    @master_only
    def before_train(self, runner: Runner) -> None:
        images, log = len(runner.train_dataloader.dataset), Path(runner.log_dir)
        self.console.print(f'Training on {images} images ({get_device()}). The log is in {log}')
        self.bar.start()

    def after_train_iter(
        self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: dict | None = None
    ) -> None:
        for name, value in (outputs or {}).items():
            self.losses[name].append(value.item())
        # MMEngine's own estimate, for the log file, knows nothing of minutes.
        runner.message_hub.update_info('eta', runner.train_loop.seconds_left)
        self.bar.update(
            self.task,
            completed=runner.train_loop.progress,
            description=f'epoch {runner.epoch + 1}',
            status=f'loss {self.losses["loss"][-1]:.2f}  {self._time_left(runner)}',
        )

    @master_only
    def after_epoch(self, runner: Runner, metrics: dict[str, float]) -> None:
        scores = {label: float(metrics[key]) for key, label in SCORES.items() if key in metrics}
        row = dict(
            epoch=runner.epoch,
            seconds=round(runner.train_loop.seconds, 1),
            lr=runner.optim_wrapper.get_lr()['lr'][0],
            **{name: fmean(values) for name, values in self.losses.items()},
            **scores,
        )
        self.history.append(row)
        shown = ''.join(f'  {label} {100 * value:.1f}' for label, value in scores.items())
        self.console.print(
            f'epoch {runner.epoch}  loss {row["loss"]:.2f}{shown}  {self._time_left(runner)}'
        )
        with Path(runner.work_dir, 'history.csv').open('w', newline='') as file:
            writer = csv.DictWriter(file, list({k: 0 for row in self.history for k in row}))
            writer.writeheader()
            writer.writerows(self.history)
        if time.monotonic() - self.drawn > REDRAW_SECONDS:
            self._draw(runner)

    def before_train_epoch(self, runner: Runner) -> None:
        self.losses.clear()

    def _draw(self, runner: Runner) -> None:
        draw_curves(self.history, list(SCORES.values()), Path(runner.work_dir, 'curves.png'))
        self.drawn = time.monotonic()

    @master_only
    def after_train(self, runner: Runner) -> None:
        self.close()
        self._draw(runner)
        if runner.train_loop.stop_training:
            self.console.print('Stopped early: validation no longer improves.')

    def close(self) -> None:
        """Give the terminal its cursor back."""
        if self.bar.live.is_started:
            self.bar.stop()

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        checkpoint['history'] = self.history

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        if runner._resume:
            self.history = checkpoint['history']
