"""A hull's pixels, and its length, width and axis."""

import cv2
import numpy as np

from mmship.structures import Crop

RIM = 2  # Pixels around a box that show the water, even where a ship fills the box.
_EDGE_SHARE = 0.3  # A hull ends where the brightness has this share of its rise above the water.


def bright_pixels(amplitude: np.ndarray, water: float, x: int, y: int) -> Crop:
    """The hull within the (h, w) amplitudes of a box whose top left is at (x, y)."""
    # The hull's level is a median, so that neither a glint nor its sidelobes set the threshold.
    rise = np.sort(amplitude, None) - water
    level = rise[len(rise) * 9 // 10]
    for _ in range(3):
        level = rise[(np.searchsorted(rise, _EDGE_SHARE * level) + len(rise) - 1) // 2]
    bright = (amplitude - water > _EDGE_SHARE * level).view(np.uint8)
    # Speckle breaks a hull up, so pieces that nearly touch count as one.
    _, pieces = cv2.connectedComponents(cv2.dilate(bright, np.ones((2, 2), np.uint8)))
    largest = np.bincount(pieces.ravel().astype(int), bright.ravel()).argmax()
    return Crop.tight(bright * (pieces == largest), x, y)


def measure(hull: Crop, steps: np.ndarray) -> tuple[float, float, float]:
    """Length, width amidships, and axis in degrees clockwise from north, from 0 to below 180.

    Args:
        hull: The ship's pixels. If there are none, the figures are NaN.
        steps: (2, 2), how far east and north one pixel to the right is, then one pixel down.
    """
    points = np.argwhere(hull.pixels)[:, ::-1] @ steps
    if not len(points):
        return np.nan, np.nan, np.nan
    points -= points.mean(0)
    # A pixel is an area, which gives even a single one a size.
    spread = points.T @ points / len(points) + steps.T @ steps / 12
    axis = np.linalg.eigh(spread)[1][:, 1]
    along = points @ axis
    # An end lies beyond the last pixel's centre by less, the more centres a slanted end offers.
    pitch = np.abs(steps @ axis)
    length = np.ptp(along) + pitch.max() - pitch.min() / 2
    middle = np.abs(along - (along.min() + along.max()) / 2)
    amidships = np.clip((length / 4 - middle) / pitch.max() + 0.5, 0, 1).sum()
    # The middle may be missing from a ship in two pieces.
    area = max(2 * amidships, len(points)) * abs(np.linalg.det(steps))
    return (
        float(length),
        float(min(area / length, length)),
        float(np.degrees(np.arctan2(*axis)) % 180),
    )
