"""The records that every reader yields and that a DATA folder is written from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from pycocotools import mask as coco_mask

from mmship.errors import UserError

SPLITS = ('train', 'val', 'test')
SCENES = ('inshore', 'offshore')
WEATHERS = ('clear', 'fog', 'rain', 'snow')

Polygons = list[list[float]]
"""Outlines as COCO holds them: ``[x1, y1, x2, y2, ...]`` in pixels, one list a piece."""
Rle = dict[str, Any]
"""COCO's compressed run-length mask: ``{'size': [height, width], 'counts': str}``."""


def to_rle(segmentation: Polygons | Rle, height: int, width: int) -> Rle:
    """Rasterise polygons as pycocotools does. A run-length mask is returned as it is."""
    if isinstance(segmentation, dict):
        return segmentation
    return coco_mask.merge(coco_mask.frPyObjects(segmentation, height, width))


@dataclass(slots=True)
class Instance:
    """One ship.

    Attributes:
        category: The name of its class.
        bbox: ``(x, y, width, height)`` in pixels.
        area: Pixels in the mask, or in the box when there is no mask.
        segmentation: Its mask, or None for a box-only instance.
        iscrowd: Whether it is a region that is neither learnt from nor scored.
        occlusion: The hidden share of the ship, 0 to 1, when known.
    """

    category: str
    bbox: tuple[float, float, float, float]
    area: float
    segmentation: Polygons | Rle | None = None
    iscrowd: bool = False
    occlusion: float | None = None

    @classmethod
    def from_corners(cls, category: str, x1: float, y1: float, x2: float, y2: float) -> Self:
        """Make a box-only instance from two opposite corners, in either order."""
        width, height = abs(x2 - x1), abs(y2 - y1)
        return cls(category, (min(x1, x2), min(y1, y2), width, height), width * height)

    @classmethod
    def from_polygons(cls, category: str, polygons: Polygons, height: int, width: int) -> Self:
        """Make one instance from one or more outlines of at least three points each."""
        xs = [x for polygon in polygons for x in polygon[0::2]]
        ys = [y for polygon in polygons for y in polygon[1::2]]
        instance = cls.from_corners(category, min(xs), min(ys), max(xs), max(ys))
        instance.segmentation = polygons
        instance.area = float(coco_mask.area(to_rle(polygons, height, width)))
        return instance

    @classmethod
    def from_rle(cls, category: str, rle: Rle, occlusion: float | None = None) -> Self:
        """Make an instance from a compressed mask. An empty mask gives a zero box and area."""
        counts = rle['counts']
        text = counts.decode('ascii') if isinstance(counts, bytes) else counts
        rle = {'size': [int(side) for side in rle['size']], 'counts': text}
        x, y, width, height = coco_mask.toBbox(rle).tolist()
        area = float(coco_mask.area(rle))
        return cls(category, (x, y, width, height), area, rle, occlusion=occlusion)

    @classmethod
    def from_mask(cls, category: str, mask: np.ndarray, occlusion: float | None = None) -> Self:
        """Make an instance from a ``(height, width)`` mask in which non-zero is ship."""
        rle = coco_mask.encode(np.asfortranarray(mask != 0).view(np.uint8))
        return cls.from_rle(category, rle, occlusion)

    def mask(self, height: int, width: int) -> np.ndarray:
        """Return the ``(height, width)`` bool mask; a box-only instance raises ValueError."""
        if self.segmentation is None:
            raise ValueError('a box-only instance has no mask')
        return coco_mask.decode(to_rle(self.segmentation, height, width)).view(bool)


@dataclass(slots=True)
class Record:
    """One image and its ships.

    Attributes:
        name: Its path under ``DATA/images``, with forward slashes and a suffix.
        image: A file, an encoded image, or uint8 pixels of shape ``(height, width)`` or
            ``(height, width, 3)`` (BGR), which are encoded as the suffix of ``name`` says.
        width: Of the upright image, in pixels.
        height: Of the upright image, in pixels.
        instances: Its ships; empty for a ship-free image.
        split: One of ``SPLITS``; None only until the set has been split.
        scene: One of ``SCENES``, when known.
        weather: One of ``WEATHERS``, when known.
    """

    name: str
    image: Path | bytes | np.ndarray
    width: int
    height: int
    instances: list[Instance] = field(default_factory=list)
    split: str | None = None
    scene: str | None = None
    weather: str | None = None

    def encoded(self) -> bytes:
        """Return the bytes of the image as a file."""
        if isinstance(self.image, np.ndarray):
            return cv2.imencode(Path(self.name).suffix, self.image)[1].tobytes()
        return self.image.read_bytes() if isinstance(self.image, Path) else self.image

    def pixels(self) -> np.ndarray:
        """Return the upright image as ``(height, width, 3)`` uint8 BGR, the caller's to change."""
        if isinstance(self.image, np.ndarray):
            grey = self.image.ndim == 2
            return cv2.cvtColor(self.image, cv2.COLOR_GRAY2BGR) if grey else self.image.copy()
        pixels = cv2.imdecode(np.frombuffer(self.encoded(), np.uint8), cv2.IMREAD_COLOR)
        if pixels is None:
            raise UserError(f'{self.name}: the image cannot be decoded')
        return pixels


@dataclass(slots=True)
class ShipSet:
    """A data set: class names in label order, and its images."""

    classes: tuple[str, ...]
    records: Sequence[Record]

    def split(self, name: str) -> list[Record]:
        """Return the records of one split, in order; the list may be empty."""
        return [record for record in self.records if record.split == name]
