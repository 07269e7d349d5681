"""Measure how well the weather GAN learns a simulated weather from unpaired photos.

The training photos are split in two. One half stays clear and the other is given the
physical model's weather, so the GAN never sees a scene both ways. It is then compared with that
model on held-out photos. With Ship2:

    python tools/benchmarks/weather_gan.py SHIP2 work_dirs/gan --weather fog
"""

import argparse
import json
import time
from pathlib import Path

import cv2
import numpy as np
import torch

from mmship.apis.train import train
from mmship.apis.weather_gan import LearntWeather, load_weather_gan
from mmship.datasets.records import Record
from mmship.datasets.synthesis.weather import WEATHERS, Weather
from mmship.models.gan import WeatherGAN
from mmship.runtime.weights import BEST

SIDE = 640
DEVELOPMENT_PHOTOS = 100


def read(path: Path) -> np.ndarray:
    """Return a photo at SIDE x SIDE."""
    return cv2.resize(Record(path.name, path, 0, 0).pixels(), (SIDE, SIDE))


def ship_masks(photo: Path) -> list[np.ndarray]:
    """Return the (SIDE, SIDE) bool masks of a photo's YOLO polygons of 32 x 32 pixels or more."""
    masks = []
    for line in (photo.parents[1] / 'labels' / f'{photo.stem}.txt').read_text().splitlines():
        points = np.array(line.split()[1:], float).reshape(-1, 2) * SIDE
        mask = np.zeros((SIDE, SIDE), np.uint8)
        cv2.fillPoly(mask, [points.round().astype(np.int32)], 1)
        if len(points) > 2 and mask.sum() >= 32**2:
            masks.append(mask.view(bool))
    return masks


def write_domains(photos: list[Path], weather: Weather, folder: Path) -> None:
    """Write every other photo to clear/ as it is, and the rest to weather/ in that weather."""
    rng = np.random.default_rng(0)
    for index, photo in enumerate(photos):
        domain = folder / ('weather' if index % 2 else 'clear')
        domain.mkdir(parents=True, exist_ok=True)
        image = weather(read(photo), rng) if index % 2 else read(photo)
        cv2.imencode('.jpg', image)[1].tofile(domain / f'{index}.jpg')


def _grey(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)


def _edges(grey: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 3)


def ship_figures(before: np.ndarray, after: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    """How one ship changed: the contrast it kept, its edges' correlation, and how far it moved."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = np.s_[y : y + height, x : x + width]
    old, new, inside = _grey(before[box]), _grey(after[box]), mask[box]
    old_edges, new_edges = _edges(old), _edges(new)
    # Slide the middle of the ship over its former self, up to 3 pixels each way.
    fit = cv2.matchTemplate(old_edges, new_edges[3:-3, 3:-3], cv2.TM_CCOEFF_NORMED)
    return dict(
        ship_contrast=float(new[inside].std() / old[inside].std()),
        ship_edge_correlation=float(np.corrcoef(old_edges[inside], new_edges[inside])[0, 1]),
        ship_shift_px=float(np.hypot(*np.subtract(cv2.minMaxLoc(fit)[3], 3))),
    )


def measure(photos: list[Path], candidate: Weather, target: Weather) -> dict[str, list[float]]:
    """Return the mean and the standard deviation of each figure. Levels run from 0 to 255."""
    own_rng, target_rng = np.random.default_rng(1), np.random.default_rng(2)
    rows = []
    for photo in photos:
        clear = read(photo)
        began = time.process_time()
        image = candidate(clear, own_rng)
        milliseconds = 1000 * (time.process_time() - began)
        grey = _grey(image)
        rows.append(
            dict(
                distance_to_target=float(cv2.absdiff(image, target(clear, target_rng)).mean()),
                brightness=float(grey.mean()),
                contrast=float(grey.std()),
                saturation=cv2.mean(cv2.cvtColor(image, cv2.COLOR_BGR2HSV))[1],
                fine_detail=float(np.abs(_edges(grey)).mean()),
                cpu_ms=milliseconds,
            )
        )
        rows += [ship_figures(clear, image, mask) for mask in ship_masks(photo)]
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row[name] for row in rows if name in row] for name in names}
    return {name: [float(np.mean(v)), float(np.std(v))] for name, v in columns.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument('source', type=Path, help='a YOLO polygon set with train/ and valid/')
    parser.add_argument('out', type=Path, help='weights already trained there are reused')
    parser.add_argument('--weather', choices=WEATHERS, default='fog')
    parser.add_argument('--seed', type=int, default=42)
    parser.add_argument(
        '--development', action='store_true', help='score photos set aside from train/, for tuning'
    )
    args = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)

    photos = sorted(args.source.glob('train/images/*.jpg'))
    photos = [photos[i] for i in np.random.default_rng(0).permutation(len(photos))]
    held_out = sorted(args.source.glob('valid/images/*.jpg'))
    if args.development:
        held_out = photos[:DEVELOPMENT_PHOTOS]
    target, run = WEATHERS[args.weather], args.out / args.weather / f'seed-{args.seed}'
    if not (run / BEST).exists():
        write_domains(photos[DEVELOPMENT_PHOTOS:], target, run.parent / 'photos')
        began = time.process_time()
        train('weather-gan', run.parent / 'photos', run, seed=args.seed)
        print(f'Trained in {time.process_time() - began:.0f} s of CPU time')

    torch.manual_seed(args.seed)
    untrained = WeatherGAN().generator
    candidates: dict[str, Weather] = {
        'clear': lambda image, rng: image,
        'physical': target,
        'untrained': LearntWeather(untrained),
        'gan': load_weather_gan(run / BEST),
    }
    results = {name: measure(held_out, weather, target) for name, weather in candidates.items()}
    (run / 'results.json').write_text(json.dumps(results, indent=1))
    print(f'{len(held_out)} photos'.ljust(22), *(f'{name:>17}' for name in results))
    for figure in results['gan']:
        cells = ('{:8.3f} ± {:6.3f}'.format(*result[figure]) for result in results.values())
        print(figure.ljust(22), *cells)
    rng, shown = np.random.default_rng(3), held_out[:: max(len(held_out) // 5, 1)][:5]
    del candidates['untrained']
    rows = [np.hstack([weather(read(p), rng) for p in shown]) for weather in candidates.values()]
    cv2.imencode('.png', np.vstack(rows))[1].tofile(run / 'clear_physical_gan.png')


if __name__ == '__main__':
    main()
