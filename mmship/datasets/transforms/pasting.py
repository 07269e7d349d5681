"""Moors ships at quays and packs them into anchorages, which SAR data sets seldom show."""

from collections.abc import Iterator, Sized
from typing import Any, NamedTuple

import cv2
import numpy as np
from mmcv.transforms import BaseTransform

from mmship.datasets.transforms.mosaic import label_margin, warp
from mmship.registry import TRANSFORMS

CELL = 8  # The side, in pixels, of the cells in which water and shores are sought.
RIM = 2  # Pixels around an outline over which a pasted ship fades out.


class Donor(NamedTuple):
    """A whole ship, with the pixels around it."""

    pixels: np.ndarray
    outline: np.ndarray  # (P, 2), in those pixels
    length: float
    heading: float  # Radians from the x axis to the y axis.
    margin: float  # How loose its label's box is around the outline.
    label: int


def _donors(sample: dict[str, Any]) -> Iterator[Donor]:
    """The ships of an image that its edge does not cut, and that no other ship's box reaches."""
    image = sample['img']
    boxes = np.asarray(getattr(sample['gt_bboxes'], 'tensor', sample['gt_bboxes']))
    for i, outline in enumerate(sample.get('gt_outlines', ())):
        low, high = outline.min(0).astype(int) - RIM, outline.max(0).astype(int) + RIM + 1
        near = ((boxes[:, :2] < high) & (boxes[:, 2:] > low)).all(1).sum()
        whole = low.min() >= 0 and (high <= image.shape[1::-1]).all()
        _, sides, degrees = cv2.minAreaRect(outline.astype(np.float32))
        if whole and near == 1 and min(sides) > 1 and not sample['gt_ignore_flags'][i]:
            yield Donor(
                image[low[1] : high[1], low[0] : high[0]],
                outline - low,
                max(sides),
                np.radians(degrees + 90 * (sides[1] > sides[0])),
                label_margin(boxes[i], outline),
                sample['gt_bboxes_labels'][i],
            )


def _direction(angle: float) -> np.ndarray:
    return np.array([np.cos(angle), np.sin(angle)])


