"""Extend one split of a data set with occlusion and weather images made from that split alone."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import PurePosixPath

import cv2
import numpy as np

from mmship.datasets.records import Instance, Record
from mmship.datasets.synthesis import occlusion
from mmship.datasets.synthesis.donors import POOL_SIZE, Donor, cut_donors
from mmship.datasets.synthesis.silhouette import Silhouette
from mmship.datasets.synthesis.weather import Weather
from mmship.errors import UserError

_SIMULATED = re.compile(r'synth-[a-z-]+-\d{5,}-')
_JPEG_QUALITY = 90
_MAX_MEAN_SHIPS = 4.8  # However few scenes must make up for plain photos, they get no busier.
_MAX_SMALL = 0.4
_MAX_FAILURES = 200


def is_simulated(record: Record) -> bool:
    """Tell a simulated image from an unaltered photo, by its file name."""
    return _SIMULATED.match(PurePosixPath(record.name).name) is not None


class SplitSynthesis:
    """The photos of one split, and the images that can be made from them.

    Attributes:
        photos: The split as given.
        clear: Those not known to show bad weather; only these are altered.
        stages: Those that ships can be pasted into; empty until ``survey``.
        donor_photos: Those that ships can be cut from; empty until ``survey``.
    """

    def __init__(self, photos: Sequence[Record], classes: Sequence[str]) -> None:
        self.photos = photos
        self.classes = classes
        self.clear = [photo for photo in photos if _is_clear(photo)]
        self.stages: list[Record] = []
        self.donor_photos: list[Record] = []

    def survey(self) -> None:
        """Look through the photos for stages and donors."""
        for photo in self.clear:
            if all(ship.segmentation and not ship.iscrowd for ship in photo.instances):
                image, ships = photo.pixels(), _silhouettes(photo)
                if self._cut(photo, image, ships):
                    self.donor_photos.append(photo)
                if occlusion.is_stage(image, ships):
                    self.stages.append(photo)
        self.stages = [s for s in self.stages if any(d is not s for d in self.donor_photos)]

    def records(
        self, scenes: int, weather: int, models: Mapping[str, Weather], seed: Sequence[int]
    ) -> Iterator[Record]:
        """Yield the photos, ``scenes`` occlusion images and ``weather`` weather images.

        Weather falls evenly on clear photos and occlusion images, and leaves its clear original in
        the set, so scores by weather compare like with like.
        """
        scene_rng, plan_rng = np.random.default_rng(seed).spawn(2)
        kinds, bases = list(models), len(self.clear) + scenes
        order = plan_rng.permutation(bases)
        plan = defaultdict(list)
        for number in range(weather):
            lap, place = divmod(number, bases)
            plan[order[place]].append((number, kinds[(place + lap) % len(kinds)]))
        yield from (photo for photo in self.photos if not _is_clear(photo))
        photos = ((replace(photo, weather='clear'), photo, '') for photo in self.clear)
        staged = ((*pair, 'occlusion-') for pair in self._scenes(scenes, scene_rng))
        for index, (record, photo, prefix) in enumerate(chain(photos, staged)):
            yield record
            for number, kind in plan[index]:
                # A generator of its own, so that the choice of one model changes no other image.
                image = models[kind](record.pixels(), np.random.default_rng([*seed, 1, number]))
                name = _name(prefix + kind, number, photo)
                yield replace(record, name=name, image=_encode(image), weather=kind)

    def _cut(self, photo: Record, image: np.ndarray, ships: list[Silhouette]) -> list[Donor]:
        if any(ship.occlusion for ship in photo.instances):
            return []
        labels = [self.classes.index(ship.category) for ship in photo.instances]
        return cut_donors(image, ships, labels, photo.name)

    def _scenes(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Record, Record]]:
        """Yield (occlusion image, its photo), steering the whole split to the paper's mix."""
        stages, donor_photos = _laps(self.stages, rng), _laps(self.donor_photos, rng)
        pool: deque[Donor] = deque(maxlen=POOL_SIZE)
        areas = [ship.area for photo in self.photos for ship in photo.instances]
        ships, small = len(areas), sum(area < occlusion.SMALL_AREA for area in areas)
        for number in range(count):
            left = count - number
            lacking = occlusion.PAPER_SHIPS * (len(self.photos) + count) - ships
            mean = np.clip(lacking / left, 2, _MAX_MEAN_SHIPS)
            lacking = occlusion.PAPER_SMALL * (ships + mean * left) - small
            share = np.clip(lacking / (mean * left), 0, _MAX_SMALL)
            for _ in range(1 if pool else min(POOL_SIZE, len(self.donor_photos))):
                giver = next(donor_photos)
                if all(donor.source != giver.name for donor in pool):
                    pool.extend(self._cut(giver, giver.pixels(), _silhouettes(giver)))
            photo, scene = _stage(stages, pool, rng, mean, share)
            instances = self._instances(photo, scene)
            ships += len(instances)
            small += sum(ship.area < occlusion.SMALL_AREA for ship in instances)
            name, image = _name('occlusion', number, photo), _encode(scene.image)
            record = replace(photo, name=name, image=image, instances=instances, weather='clear')
            yield record, photo

    def _instances(self, photo: Record, scene: occlusion.Occluded) -> list[Instance]:
        """Label a scene. What was hidden before adds to what is hidden now."""
        own = [(ship.category, ship.occlusion or 0.0) for ship in photo.instances]
        pasted = [(self.classes[donor.label], 0.0) for donor in scene.donors]
        return [
            Instance.from_mask(category, mask, round(1 - (1 - before) * (1 - float(now)), 6))
            for (category, before), mask, now in zip(
                own + pasted, scene.masks, scene.hidden, strict=True
            )
        ]


def _stage(
    stages: Iterator[Record],
    pool: Sequence[Donor],
    rng: np.random.Generator,
    ships: float,
    small: float,
) -> tuple[Record, occlusion.Occluded]:
    """Paste ships into the next photo that has room for them."""
    for _ in range(_MAX_FAILURES):
        photo = next(stages)
        donors = [donor for donor in pool if donor.source != photo.name]
        counts = occlusion.draw_counts(len(photo.instances), rng, ships, small)
        if scene := occlusion.occlude(photo.pixels(), _silhouettes(photo), donors, rng, *counts):
            return photo, scene
    raise UserError(
        f'no ship of the {photo.split} split fits on the water before another; add photos to it, '
        'or pass --occlusion 0'
    )


def _is_clear(photo: Record) -> bool:
    return photo.weather in (None, 'clear')


def _silhouettes(photo: Record) -> list[Silhouette]:
    return [Silhouette.crop(ship.mask(photo.height, photo.width)) for ship in photo.instances]


def _laps(photos: Sequence[Record], rng: np.random.Generator) -> Iterator[Record]:
    """Go through the photos again and again, each time in a new order."""
    while photos:
        yield from (photos[index] for index in rng.permutation(len(photos)))


def _name(kind: str, number: int, photo: Record) -> str:
    stem = PurePosixPath(photo.name).stem[:52]  # Within a file name's 255 bytes in any script.
    return f'synth/synth-{kind}-{photo.split}-{number:05d}-{stem}.jpg'


def _encode(image: np.ndarray) -> bytes:
    return cv2.imencode('.jpg', image, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].tobytes()
