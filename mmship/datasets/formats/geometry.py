"""Checks on coordinates and run-length masks, made before pycocotools' C code sees them."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from mmship.datasets.records import Record, Rle


def numbers(values: Iterable[Any]) -> list[float]:
    """Return finite floats, or raise ValueError."""
    result = [float(value) for value in values]
    if not math.isfinite(sum(result)):
        raise ValueError('a coordinate is not a finite number')
    return result


def check_inside(record: Record, points: list[float]) -> None:
    """Raise ValueError if ``[x1, y1, x2, y2, ...]`` leaves the image by more than a slip.

    That is 5% of the image's side, or two pixels.
    """
    for axis, values, side in ('x', points[0::2], record.width), ('y', points[1::2], record.height):
        slack = max(2, 0.05 * side)
        if min(values) < -slack or max(values) > side + slack:
            raise ValueError(
                f'{axis} from {min(values):g} to {max(values):g} lies outside {record.name}, '
                f'which is {record.width}x{record.height}'
            )


def polygon(record: Record, values: Iterable[Any]) -> list[float]:
    """Return a checked outline, ``[x1, y1, ...]``; empty if it has under three points."""
    points = numbers(values)
    if len(points) % 2:
        raise ValueError('a polygon has an odd number of coordinates')
    if len(points) < 6:
        return []
    check_inside(record, points)
    return points


def _runs(text: str) -> np.ndarray:
    """Unpack COCO's string: five bits a character, each run after the third as a difference."""
    codes = np.frombuffer(text.encode('ascii'), np.uint8).astype(np.int64) - 48
    if not len(codes) or codes.min() < 0 or codes.max() > 63 or codes[-1] & 32:
        raise ValueError('a run-length mask is damaged')
    ends = np.flatnonzero(codes & 32 == 0)
    lengths = np.diff(ends, prepend=-1)
    starts = ends - lengths + 1
    shifts = 5 * (np.arange(len(codes)) - np.repeat(starts, lengths))
    runs = np.add.reduceat((codes & 31) << shifts, starts) - ((codes[ends] >> 4) << 5 * lengths)
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs


def run_lengths(record: Record, rle: dict[str, Any]) -> Rle:
    """Return either of COCO's run-length forms, checked and compressed."""
    height, width = (int(side) for side in numbers(rle['size']))
    if (width, height) != (record.width, record.height):
        raise ValueError(
            f'a mask is {width}x{height}, but {record.name} is {record.width}x{record.height}'
        )
    counts = rle['counts']
    runs = _runs(counts) if isinstance(counts, str) else np.array(counts, np.int64)
    if runs.sum() != height * width or runs.min() < 0 or runs.max() > height * width:
        raise ValueError('a run-length mask does not add up to the size of its image')
    return coco_mask.frPyObjects({'size': [height, width], 'counts': runs.tolist()}, height, width)
