"""COCO's greedy matching of detections to ships, for many thresholds and views at once."""

import numpy as np
from pycocotools import mask as rle

from mmship.evaluation.instances import Detections, Ships


def overlaps(detections: Detections, ships: Ships, kind: str) -> np.ndarray:
    """Return the (D, G) IoU of boxes (``kind='bbox'``) or masks (``'segm'``).

    It is 0 between classes. Against a crowd region it is the share of the detection inside.
    """
    if not len(detections) or not len(ships):
        return np.zeros((len(detections), len(ships)))
    crowd = ships.crowd.astype(np.uint8)
    if kind == 'bbox':
        iou = rle.iou(detections.boxes, ships.boxes, crowd)
    else:
        iou = rle.iou(list(detections.masks), list(ships.masks), crowd)
    return iou * (detections.categories[:, None] == ships.categories)


def match(
    iou: np.ndarray, counted: np.ndarray, crowd: np.ndarray, thresholds: np.ndarray
) -> np.ndarray:
    """Give each detection, in turn, the free ship that it overlaps most.

    A view says which ships count. The others are ignored: a detection takes one of them only
    if no ship that counts will do.

    Args:
        iou: (D, G) overlaps, the most confident detection first. D and G may be 0.
        counted: (V, G) bool, a row a view.
        crowd: (G,) bool, the regions that any number of detections may take.
        thresholds: (T,) the least overlap of a match, above 0.

    Returns:
        (V, T, D) int32 index of the ship taken, or -1.
    """
    shape = len(counted), len(thresholds)
    matches = np.full((*shape, len(iou)), -1, np.int32)
    # What a ship is worth to a detection: 2 if it counts, 1 if it is ignored, 0 once taken.
    worth = np.repeat(counted[:, None] + np.int8(1), len(thresholds), axis=1)
    near = iou >= thresholds.min()
    for detection in np.flatnonzero(near.any(axis=1)):
        ships = np.flatnonzero(near[detection])
        # Best overlap first and, as in pycocotools, the later of two equal ships.
        ships = ships[np.argsort(iou[detection, ships], kind='stable')[::-1]]
        offers = worth[..., ships] * (iou[detection, ships] >= thresholds[:, None])
        view, threshold = np.nonzero(offers.any(axis=2))
        taken = ships[offers.argmax(axis=2)[view, threshold]]
        matches[view, threshold, detection] = taken
        worth[view, threshold, taken] *= crowd[taken]
    return matches
