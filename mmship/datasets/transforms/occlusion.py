"""Simulated occlusion as a pipeline transform."""

from collections import deque
from typing import Any

import numpy as np
from mmdet.structures.bbox import BaseBoxes
from mmdet.structures.mask import BitmapMasks, PolygonMasks

from mmship.datasets.synthesis import occlusion
from mmship.datasets.synthesis.donors import POOL_SIZE, Donor, cut_donors
from mmship.datasets.synthesis.silhouette import Silhouette
from mmship.datasets.transforms.weather import PhotoTransform
from mmship.errors import UserError
from mmship.registry import TRANSFORMS


@TRANSFORMS.register_module()
class RandomOcclusion(PhotoTransform):
    """Paste ships from photos that passed through earlier, so that ships hide one another.

    Like MMDetection's ``CachedMixUp`` it remembers what it has seen, so it needs no data set
    wrapper and never reaches another split. No instance is dropped or reordered; pasted ships are
    appended. A photo that is unsuitable, or has ignored regions, passes unchanged.

    Required keys: ``img`` (BGR, 0 to 255), ``gt_masks`` (bitmaps or polygons),
    ``gt_bboxes_labels``; ``img_path``, if present, keeps a ship out of its own photo.
    Modified keys: ``img``, ``gt_masks``, ``gt_bboxes_labels`` and, if present, ``gt_bboxes``,
    ``gt_ignore_flags`` and ``gt_instances_ids``.
    Added keys: ``gt_occlusion``, (n,) ``float32``: the share of each ship that this step hid.

    Args:
        prob: The chance that a suitable photo is changed.
        ships: The mean number of ships in a changed photo.
        small: The share of them under 32 x 32 pixels.
        cover: The range of the share of a ship that one pasted ship hides.
        pool_size: How many cut-out ships each loader process remembers.
    """

    def __init__(
        self,
        prob: float = 0.5,
        ships: float = occlusion.PAPER_SHIPS,
        small: float = occlusion.PAPER_SMALL,
        cover: tuple[float, float] = occlusion.COVER,
        pool_size: int = POOL_SIZE,
    ) -> None:
        super().__init__(prob)
        if not 0 < cover[0] <= cover[1] <= occlusion.MAX_HIDDEN:
            raise UserError(
                f'RandomOcclusion: cover must be a range above 0 and up to {occlusion.MAX_HIDDEN}, '
                f'not {cover}'
            )
        if not (ships >= 2 and 0 <= small <= 1 and pool_size >= 1):
            raise UserError(
                'RandomOcclusion needs ships >= 2, small from 0 to 1 and pool_size >= 1, not '
                f'{ships}, {small} and {pool_size}'
            )
        self.ships, self.small, self.cover = ships, small, cover
        self.pool: deque[Donor] = deque(maxlen=pool_size)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        masks, labels = results.get('gt_masks'), results.get('gt_bboxes_labels')
        if masks is None or labels is None or len(masks) != len(labels):
            raise UserError(
                'RandomOcclusion needs a mask and a label for every ship: put it after '
                'LoadAnnotations(with_mask=True), on data with outlines'
            )
        rng = self.generator()
        results['gt_occlusion'] = np.zeros(len(masks), np.float32)
        if np.any(results.get('gt_ignore_flags', False)):
            return results
        image, source = self.photo(results), results.get('img_path') or object()
        if (masks.height, masks.width) != image.shape[:2]:
            raise UserError(
                'RandomOcclusion needs masks of the size of the image: put it straight after '
                'LoadAnnotations'
            )
        ships = [Silhouette.crop(mask) for mask in masks.to_ndarray()]
        donors = [donor for donor in self.pool if donor.source != source]
        if len(donors) == len(self.pool):
            self.pool.extend(cut_donors(image, ships, labels.tolist(), source))
        if rng.random() < self.prob:
            counts = occlusion.draw_counts(len(ships), rng, self.ships, self.small)
            scene = occlusion.occlude(image, ships, donors, rng, *counts, cover=self.cover)
            if scene is not None:
                _store(scene, results)
        return results

    def __repr__(self) -> str:
        return (
            f'{type(self).__name__}(prob={self.prob}, ships={self.ships}, small={self.small}, '
            f'cover={self.cover}, pool_size={self.pool.maxlen})'
        )


def _store(scene: occlusion.Occluded, results: dict[str, Any]) -> None:
    """Write a scene into the pipeline's keys, in the types they came in."""
    old, added = results['gt_masks'], len(scene.donors)
    changed = np.append(scene.hidden[: len(old)] > 0, np.ones(added, bool))
    results['img'] = scene.image.astype(results['img'].dtype, copy=False)
    results['gt_occlusion'] = scene.hidden.astype(np.float32)
    if isinstance(old, PolygonMasks):
        outlines = [
            Silhouette.crop(mask).polygons() if changed[index] else old.masks[index]
            for index, mask in enumerate(scene.masks)
        ]
        results['gt_masks'] = PolygonMasks(outlines, old.height, old.width)
    else:
        results['gt_masks'] = BitmapMasks(scene.masks, old.height, old.width)
    if (before := results.get('gt_bboxes')) is not None:
        boxed, boxes = isinstance(before, BaseBoxes), scene.boxes.copy()
        kept = np.flatnonzero(~changed)
        boxes[kept] = (before.numpy() if boxed else before)[kept]
        results['gt_bboxes'] = type(before)(boxes) if boxed else boxes
    tails = {
        'gt_bboxes_labels': [donor.label for donor in scene.donors],
        'gt_ignore_flags': [False] * added,
        'gt_instances_ids': np.max(results.get('gt_instances_ids', 0)) + 1 + np.arange(added),
    }
    for key, tail in tails.items():
        if key in results:
            results[key] = np.append(results[key], np.asarray(tail, results[key].dtype))
