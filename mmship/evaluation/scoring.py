"""COCO AP, precision, recall and F1, from one matching that every subset of images shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools import mask as rle

from mmship.evaluation.instances import Detections, Ships, Truth
from mmship.evaluation.matching import match, overlaps

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
RECALL_POINTS = np.linspace(0, 1, 101)
# Areas in square pixels; as in COCO, both ends belong to the range.
SIZES = {'all': (0, 1e10), 's': (0, 32**2), 'm': (32**2, 96**2), 'l': (96**2, 1e10)}
# Hidden shares; only the upper end belongs to the range.
OCCLUSION_LEVELS = {'none': (-1, 0), 'light': (0, 0.25), 'moderate': (0.25, 0.5), 'heavy': (0.5, 1)}
VIEWS = [*SIZES, *OCCLUSION_LEVELS]


@dataclass(frozen=True)
class _Outcome:
    """How D detections fared against G ships, in each of V views and at T IoU thresholds."""

    scores: np.ndarray  # (D,), falling within an image
    classes: np.ndarray  # (D,)
    hit: np.ndarray  # (V, T, D) bool
    false_alarm: np.ndarray  # (V, T, D) bool; an ignored detection is neither
    ship_classes: np.ndarray  # (G,)
    counted: np.ndarray  # (V, G) bool


def score(
    truth: Truth, detections: dict[Any, Detections], kind: str, max_dets: int, score_thr: float
) -> dict[str, float]:
    """Score the images that ``detections`` has as keys, as a whole and by subset.

    ``kind`` is 'bbox' or 'segm'. A figure that rests on no ship is left out.
    """
    image_ids = sorted(detections)
    outcomes = [_judge(detections[i], truth.ships[i], kind, max_dets) for i in image_ids]
    subsets = {'': outcomes}
    for field, prefix in ('scene', ''), ('weather', 'weather/'):
        values = [truth.images[i].get(field) for i in image_ids]
        for name in sorted({value for value in values if value}):
            pairs = zip(outcomes, values, strict=True)
            subsets[f'{prefix}{name}/'] = [outcome for outcome, value in pairs if value == name]

    scores = {}
    for prefix, subset in subsets.items():
        for key, value in _figures(subset, score_thr).items():
            scores[f'{prefix}{kind}_{key}'] = value
    for level in OCCLUSION_LEVELS:
        view = VIEWS.index(level)
        if subset := [outcome for outcome in outcomes if outcome.counted[view].any()]:
            for key, value in _ap_figures(_pool(subset), view).items():
                scores[f'occlusion/{level}/{kind}_{key}'] = value
    return scores


def _most_confident(detections: Detections, max_dets: int) -> Detections:
    """Sort by falling score and keep ``max_dets`` of each class."""
    order = np.argsort(-detections.scores, kind='stable')
    categories = detections.categories[order]
    keep = np.ones(len(order), bool)
    for category in set(categories):
        keep[np.flatnonzero(categories == category)[max_dets:]] = False
    return detections[order[keep]]


def _in_sizes(areas: np.ndarray) -> list[np.ndarray]:
    return [(areas >= low) & (areas <= high) for low, high in SIZES.values()]


def _judge(detections: Detections, ships: Ships, kind: str, max_dets: int) -> _Outcome:
    detections = _most_confident(detections, max_dets)
    hidden = ships.occlusion
    levels = [(hidden > low) & (hidden <= high) for low, high in OCCLUSION_LEVELS.values()]
    counted = np.array(_in_sizes(ships.areas) + levels) & ~ships.crowd
    matches = match(overlaps(detections, ships, kind), counted, ships.crowd, IOU_THRESHOLDS)

    if kind == 'bbox':
        areas = detections.boxes[:, 2] * detections.boxes[:, 3]
    else:
        areas = np.array([rle.area(mask) for mask in detections.masks], float)
    # A false alarm has a size but no occlusion, so it counts against every occlusion level.
    sizes = _in_sizes(areas)
    in_view = np.array(sizes + [sizes[0]] * len(levels))
    # The column added last answers for the -1 of no match.
    rows = np.pad(counted, ((0, 0), (0, 1)))
    return _Outcome(
        scores=detections.scores,
        classes=detections.categories,
        hit=np.array([row[taken] for row, taken in zip(rows, matches, strict=True)]),
        false_alarm=(matches < 0) & in_view[:, None],
        ship_classes=ships.categories,
        counted=counted,
    )


def _pool(outcomes: Sequence[_Outcome]) -> _Outcome:
    columns = zip(*(vars(outcome).values() for outcome in outcomes), strict=True)
    return _Outcome(*(np.concatenate(column, axis=-1) for column in columns))


def _figures(outcomes: Sequence[_Outcome], score_thr: float) -> dict[str, float]:
    if not any(outcome.counted[0].any() for outcome in outcomes):
        return {}
    pooled = _pool(outcomes)
    figures = _ap_figures(pooled, 0)
    for view, size in enumerate(SIZES):
        if size != 'all' and pooled.counted[view].any():
            figures[f'mAP_{size}'] = _ap_figures(pooled, view)['mAP']
    confident = pooled.scores >= score_thr
    hits = int(pooled.hit[0, 0, confident].sum())
    reported = hits + int(pooled.false_alarm[0, 0, confident].sum())
    ships = int(pooled.counted[0].sum())
    return figures | dict(
        precision=hits / max(reported, 1), recall=hits / ships, f1=2 * hits / (reported + ships)
    )


def _ap_figures(pooled: _Outcome, view: int) -> dict[str, float]:
    """Average over the classes that have a ship in the view; there must be one."""
    ship_classes = pooled.ship_classes[pooled.counted[view]]
    table = []
    for category, ships in zip(*np.unique(ship_classes, return_counts=True), strict=True):
        order = np.flatnonzero(pooled.classes == category)
        order = order[np.argsort(-pooled.scores[order], kind='stable')]
        rows = zip(pooled.hit[view], pooled.false_alarm[view], strict=True)
        table.append([_average_precision(hit[order], false[order], ships) for hit, false in rows])
    ap = np.mean(table, axis=0)
    return dict(mAP=float(ap.mean()), mAP_50=float(ap[0]), mAP_75=float(ap[5]))


def _average_precision(hit: np.ndarray, false_alarm: np.ndarray, ships: int) -> float:
    """COCO's 101-point AP of ranked detections. Precision peaks at hits, so only they are read."""
    false_alarms = np.searchsorted(np.flatnonzero(false_alarm), np.flatnonzero(hit))
    hits = np.arange(1, len(false_alarms) + 1)
    precision = np.append(hits / (hits + false_alarms), 0)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return envelope[np.searchsorted(hits / ships, RECALL_POINTS)].mean()
