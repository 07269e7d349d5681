"""Draw a cut-out ship into a photo: in its light, with a soft edge and a reflection."""

import cv2
import numpy as np

from mmship.datasets.synthesis.donors import Donor, Light
from mmship.datasets.synthesis.silhouette import Silhouette

_MARGIN = 2  # Pixels around the mask that the soft edge reaches.


def draw_ship(
    image: np.ndarray,
    donor: Donor,
    place: Silhouette,
    light: Light,
    haze: float,
    rng: np.random.Generator,
) -> None:
    """Draw a ship and its reflection over an image, in place.

    Args:
        image: (H, W, 3) BGR ``uint8``.
        donor: The ship.
        place: Its mask at the size and position to draw it. It may cross the frame.
        light: The light on the ships that are really in the photo.
        haze: How far its colours move towards the sky's, 0 to 1.
        rng: Draws the ripples.
    """
    height, width = place.mask.shape
    layer = donor.pixels
    while layer.shape[1] >= 2 * width and layer.shape[0] >= 2 * height:
        even = layer[: layer.shape[0] // 2 * 2, : layer.shape[1] // 2 * 2]
        layer = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    layer = cv2.transform(cv2.resize(layer, (width, height)), _relight(donor.light, light, haze))
    _blend(image, _reflection(layer, place, rng), place.left, place.top + height // 2)
    layer = cv2.copyMakeBorder(layer, _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_CONSTANT)
    # Shrinking makes a ship crisper than the lens left its new neighbours.
    layer = cv2.GaussianBlur(layer, (3, 3), 0.6)
    _blend(image, layer, place.left - _MARGIN, place.top - _MARGIN)


def _relight(source: Light, target: Light, haze: float) -> np.ndarray:
    """Return the (4, 4) matrix that moves premultiplied BGRA from one light to another."""
    ratio = (target.sky + 20) / (source.sky + 20)
    exposure = ratio.mean()
    # Part of the sky's colour and brightness is the sky's own and not that of the light.
    gain = np.clip(exposure**0.6, 0.5, 1.1) * np.clip((ratio / exposure) ** 0.45, 0.85, 1.15)
    # An all-white ship has no dark tone to show the haze, so trust the measure only so far.
    black = 0.85 * np.minimum(target.black, 0.55 * target.sky) + 0.15 * gain * source.black
    white = np.maximum(230 * gain, black + 40)
    slope = np.minimum((white - black) / np.maximum(230 - source.black, 1), 1.15)
    # Nothing pasted is much brighter than the brightest thing that the camera saw.
    headroom = 1.08 * max(target.white.mean(), target.sky.mean()) - black.mean()
    slope *= min(headroom / max((slope * (source.white - source.black)).mean(), 1), 1)
    offset = black - slope * source.black
    matrix = np.eye(4)
    matrix[:3, :3] = (1 - haze) * slope[:, None] * (0.88 * np.eye(3) + 0.12 / 3)
    matrix[:3, 3] = ((1 - haze) * offset + haze * target.sky) / 255
    return matrix


def _reflection(layer: np.ndarray, place: Silhouette, rng: np.random.Generator) -> np.ndarray:
    """Return the ship mirrored in rippled water, as a layer that starts halfway down the ship."""
    height, width = place.mask.shape
    start = height // 2
    rows = np.arange(start, height + height * 2 // 3 + 2, dtype=np.float32)[:, None]
    # Under an overhanging bow the water is at the level of the rest of the waterline.
    keel = np.maximum(place.keel, np.median(place.keel) - 0.06 * height).astype(np.float32)
    depth = rows - keel
    ripples = cv2.resize(
        rng.standard_normal((len(rows) * 2 // 3 + 2, width // 14 + 2), np.float32),
        (width, len(rows)),
    )
    reach = np.float32(height * rng.uniform(0.12, 0.28) + 1)
    below = np.maximum(depth, 0) / reach
    x = np.arange(width, dtype=np.float32) + ripples * (1 + 2 * below)
    mirrored = cv2.remap(layer, x, keel - 2 - depth + ripples * below * 2, cv2.INTER_LINEAR)
    strength = cv2.exp(-below) * (0.7 + 0.14 * ripples) * (depth >= -1.5)
    strength *= np.minimum((rows[-1] - rows) / reach, 1)
    weight = cv2.convertScaleAbs(strength, alpha=255)
    dim = cv2.convertScaleAbs(weight, alpha=0.62)  # Water reflects only a part of the light.
    mirrored = cv2.multiply(mirrored, cv2.merge([dim, dim, dim, weight]), scale=1 / 255)
    return cv2.blur(mirrored, (3, 1))


def _blend(image: np.ndarray, layer: np.ndarray, left: int, top: int) -> None:
    """Lay premultiplied BGRA over the image, leaving out what falls outside it."""
    theirs, ours = Silhouette(layer[..., 3], left, top).common(Silhouette(image[..., 0]))
    layer = layer[theirs]
    if layer.size:
        through = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2BGR)
        behind = cv2.multiply(image[ours], through, scale=1 / 255)
        image[ours] = cv2.add(behind, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR))
