"""Write a data set extended with simulated occlusion and weather."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from mmship.apis.prepare import read_source
from mmship.datasets.prepared import check_destination, read_prepared, staged_folder, write_records
from mmship.datasets.records import SPLITS, Record, ShipSet
from mmship.datasets.summary import write_summary
from mmship.datasets.synthesis.occlusion import SMALL_AREA
from mmship.datasets.synthesis.splits import SplitSynthesis, is_simulated
from mmship.datasets.synthesis.weather import WEATHERS, Weather
from mmship.errors import UserError

MAX_IMAGES = 1_000_000
_SCENES_PER_PHOTO = 2  # Enough to lift photos of single ships to the paper's 3.3 an image.
_SCENES_PER_STAGE = 4  # Few suitable photos must not come to dominate the set.
_MIN_SUITABLE = 0.02  # Among views from above, a few pass for side views by chance.
_WEATHER_PER_IMAGE = 0.25  # A fifth of the result; the paper has 22%.


def synth(
    src: Path,
    out: Path,
    *,
    occlusion: int | None = None,
    weather: int | None = None,
    seed: int = 42,
    gans: Mapping[str, Path] | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write the photos of ``src`` and images simulated from them as the DATA folder ``out``.

    The folder is written whole or not at all, and is the same, byte for byte, for a seed.

    Args:
        src: A DATA folder, or anything that ``prepare`` reads, split as it does by default.
        out: The folder to write.
        occlusion: How many occlusion images to add, over all splits. By default two a photo.
        weather: How many weather images to add. By default one for every four clear images.
        seed: Draws the simulated images. It moves no photo to another split.
        gans: Weights of a weather GAN to use in place of the physical model, by kind of weather.
        overwrite: Replace ``out`` if it is a prepared folder.

    Returns:
        The summary, as ``prepare`` gives it.
    """
    for name, count in ('occlusion', occlusion), ('weather', weather):
        if not 0 <= (count or 0) <= MAX_IMAGES:
            raise UserError(f'--{name} must be from 0 to {MAX_IMAGES}, not {count}')
    if seed < 0:
        raise UserError(f'--seed must not be negative, and is {seed}')
    check_destination(Path(out), overwrite, src)
    models = WEATHERS | {kind: _load_gan(kind, path) for kind, path in (gans or {}).items()}
    ships, findings = read_source(src)
    if any(map(is_simulated, ships.records)):
        raise UserError(f'{src} already holds simulated images; start from the original photos')
    splits = [SplitSynthesis(ships.split(name), ships.classes) for name in SPLITS]

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        if occlusion != 0:
            _mark_unoccluded(src, ships)
            for split in progress.track(splits, description='Choosing photos'):
                split.survey()
        scenes = _count_scenes(src, splits, occlusion)
        bad_days = _count_weather(src, splits, scenes, weather)
        parts: list[Iterator[Record]] = [
            split.records(scenes[index], bad_days[index], models, (seed, index))
            for index, split in enumerate(splits)
        ]
        total = len(ships.records) + sum(scenes) + sum(bad_days)
        with staged_folder(out, overwrite) as folder:
            records = progress.track(chain(*parts), total, description='Writing images')
            write_records(folder, ships.classes, records)
            result = read_prepared(folder)
            findings.notes += [
                f'Added to {name} (seed {seed}): {added} occlusion images from '
                f'{min(len(split.stages), added)} suitable photos, and {bad} weather images.'
                for name, split, added, bad in zip(SPLITS, splits, scenes, bad_days, strict=True)
            ]
            findings.notes.append(_describe_mix(result))
            return write_summary(folder, result, findings)


def _load_gan(kind: str, weights: Path) -> Weather:
    if kind not in WEATHERS:
        raise UserError(f'--gan: {kind!r} is not one of {", ".join(WEATHERS)}')
    from mmship.apis.weather_gan import load_weather_gan  # Only this needs PyTorch.

    return load_weather_gan(weights)


def _mark_unoccluded(src: Path, ships: ShipSet) -> None:
    """Record that nothing hides the ships of the photos, unless their labels say otherwise."""
    instances = [ship for record in ships.records for ship in record.instances]
    if not any(ship.segmentation for ship in instances):
        raise UserError(
            f'occlusion cuts ships out by their masks, and all {len(instances)} ships of {src} '
            'have only boxes; outline them, or pass --occlusion 0 to add weather alone'
        )
    for ship in instances:
        ship.occlusion = ship.occlusion or 0.0


def _count_scenes(src: Path, splits: Sequence[SplitSynthesis], wanted: int | None) -> list[int]:
    """Return the number of occlusion images for each split."""
    usual = [
        min(_SCENES_PER_PHOTO * len(split.photos), _SCENES_PER_STAGE * len(split.stages))
        for split in splits
    ]
    with_ships = sum(bool(photo.instances) for split in splits for photo in split.clear)
    suitable = sum(len(split.stages) for split in splits)
    if wanted != 0 and suitable <= _MIN_SUITABLE * with_ships:
        raise UserError(
            'occlusion needs, within one split, photos of whole, level ships seen from the side on '
            f'open water, and {src} has too few ({suitable} of {with_ships}); pass --occlusion 0 '
            'to add weather alone'
        )
    return usual if wanted is None else _apportion(wanted, usual)


def _count_weather(
    src: Path, splits: Sequence[SplitSynthesis], scenes: Sequence[int], wanted: int | None
) -> list[int]:
    """Return the number of weather images for each split."""
    clear = [len(split.clear) + count for split, count in zip(splits, scenes, strict=True)]
    if wanted and not any(clear):
        raise UserError(f'{src} has no clear photo to add weather to')
    return _apportion(round(_WEATHER_PER_IMAGE * sum(clear)) if wanted is None else wanted, clear)


def _apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Divide ``total`` into whole parts in proportion to the weights."""
    edges = np.rint(total * np.cumsum([0, *weights]) / max(sum(weights), 1))
    return np.diff(edges).astype(int).tolist()


def _describe_mix(result: ShipSet) -> str:
    ships = [ship for record in result.records for ship in record.instances if not ship.iscrowd]
    small = sum(ship.area < SMALL_AREA for ship in ships) / max(len(ships), 1)
    hidden = sum(bool(ship.occlusion) for ship in ships) / max(len(ships), 1)
    return (
        f'In all: {len(ships) / len(result.records):.2f} ships an image, {small:.1%} of them small '
        f'and {hidden:.1%} partly hidden.'
    )