class _Scene:
    """An image, with the ships that have been added to it."""

    def __init__(self, image: np.ndarray, boxes: np.ndarray) -> None:
        self.image, self.taken = image.copy(), np.zeros(image.shape[:2], bool)
        self.boxes: list[np.ndarray] = []
        self.labels: list[int] = []
        for x1, y1, x2, y2 in boxes.astype(int):
            self.taken[y1 : y2 + 1, x1 : x2 + 1] = True
        cells = [max(side // CELL, 1) for side in image.shape[1::-1]]
        self.coarse = cv2.resize(image[..., 0], cells, interpolation=cv2.INTER_AREA)
        # Land is brighter than the darkest water near it, and so is the padding of a mosaic.
        self.water_level = np.minimum(1.3 * cv2.erode(self.coarse, np.ones((15, 15))) + 12, 70)
        # Roads and shadows are as dark, but narrower.
        dark = (self.coarse <= self.water_level).view(np.uint8)
        self.water = cv2.dilate(cv2.erode(dark, np.ones((5, 5))), np.ones((7, 7)))

    def add(self, donor: Donor, centre: np.ndarray, length: float, heading: float) -> bool:
        """Paste a ship, if it lies in free water there and stands out from it."""
        scale = min(length / donor.length, 2)
        cos, sin = scale * _direction(heading - donor.heading)
        linear = np.array([[cos, -sin], [sin, cos]])
        shift = centre - linear @ donor.outline.mean(0)
        outline = donor.outline @ linear.T + shift
        low, high = outline.min(0).astype(int) - RIM, outline.max(0).astype(int) + RIM + 1
        if low.min() < 0 or (high > self.taken.shape[::-1]).any():
            return False
        window, size = np.s_[low[1] : high[1], low[0] : high[0]], high - low
        hull = np.zeros(size[::-1], np.uint8)
        # Outlines measure from pixel edges, OpenCV from pixel centres.
        cv2.fillPoly(hull, [np.round(16 * (outline - low - 0.5)).astype(np.int32)], (1,), shift=4)
        inside, behind = hull.view(bool), self.image[window]
        column, row = np.minimum(centre.astype(int) // CELL, np.array(self.coarse.shape[::-1]) - 1)
        sea = cv2.mean(behind, hull)[0]
        afloat = self.water[row, column] and sea <= self.water_level[row, column]
        if not afloat or self.taken[window][inside].any():
            return False

        pixels = donor.pixels
        if scale < 0.7:  # Or most of its scatterers would fall between the samples.
            pixels = cv2.GaussianBlur(pixels, (0, 0), 0.3 / scale)
        ship = warp(pixels, linear, shift - low, size, 0)
        if cv2.mean(ship, hull)[0] < 2 * sea + 20:
            return False
        fade = cv2.blur(cv2.dilate(hull, np.ones((3, 3))).astype(np.float32), (3, 3))
        np.maximum(behind, (ship * fade[..., None]).astype(np.uint8), out=behind)
        self.taken[window] |= inside
        box = np.r_[outline.min(0), outline.max(0)] + donor.margin * scale * np.r_[-1, -1, 1, 1]
        self.boxes.append(box.clip(0, np.tile(self.taken.shape[::-1], 2)))
        self.labels.append(donor.label)
        return True

    def moor(self, donor: Donor, length: float) -> None:
        """Lay a ship along a shore, as close to it as there is water."""
        land = ((self.coarse > self.water_level + 15) | (self.water == 0)).astype(np.float32)
        # A mosaic's padding is flat, and a ship is no shore.
        land *= cv2.morphologyEx(self.coarse, cv2.MORPH_GRADIENT, np.ones((1, 2))) > 0
        land *= ~self.taken[CELL // 2 :: CELL, CELL // 2 :: CELL][: len(land), : land.shape[1]]
        share = cv2.GaussianBlur(land, (0, 0), 2)
        shore = np.argwhere((abs(share - 0.5) < 0.1) & self.water)
        if not len(shore):
            return
        row, column = shore[np.random.randint(len(shore))]
        slope = [cv2.Sobel(share, -1, *axis)[row, column] for axis in ((1, 0), (0, 1))]
        inland = np.arctan2(slope[1], slope[0])
        for gap in range(0, 24, 3):
            centre = CELL * (np.array([column, row]) + 0.5) - gap * _direction(inland)
            if self.add(donor, centre, length, inland + np.pi / 2):
                return

    def anchor(self, donors: list[Donor], count: int, length: float) -> None:
        """Pack up to ``count`` ships around a point, swung one way as a current would."""
        centre, heading = np.random.rand(2) * self.taken.shape[::-1], np.random.uniform(0, np.pi)
        reach = length * count**0.5 * np.random.uniform(0.2, 0.6)
        for _ in range(count):
            self.add(
                donors[np.random.randint(len(donors))],
                centre + np.random.uniform(-reach, reach, 2),
                length * np.random.uniform(0.75, 1.3),
                heading + np.random.normal(0, 0.15) + np.pi * np.random.randint(2),
            )


@TRANSFORMS.register_module()
class PasteShips(BaseTransform):
    """Copy ships of other SAR images into the dark water of this one. It follows ``ShipMosaic``.

    Ships are cut along ``gt_outlines``, so data without polygons is left as it is. Extends
    ``gt_bboxes``, ``gt_bboxes_labels`` and ``gt_ignore_flags``; samples with masks are refused.

    Args:
        prob: Chance that an image gets ships.
        moored: The most ships to lay along its shores.
        moored_length: The range of their lengths, in pixels.
        crowd_prob: Chance that it gets an anchorage too.
        crowd: The most ships of that anchorage.
        crowd_length: The range of their typical length.
    """

    def __init__(
        self,
        prob: float = 0.5,
        moored: int = 3,
        moored_length: tuple[float, float] = (16, 120),
        crowd_prob: float = 0.4,
        crowd: int = 60,
        crowd_length: tuple[float, float] = (10, 36),
    ) -> None:
        self.prob, self.moored, self.moored_length = prob, moored, moored_length
        self.crowd_prob, self.crowd, self.crowd_length = crowd_prob, crowd, crowd_length

    def get_indexes(self, dataset: Sized) -> list[int]:
        """The images that give ships."""
        return np.random.randint(len(dataset), size=3 * (np.random.rand() < self.prob)).tolist()

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if 'gt_masks' in results:
            raise ValueError('PasteShips adds boxes and no masks; use RandomOcclusion for masks')
        donors = [donor for sample in results.get('mix_results', ()) for donor in _donors(sample)]
        if not donors:
            return results
        scene = _Scene(results['img'], results['gt_bboxes'])
        for index in np.random.randint(len(donors), size=self.moored):
            scene.moor(donors[index], np.exp(np.random.uniform(*np.log(self.moored_length))))
        if np.random.rand() < self.crowd_prob:
            length = np.exp(np.random.uniform(*np.log(self.crowd_length)))
            scene.anchor(donors, np.random.randint(self.crowd) + 1, length)
        added = dict(
            gt_bboxes=np.reshape(scene.boxes, (-1, 4)),
            gt_bboxes_labels=scene.labels,
            gt_ignore_flags=[False] * len(scene.labels),
        )
        joined = {
            key: np.concatenate([results[key], np.asarray(more, results[key].dtype)])
            for key, more in added.items()
        }
        return {**results, **joined, 'img': scene.image}
