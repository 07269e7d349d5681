"""The true and the detected ships of one image, and how they are read from COCO files."""

import json
from collections import defaultdict
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from pycocotools import mask as rle

from mmship.datasets.records import to_rle
from mmship.errors import UserError


@dataclass(frozen=True)
class Instances:
    """N objects of one image; N may be 0.

    Attributes:
        boxes: (N, 4) float64 x, y, width and height in pixels.
        categories: (N,) objects, the COCO category ids.
        masks: (N,) objects, COCO RLEs, or None where no mask was read.
    """

    boxes: np.ndarray
    categories: np.ndarray
    masks: np.ndarray

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))


@dataclass(frozen=True)
class Ships(Instances):
    """True ships, with (N,) ``areas``, ``crowd`` flags and ``occlusion`` (NaN if not stated)."""

    areas: np.ndarray
    crowd: np.ndarray
    occlusion: np.ndarray


@dataclass(frozen=True)
class Detections(Instances):
    """Detected ships, with (N,) float64 ``scores``."""

    scores: np.ndarray

    @classmethod
    def from_coco(cls, results: list[dict]) -> Self:
        """Read one image's entries of a COCO results list."""
        return cls(
            boxes=_column(results, 'bbox').reshape(-1, 4),
            categories=_column(results, 'category_id', object),
            masks=np.array([result.get('segmentation') for result in results], object),
            scores=_column(results, 'score'),
        )

    def to_coco(self, image_id: int | str) -> list[dict]:
        """Return one image's entries of a COCO results list."""
        results = []
        rows = self.boxes.tolist(), self.categories, self.scores.tolist(), self.masks
        for box, category, score, mask in zip(*rows, strict=True):
            result = dict(image_id=image_id, category_id=category, bbox=box, score=score)
            if mask is not None:
                counts = mask['counts']
                text = counts.decode() if isinstance(counts, bytes) else counts
                result['segmentation'] = dict(size=list(mask['size']), counts=text)
            results.append(result)
        return results


class Truth:
    """A COCO annotation file: ``images`` and ``ships`` by image id, ``categories`` by name.

    Args:
        ann_file: The file. Its annotations may lack ``id``, ``area`` and ``iscrowd``.
        with_masks: Whether to read masks, which every ship must then have.
    """

    def __init__(self, ann_file: str | Path, with_masks: bool = False) -> None:
        try:
            coco = json.loads(Path(ann_file).read_bytes())
            self.images: dict[Any, dict] = {image['id']: image for image in coco['images']}
            self.categories: dict[str, Any] = {c['name']: c['id'] for c in coco['categories']}
            box_only = sum(not ann.get('segmentation') for ann in coco['annotations'])
            if with_masks and box_only:
                raise UserError(
                    f'Masks cannot be scored: {box_only} of the {len(coco["annotations"])} '
                    f'ships in {ann_file} have only a box.'
                )
            annotations = by_image(coco['annotations'])
            self.ships = {
                image_id: _read_ships(annotations[image_id], image, with_masks)
                for image_id, image in self.images.items()
            }
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f'{ann_file} is not a COCO annotation file: {error!r}') from error


def by_image(entries: list[dict]) -> defaultdict[Any, list[dict]]:
    """Group COCO annotations or results by their ``image_id``."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry['image_id']].append(entry)
    return groups


def _column(entries: list[dict], key: str, dtype: type = float) -> np.ndarray:
    return np.array([entry[key] for entry in entries], dtype)


def _read_ships(annotations: list[dict], image: dict, with_masks: bool) -> Ships:
    return Ships(
        boxes=_column(annotations, 'bbox').reshape(len(annotations), 4),
        categories=_column(annotations, 'category_id', object),
        masks=np.array([_mask(ann, image) if with_masks else None for ann in annotations], object),
        areas=np.array([_area(ann, image) for ann in annotations], float),
        crowd=np.array([int(ann.get('iscrowd', 0)) for ann in annotations], bool),
        occlusion=np.array([ann.get('occlusion') for ann in annotations], float),
    )


def _mask(annotation: dict, image: dict) -> Any:
    shape, size = annotation['segmentation'], (image['height'], image['width'])
    if isinstance(shape, dict) and isinstance(shape['counts'], list):
        return rle.frPyObjects(shape, *size)
    return to_rle(shape, *size)


def _area(annotation: dict, image: dict) -> float:
    if 'area' in annotation:
        return annotation['area']
    if annotation.get('segmentation'):
        return float(rle.area(_mask(annotation, image)))
    return annotation['bbox'][2] * annotation['bbox'][3]
