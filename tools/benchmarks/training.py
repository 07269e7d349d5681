"""Time a whole training epoch, loading, validation and saving included, beside Ultralytics.

    python tools/benchmarks/training.py data/ssdd [--task segment]

Each model runs alone in a fresh process, from scratch, with mosaic, at one thread count and with
its toolbox's own defaults otherwise. Needs `pip install ".[benchmarks]"`.
"""

import argparse
import json
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from mmship.datasets.prepared import read_prepared

# Ultralytics' model, and ours to set beside it.
CONTESTS = {
    'detect': ('yolo11n.yaml', ['yolo11n', 'msa-det']),
    'segment': ('yolov8s-seg.yaml', ['yolov8s-seg', 'maf-ordnet']),
}


class Stopwatch:
    """The length of each epoch, and the threads that it ran on."""

    def __init__(self) -> None:
        self.epochs: list[float] = []
        self.started: float | None = None
        self.threads = 0

    def start(self, *_: Any, **__: Any) -> None:
        self.started = time.perf_counter()

    def stop(self, *_: Any, **__: Any) -> None:
        import torch

        if torch.cuda.is_available():
            torch.cuda.synchronize()
        if self.started is not None:
            self.epochs.append(time.perf_counter() - self.started)
            self.threads = torch.get_num_threads()
        self.started = None


def write_yolo_copy(data: Path, task: str, folder: Path) -> Path:
    """Write the train and validation splits in YOLO's layout, and return its index file."""
    ships = read_prepared(data, ('train', 'val'))
    for number, record in enumerate(ships.records):
        rows, size = [], np.array([record.width, record.height])
        for ship in record.instances:
            corner, extent = np.reshape(ship.bbox, (2, 2))
            points = np.array([corner + extent / 2, extent])
            if task == 'segment':
                if not isinstance(ship.segmentation, list):
                    raise SystemExit(f'{record.name}: YOLO labels need polygons')
                points = np.concatenate(ship.segmentation).reshape(-1, 2)
            values = (points / size).clip(0, 1).ravel()
            rows.append(' '.join(map(str, [ships.classes.index(ship.category), *values])))
        images, labels = (folder / kind / str(record.split) for kind in ('images', 'labels'))
        images.mkdir(parents=True, exist_ok=True)
        labels.mkdir(parents=True, exist_ok=True)
        (images / f'{number}{Path(record.name).suffix}').write_bytes(record.encoded())
        (labels / f'{number}.txt').write_text('\n'.join(rows))
    index = dict(path=str(folder), train='images/train', val='images/val', names=ships.classes)
    (folder / 'data.yaml').write_text(json.dumps(index))
    return folder / 'data.yaml'


def run_ultralytics(model: str, args: argparse.Namespace, folder: Path, watch: Stopwatch) -> None:
    os.environ.update(YOLO_OFFLINE='true', YOLO_CONFIG_DIR=str(folder))
    import torch
    from ultralytics import YOLO

    # It fetches a font for its plots even when told to draw none.
    vars(sys.modules['ultralytics.data.utils'])['check_font'] = lambda *_: None
    peer = YOLO(model)
    peer.add_callback('on_train_start', lambda _: torch.set_num_threads(args.threads))
    peer.add_callback('on_train_epoch_start', watch.start)
    peer.add_callback('on_fit_epoch_end', watch.stop)
    peer.train(
        data=str(write_yolo_copy(args.data, args.task, folder)),
        epochs=args.epochs,
        imgsz=args.img_size,
        batch=args.batch_size,
        pretrained=False,
        close_mosaic=0,
        plots=False,
        project=str(folder),
    )


def run_mmship(model: str, args: argparse.Namespace, folder: Path, watch: Stopwatch) -> None:
    from mmengine.hooks import Hook

    from mmship.apis.train import build_trainer

    runner = build_trainer(
        model,
        args.data,
        folder,
        img_size=args.img_size,
        batch_size=args.batch_size,
        epochs=args.epochs,
    )
    timer = Hook()
    timer.before_train_epoch, timer.after_epoch = watch.start, watch.stop
    runner.register_hook(timer, 'LOWEST')
    runner.train()


def measure(run: Callable[..., None], model: str, args: argparse.Namespace) -> dict[str, Any]:
    """Train in this process; return the last epoch's seconds and the peak memory."""
    os.dup2(2, 1)  # Leave standard output to the table.
    import torch

    watch = Stopwatch()
    with tempfile.TemporaryDirectory() as folder:
        run(model, args, Path(folder), watch)
    cuda = torch.cuda.is_available()
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return dict(
        seconds=watch.epochs[-1],
        peak_gb=(torch.cuda.max_memory_allocated() if cuda else resident) / 1e9,
        device=torch.cuda.get_device_name() if cuda else f'CPU, {watch.threads} threads',
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('data', type=Path, help='a folder that `mmship prepare` wrote')
    parser.add_argument('--task', choices=CONTESTS, default='detect')
    parser.add_argument('--img-size', type=int, default=640)
    parser.add_argument('--batch-size', type=int, default=16)
    parser.add_argument('--epochs', type=int, default=1, help='the last one is timed')
    parser.add_argument('--threads', type=int, default=os.cpu_count())
    args = parser.parse_args()
    os.environ['OMP_NUM_THREADS'] = str(args.threads)

    images = len(read_prepared(args.data, ('train',)).records)
    print(', '.join(f'{name} {version(name)}' for name in ('mmship', 'ultralytics', 'torch')))
    print(f'{images} images at {args.img_size}, batch {args.batch_size}, epoch {args.epochs}\n')
    print('| Model | Device | Seconds | Images/s | Ratio | Peak GB |\n' + '|---' * 6 + '|')
    peer, ours = CONTESTS[args.task]
    entries = [(f'Ultralytics {Path(peer).stem}', run_ultralytics, peer)]
    entries += [(f'mmship {name}', run_mmship, name) for name in ours]
    seconds: list[float] = []
    for label, run, model in entries:
        with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as process:
            row = process.submit(measure, run, model, args).result()
        seconds.append(row['seconds'])
        print(
            f'| {label} | {row["device"]} | {seconds[-1]:.1f} | {images / seconds[-1]:.2f} '
            f'| {seconds[0] / seconds[-1]:.2f} | {row["peak_gb"]:.1f} |',
            flush=True,
        )


if __name__ == '__main__':
    main()
