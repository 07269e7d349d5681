"""The offline demo: simulate SAR scenes, train on them, score and draw."""

from itertools import count
from pathlib import Path

from mmship.apis.test import test
from mmship.apis.train import train
from mmship.datasets.prepared import annotation_file
from mmship.datasets.synthesis.sar import write_scenes
from mmship.errors import UserError
from mmship.evaluation.drawing import draw_results

NOTICE = 'Synthetic SAR scenes: these scores say nothing about real data.'
CONFIGS = {'detect': 'msa-det_grid_demo', 'segment': 'maf-ordnet_demo'}
SCENES = dict(train=480, val=32, test=96)
SCENE_SIZE = 256
PICTURES = 12


def demo_folder(out: str | Path | None) -> Path:
    """``out`` if it is new or empty, or by default the first free ``work_dirs/demo``."""
    if out is None:
        folders = (Path('work_dirs', f'demo-{n}' if n > 1 else 'demo') for n in count(1))
        return next(folder for folder in folders if not folder.exists())
    if Path(out).exists() and any(Path(out).iterdir()):
        raise UserError(f'{out} is not empty; name a new folder')
    return Path(out)


def demo(out: Path, task: str = 'detect', seed: int = 0) -> dict[str, float]:
    """Fill ``out`` with data, weights, ``metrics.json`` and ``pictures/``; return the scores."""
    data = out / 'data'
    write_scenes(data, SCENES, SCENE_SIZE, seed)
    weights = train(CONFIGS[task], data, out, seed=seed)
    metrics = test(CONFIGS[task], weights, data, out)
    draw_results(
        annotation_file(data, 'test'),
        data / 'images',
        out / 'predictions.json',
        out / 'pictures',
        metrics['coco/score_thr'],
        PICTURES,
        NOTICE,
    )
    return metrics
