"""Simulated SAR scenes with ships, for the demo and for tests.

A scene starts as a map of echo strength: sea, land and hulls. Each pixel then returns a random
complex echo of that strength, and the radar's impulse response blurs the echoes together. Their
interference is the speckle, and the response's ringing around strong reflectors is the sidelobes.
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from mmship.datasets.prepared import write_prepared
from mmship.datasets.records import SPLITS, Instance, Record
from mmship.errors import UserError

CLASSES = ('ship',)
SHIP_LENGTHS = (12, 90)  # In pixels.
SIZES = range(64, 4097)

_INSHORE_SHARE = 0.35
_EMPTY_SHARE = 0.06
_SHIP_GAP = 5  # Pixels of water between two hulls.
# A hull of unit length and beam, with its bow towards +x.
_PORT_SIDE = np.array([(-0.5, 0.36), (-0.44, 0.5), (0.3, 0.5), (0.43, 0.34), (0.5, 0.1)])
_HULL = np.concatenate([_PORT_SIDE, _PORT_SIDE[::-1] * (1, -1)])


def write_scenes(data: Path, counts: dict[str, int], size: int, seed: int) -> None:
    """Write a DATA folder of simulated scenes, ``size`` pixels square.

    ``counts`` gives the number of scenes by split. A scene depends only on ``size``, ``seed``, its
    split and its number, so no split changes when another grows.
    """
    if size not in SIZES:
        raise UserError(f'A scene is {SIZES[0]} to {SIZES[-1]} pixels wide, not {size}.')
    if seed < 0:
        raise UserError(f'The seed must be 0 or more, not {seed}.')

    def records() -> Iterator[Record]:
        for split, count in counts.items():
            for index in range(count):
                rng = np.random.default_rng([seed, SPLITS.index(split), index])
                image, hulls, scene = simulate(size, rng)
                ships = [
                    Instance.from_polygons(CLASSES[0], [hull.ravel().tolist()], size, size)
                    for hull in hulls
                ]
                yield Record(f'{split}_{index:05}.png', image, size, size, ships, split, scene)

    write_prepared(data, CLASSES, records())


def simulate(size: int, rng: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray], str]:
    """Return a (size, size) uint8 scene, its hulls, and 'inshore' or 'offshore'.

    A hull is a (10, 2) outline of x and y in pixels. Some scenes have none.
    """
    inshore = rng.random() < _INSHORE_SHARE
    strength = _sea(size, rng)
    land = np.zeros((size, size), bool)
    if inshore:
        land = _coast(size, rng)
        strength[land] = _land_clutter(size, rng)[land]
    count = 0 if rng.random() < _EMPTY_SHARE else 1 + rng.poisson(3)
    hulls = _place_ships(land, count, rng)

    deck = np.exp(0.5 * _noise(size, 4, rng))
    reflectors = np.zeros_like(strength)
    for hull in hulls:
        aboard = _fill(hull, size)
        strength[aboard] = rng.uniform(220, 380) * deck[aboard]
        # Cranes and the superstructure act as corner reflectors, far brighter than the deck.
        pixels = np.flatnonzero(aboard)
        spots = rng.choice(pixels, 1 + len(pixels) // 200)
        reflectors.flat[spots] = rng.lognormal(
            np.log(50 * len(pixels) ** 0.5 + 600), 0.6, len(spots)
        )
    return _image(strength, reflectors, rng), hulls, 'inshore' if inshore else 'offshore'


def _noise(size: int, grain: float, rng: np.random.Generator) -> np.ndarray:
    """Smooth float32 noise of about unit variance, with features ``grain`` pixels across."""
    cells = int(size / grain) + 2
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def _ramp(size: int, angle: float) -> np.ndarray:
    """Each pixel's signed distance from the centre, in the direction ``angle``."""
    steps = np.arange(size) - size / 2
    return (np.cos(angle) * steps + np.sin(angle) * steps[:, None]).astype(np.float32)


def _sea(size: int, rng: np.random.Generator) -> np.ndarray:
    """Echo strength in grey levels: patches of wind and calm, crossed by a swell."""
    phase = _ramp(size, rng.uniform(0, np.pi)) * rng.uniform(0.35, 0.8) + 2 * _noise(size, 24, rng)
    swell = rng.uniform(0, 0.1) * np.sin(phase)
    wind = rng.uniform(0.04, 0.2) * _noise(size, 90, rng) + 0.05 * _noise(size, 12, rng)
    return rng.uniform(16, 58) * np.exp(wind + swell)


