"""Mosaic, scale jitter, flips and turns in a single resampling of each source image."""

from collections.abc import Sized
from typing import Any

import cv2
import numpy as np
import shapely
from mmcv.transforms import BaseTransform

from mmship.registry import TRANSFORMS
from mmship.structures import EMPTY, Crop, CroppedMasks

PAD_VALUE = 114
_NO_MASKS = CroppedMasks([], 0, 0)


def _moved(boxes: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """The (N, 4) boxes around boxes that are moved by a 2 x 2 matrix."""
    corners = boxes.reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]] @ linear.T
    return np.concatenate([corners.min(1), corners.max(1)], 1)


def label_margin(box: np.ndarray, outline: np.ndarray) -> float:
    """How loose a label's box is around its outline, in pixels a side."""
    return (box[2:] - box[:2] - np.ptp(outline, axis=0)).mean() / 2


def _outlined_box(
    box: np.ndarray, outline: np.ndarray, linear: np.ndarray, shift: np.ndarray, part: np.ndarray
) -> tuple[np.ndarray, float]:
    """The box around what a turned ship leaves within ``part``, and the share that it leaves.

    The box stays as loose around the outline as its label was.
    """
    margin = label_margin(box, outline) * np.hypot(*linear[0])
    hull = shapely.convex_hull(shapely.multipoints(outline @ linear.T + shift))
    inside = shapely.clip_by_rect(hull, *part)
    if not inside.area:
        return np.zeros(4), 0.0
    loose = inside.bounds + margin * np.array([-1, -1, 1, 1])
    return loose.clip(np.tile(part[:2], 2), np.tile(part[2:], 2)), inside.area / hull.area


def warp(
    pixels: np.ndarray, linear: np.ndarray, shift: np.ndarray, size: np.ndarray, fill: int
) -> np.ndarray:
    """Move pixels as ``linear`` and ``shift`` move their boxes, into a (width, height) image."""
    # Boxes measure from pixel edges, OpenCV from pixel centres.
    matrix = np.column_stack([linear, shift + linear.sum(1) / 2 - 0.5])
    return cv2.warpAffine(pixels, matrix, size.tolist(), borderValue=(fill,) * 3)


def _warp_mask(crop: Crop, linear: np.ndarray, shift: np.ndarray, part: np.ndarray) -> Crop:
    """What falls within the box ``part`` of a mask that is moved as its image is."""
    moved = _moved(np.array(crop.box), linear).reshape(2, 2) + shift
    corner = np.maximum(np.floor(moved[0]), part[:2]).astype(int)
    size = np.minimum(np.ceil(moved[1]), part[2:]).astype(int) - corner
    if size.min() < 1 or not crop.pixels.size:
        return EMPTY
    soft = warp(crop.pixels * 255, linear, shift + linear @ crop[:2] - corner, size, 0)
    return Crop.tight((soft > 127).view(np.uint8), *corner.tolist())


