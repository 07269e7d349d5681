"""Cut out the ships that will look right when pasted into another photo."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mmship.datasets.synthesis.silhouette import Silhouette

POOL_SIZE = 48
"""How many donors to choose among: enough to match any light, few enough to hold in memory."""

_MIN_WIDTH = 48
_MAX_SLOPE = 0.05
_MAX_ROUGHNESS = 0.012
_CLEARANCE = 3  # Pixels between a whole ship and the frame or another ship.
_SAME_COLOUR = 16  # Grey levels within which a pixel passes for the background.
_MAX_TRIMMED = 0.08  # Share of a mask that may turn out to be background.
_MAX_ENCLOSED = 0.002


@dataclass(frozen=True)
class Light:
    """The light on a ship, as three BGR colours of shape (3,).

    Attributes:
        sky: The bright part of what lies behind and above the ship, which lights it.
        black: The veil of haze over the ship: the most of the sky's colour that its darkest tones
            can hold (the dark channel prior). The rest of them is paint.
        white: The ship's brightest tones.
    """

    sky: np.ndarray
    black: np.ndarray
    white: np.ndarray

    @classmethod
    def measure(cls, image: np.ndarray, ship: Silhouette) -> 'Light':
        """Measure the light on a ship of at least one pixel."""
        step = max(round(np.sqrt(ship.area) / 30), 1)
        hull = image[ship.window][::step, ::step][ship.mask[::step, ::step]]
        if not len(hull):
            hull = image[ship.window][ship.mask]
        step = max(image.shape[1] // 32, 1)
        above = image[: ship.top + len(ship.mask) // 4 + 1 : step, ::step].reshape(-1, 3)
        sky = _mean_of_ranks(above, 0.45, 0.9)
        black = sky * min((_mean_of_ranks(hull, 0.0, 0.04) / (sky + 1)).min(), 1)
        return cls(sky, black, _mean_of_ranks(hull, 0.95, 1.0))

    def distance(self, other: 'Light') -> float:
        """Return how unlike two lights are, in grey levels."""
        return float(np.abs(self.sky - other.sky).mean() + np.abs(self.black - other.black).mean())


@dataclass(frozen=True, eq=False)
class Donor:
    """A ship cut out of its photo.

    Attributes:
        pixels: (h, w, 4) ``uint8``: BGR premultiplied by alpha, then alpha, which is 0 or 255.
        alpha: The fourth channel on its own, (h, w).
        area: Pixels of the ship.
        slope: Of its waterline.
        light: The light it was photographed in.
        label: Its class.
        source: Names its photo.
    """

    pixels: np.ndarray
    alpha: np.ndarray
    area: int
    slope: float
    light: Light
    label: int
    source: Hashable


def cut_donors(
    image: np.ndarray, ships: Sequence[Silhouette], labels: Sequence[int], source: Hashable = None
) -> list[Donor]:
    """Return those ships of a photo that are whole, level, upright and seen from the side.

    Args:
        image: (H, W, 3) BGR ``uint8``.
        ships: Every ship in it; none gives no donors.
        labels: The class of each.
        source: A name for the photo, kept with its donors.
    """
    if is_rotated(image):
        return []
    donors = []
    for ship, label in zip(ships, labels, strict=True):
        if not (_is_whole(ship, ships, image.shape) and _is_level(ship)):
            continue
        core = _core(image, ship)
        if core is None:
            continue
        alpha = core.mask * np.uint8(255)
        colour = cv2.cvtColor(image[ship.window][core.window], cv2.COLOR_BGR2BGRA)
        pixels = cv2.bitwise_and(colour, colour, mask=alpha)
        light = Light.measure(image, ship)
        donors.append(Donor(pixels, alpha, core.area, ship.waterline.slope, light, label, source))
    return donors


def is_rotated(image: np.ndarray) -> bool:
    """Tell a photo that was rotated and padded: most of its corners are the same near-black."""
    corners = image[[0, 0, -1, -1], [0, -1, 0, -1]].astype(int)
    grey = np.median(corners)
    return bool(grey < 40 and (np.abs(corners - grey).max(axis=1) <= 8).sum() >= 3)


def _is_whole(ship: Silhouette, ships: Sequence[Silhouette], shape: tuple[int, ...]) -> bool:
    margins = ship.left, ship.top, shape[1] - ship.right, shape[0] - ship.bottom
    if ship.mask.shape[1] < _MIN_WIDTH or min(margins) < _CLEARANCE:
        return False
    size = [side + 2 * _CLEARANCE for side in ship.mask.shape]
    box = Silhouette(np.broadcast_to(True, size), ship.left - _CLEARANCE, ship.top - _CLEARANCE)
    return not any(other is not ship and box.overlap(other) for other in ships)


def _is_level(ship: Silhouette) -> bool:
    line = ship.waterline
    return line.upright and abs(line.slope) <= _MAX_SLOPE and line.roughness <= _MAX_ROUGHNESS


def _core(image: np.ndarray, ship: Silhouette) -> Silhouette | None:
    """Return the pixels of a ship's box that are surely ship, or None if that leaves too few.

    Loose outlines take in sky around masts and cranes, which would show against another hull.
    """
    sky = _like_sky(image[ship.window], ship.mask)
    _, regions = cv2.connectedComponents((sky | ~ship.mask).view(np.uint8), connectivity=4)
    reaches_outside = np.zeros(regions.max() + 1, bool)
    reaches_outside[regions[~ship.mask]] = True
    tight = ship.mask & ~reaches_outside.take(regions)
    if np.count_nonzero(tight) < (1 - _MAX_TRIMMED) * ship.area:
        return None
    # The outermost pixels are part background.
    core = _main_piece(cv2.erode(tight.view(np.uint8), np.ones((3, 3), np.uint8), borderValue=0))
    if core.area < 0.75 * ship.area:
        return None
    # An enclosed patch may be sky or paint, so it can neither be cut out nor be left in.
    patches = cv2.erode((sky[core.window] & core.mask).view(np.uint8), np.ones((5, 5), np.uint8))
    return core if np.count_nonzero(patches) <= _MAX_ENCLOSED * core.area else None


def _like_sky(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Mark the pixels of a mask that have the colour of what lies around them outside it."""
    height, width = mask.shape
    # The sky varies slowly: fill it in behind the ship from a coarse copy of what is around.
    around = cv2.cvtColor(pixels, cv2.COLOR_BGR2BGRA)
    around = cv2.bitwise_and(around, around, mask=(~mask).view(np.uint8))
    coarse = cv2.GaussianBlur(around[::4, ::4].astype(np.float32), (0, 0), 2.5)
    sky = (255 * coarse[..., :3] / np.maximum(coarse[..., 3:], 1e-3)).astype(np.uint8)
    blue, green, red = cv2.split(cv2.absdiff(pixels, cv2.resize(sky, (width, height))))
    alike = (cv2.max(cv2.max(blue, green), red) < _SAME_COLOUR) & mask
    alike[height * 3 // 4 :] = False  # A dark hull may well match the water.
    return alike


def _main_piece(mask: np.ndarray) -> Silhouette:
    """Return the largest connected piece of a ``uint8`` mask, holes filled."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    piece = np.zeros_like(mask)
    if outlines:
        cv2.drawContours(piece, [max(outlines, key=cv2.contourArea)], 0, 1, cv2.FILLED)
    return Silhouette.crop(piece)


def _mean_of_ranks(colours: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return the mean of the (n, 3) colours between two quantiles of brightness."""
    order = np.argsort(colours.sum(axis=1, dtype=np.int16), kind='stable')
    return colours[order[int(low * len(order)) : int(high * len(order)) + 1]].mean(axis=0)