def _coast(size: int, rng: np.random.Generator) -> np.ndarray:
    """A bool mask of land that covers one side of the scene, with bays and islets."""
    height = _ramp(size, rng.uniform(0, 2 * np.pi))
    for grain in size / 2.5, size / 8, size / 28:
        height += 0.2 * grain * _noise(size, grain, rng)
    return height > np.quantile(height[::4, ::4], rng.uniform(0.6, 0.85))


def _land_clutter(size: int, rng: np.random.Generator) -> np.ndarray:
    """Echo strength of fields and hills, with towns of bright buildings and dark roads."""
    relief = 0.2 * _noise(size, 30, rng) + 0.22 * _noise(size, 8, rng)
    town = np.clip(_noise(size, 60, rng) + 0.5, 0.3, 1.2)
    clutter = rng.uniform(70, 105) * np.exp(relief + 0.5 * town * _noise(size, 2.5, rng))
    for start, end in rng.integers(-size // 2, 3 * size // 2, (10, 2, 2)).tolist():
        cv2.line(clutter, start, end, 40)
    return clutter


def _place_ships(land: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Up to ``count`` hulls, wholly in the scene and clear of land and of each other."""
    size = len(land)
    from_land = cv2.distanceTransform((~land).astype(np.uint8), cv2.DIST_L2, 3)
    taken = from_land < 2
    hulls: list[np.ndarray] = []
    for _ in range(10 * count):
        length = np.exp(rng.uniform(*np.log(SHIP_LENGTHS)))
        beam = 3.5 + length * rng.uniform(0.09, 0.15)
        centre, heading = rng.uniform(0, size, 2), rng.uniform(0, 2 * np.pi)
        if land.any() and rng.random() < 0.6:
            centre, heading = _berth(from_land, beam, rng) or (centre, heading)
        cos, sin = np.cos(heading), np.sin(heading)
        hull = ((_HULL * (length, beam)) @ [[cos, sin], [-sin, cos]] + centre).round(2)
        if hull.min() < 1 or hull.max() > size - 1 or taken[_fill(hull, size)].any():
            continue
        aboard = _fill(hull, size).view(np.uint8)
        taken |= cv2.dilate(aboard, np.ones((2 * _SHIP_GAP + 1,) * 2, np.uint8)).view(bool)
        hulls.append(hull)
        if len(hulls) == count:
            break
    return hulls


def _berth(
    from_land: np.ndarray, beam: float, rng: np.random.Generator
) -> tuple[np.ndarray, float] | None:
    """The centre and heading of a ship that lies along the shore, if there is room for one."""
    spots = np.argwhere(np.abs(from_land - beam / 2 - 6) < 1)
    if not len(spots):
        return None
    y, x = spots[rng.choice(len(spots))]
    down, right = np.gradient(from_land[max(y - 12, 0) : y + 13, max(x - 12, 0) : x + 13])
    return np.array([x, y], float), np.arctan2(down.mean(), right.mean()) + np.pi / 2


def _fill(hull: np.ndarray, size: int) -> np.ndarray:
    """The bool mask of the pixels that a hull covers."""
    mask = np.zeros((size, size), np.uint8)
    # OpenCV puts pixel centres, not corners, at whole coordinates.
    cv2.fillConvexPoly(mask, np.round(16 * (hull - 0.5)).astype(np.int32), 1, shift=4)
    return mask.view(bool)


def _image(strength: np.ndarray, reflectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Form the amplitude image from one to three independent looks."""
    taps = np.arange(-20, 21)
    along, across = (np.sinc(taps / rng.uniform(1.2, 2.1)) for _ in range(2))
    # Processors taper the spectrum in range, which leaves the longer sidelobes in azimuth.
    across *= np.exp(-np.abs(taps) / 4)
    kernels = [(kernel / np.linalg.norm(kernel)).astype(np.float32) for kernel in (across, along)]
    looks = rng.integers(1, 4)
    power = np.zeros_like(strength)
    for _ in range(looks):
        echo = rng.standard_normal((2, *strength.shape), np.float32) * (strength * 0.5**0.5)
        echo[0] += reflectors
        for part in echo:
            power += cv2.sepFilter2D(part, -1, kernels[0], kernels[1]) ** 2
    return np.minimum(np.sqrt(power / looks), 255).astype(np.uint8)