@TRANSFORMS.register_module()
class ShipMosaic(BaseTransform):
    """Fill a square with four images that meet at a random point, each scaled and flipped.

    Only the pixels that end up in the square are computed. Once ``closed`` is set, as
    ``CloseMosaicHook`` does, one image fills it. Use it in ``mmship.AugmentedDataset`` or
    MMDetection's ``MultiImageMixDataset``.

    Reads ``img``, ``gt_bboxes``, ``gt_bboxes_labels``, ``gt_ignore_flags``, ``mix_results`` and,
    if present, ``gt_outlines`` and ``gt_masks`` of any kind. Returns a new sample of these but
    ``mix_results`` and the outlines, with ``img_shape``, ``img_id`` and ``img_path``. Boxes are
    (N, 4) float32, and N may be 0. Masks are ``CroppedMasks``, and the box of a ship that is cut
    follows what is left of its mask or outline.

    Args:
        img_size: The longer side of an image at scale 1, as in testing.
        crop: The side of the square, as a share of ``img_size``. Below 1, a step sees ships at
            their test size for less work.
        scale_range: Each image's scale is uniform in this range.
        flip_prob: Chance of a horizontal flip, and of a vertical one.
        transpose_prob: Chance of swapping the axes, which with the flips gives quarter turns.
            Overhead images have no up; photos do.
        focus_prob: Chance that an image too large for its part is cut around one of its ships.
        gain: Brightness is multiplied by a factor within this distance of 1.
        min_visible: A ship is dropped when a smaller share of its mask, or else its box, is left.
        rotate_prob: Chance of a turn by any angle, for an image that has ``gt_outlines``.
        mosaic_prob: Chance of four images rather than one, which leaves room for a large ship.
        closed_crop: Takes the place of ``crop`` once closed, to end on images as large as a test's.
    """

    def __init__(
        self,
        img_size: int = 640,
        crop: float = 1.0,
        scale_range: tuple[float, float] = (0.5, 1.5),
        flip_prob: tuple[float, float] = (0.5, 0.5),
        transpose_prob: float = 0.0,
        focus_prob: float = 0.0,
        gain: float = 0.0,
        min_visible: float = 0.2,
        rotate_prob: float = 0.0,
        mosaic_prob: float = 1.0,
        closed_crop: float | None = None,
    ) -> None:
        self.img_size, self.crop, self.closed_crop = img_size, crop, closed_crop or crop
        self.scale_range, self.flip_prob = scale_range, flip_prob
        self.transpose_prob, self.focus_prob = transpose_prob, focus_prob
        self.gain, self.min_visible = gain, min_visible
        self.rotate_prob, self.mosaic_prob = rotate_prob, mosaic_prob
        self.closed = False

    @property
    def side(self) -> int:
        """Of the square, in pixels."""
        crop = self.closed_crop if self.closed else self.crop
        return 32 * max(round(self.img_size * crop / 32), 2)

    def get_indexes(self, dataset: Sized) -> list[int]:
        """The other images of this mosaic."""
        alone = self.closed or (self.mosaic_prob < 1 and np.random.rand() >= self.mosaic_prob)
        return np.random.randint(len(dataset), size=0 if alone else 3).tolist()

    def _random_linear(self, shape: np.ndarray) -> np.ndarray:
        scale = np.random.uniform(*self.scale_range) * self.img_size / shape.max()
        linear = np.diag(np.where(np.random.rand(2) < self.flip_prob, -scale, scale))
        return linear[::-1] if np.random.rand() < self.transpose_prob else linear

    def _random_shift(self, extent: np.ndarray, boxes: np.ndarray, size: np.ndarray) -> np.ndarray:
        """A shift that keeps a small image inside its part, and a large one covering it."""
        low, high = np.sort([-extent[:2], size - extent[2:]], 0)
        if len(boxes) and np.random.rand() < self.focus_prob:
            box = boxes[np.random.randint(len(boxes))]
            low, high = np.sort([-box[:2], size - box[2:]], 0).clip(low, high)
        return low + (high - low) * np.random.rand(2)

    def _paint(self, square: np.ndarray, part: np.ndarray, sample: dict) -> dict[str, Any]:
        """Warp a sample into the box ``part`` of the square, and return its ships there."""
        shape, size = np.array(sample['img'].shape[1::-1]), part[2:] - part[:2]
        linear = self._random_linear(shape)
        extent = _moved(np.r_[0, 0, shape], linear)[0]
        outlines = sample.get('gt_outlines')
        if outlines is not None and np.random.rand() < self.rotate_prob:
            turn = cv2.getRotationMatrix2D((0, 0), np.random.uniform(-45, 45), 1)[:, :2]
            centre = linear @ shape / 2
            # The corners of the turned image's own box are empty, so keep to the unturned one.
            linear, extent = turn @ linear, extent + np.tile(turn @ centre - centre, 2)
        labelled = np.asarray(getattr(sample['gt_bboxes'], 'tensor', sample['gt_bboxes']))
        boxes = _moved(labelled, linear)
        shift = self._random_shift(extent, boxes, size)

        image = warp(sample['img'], linear, shift, size, PAD_VALUE)
        gain = np.random.uniform(1 - self.gain, 1 + self.gain)
        image = cv2.convertScaleAbs(image, alpha=gain) if self.gain else image
        square[part[1] : part[3], part[0] : part[2]] = image

        shift = shift + part[:2]
        boxes += np.tile(shift, 2)
        visible = boxes.clip(np.tile(part[:2], 2), np.tile(part[2:], 2))
        whole, left = ((b[:, 2:] - b[:, :2]).prod(1) for b in (boxes, visible))
        for i, outline in enumerate(outlines or ()):
            if left[i] > 0 and (linear.all() or left[i] < whole[i]):
                visible[i], left[i] = _outlined_box(labelled[i], outline, linear, shift, part)
                whole[i] = 1
        crops = []
        for i, crop in enumerate(CroppedMasks.from_masks(sample.get('gt_masks', _NO_MASKS))):
            crops.append(_warp_mask(crop, linear, shift, part))
            if left[i] < whole[i]:
                visible[i] = crops[i].box
            whole[i] = np.count_nonzero(crop.pixels) * abs(np.linalg.det(linear))
            left[i] = np.count_nonzero(crops[i].pixels)
        wide = (visible[:, 2:] - visible[:, :2]).min(1) > 1
        kept = np.flatnonzero(wide & (left > self.min_visible * whole))
        return dict(
            gt_bboxes=visible[kept].astype(np.float32),
            gt_bboxes_labels=sample['gt_bboxes_labels'][kept],
            gt_ignore_flags=sample['gt_ignore_flags'][kept],
            crops=[crops[i] for i in kept] if crops else [],
        )

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        side, samples = self.side, [results, *results.get('mix_results', ())]
        parts = [(0, 0, side, side)]
        if len(samples) > 1:
            x, y = np.random.randint(side // 4, 3 * side // 4 + 1, 2)
            parts = [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)]

        square = np.empty((side, side, 3), np.uint8)
        ships = [self._paint(square, *pair) for pair in zip(np.array(parts), samples, strict=True)]
        mosaic: dict[str, Any] = {k: results[k] for k in ('img_id', 'img_path') if k in results}
        for key in ('gt_bboxes', 'gt_bboxes_labels', 'gt_ignore_flags'):
            mosaic[key] = np.concatenate([own[key] for own in ships])
        if 'gt_masks' in results:
            crops = (crop for own in ships for crop in own['crops'])
            mosaic['gt_masks'] = CroppedMasks(crops, side, side)
        return dict(mosaic, img=square, img_shape=(side, side))
