"""Fog, rain and snow from physical models.

Every function takes a BGR ``uint8`` image of shape (H, W, 3) and returns a new one of that shape.
None moves a pixel or sees a label, so labels stay true and the weather gives no ship away.
"""

from collections.abc import Callable

import cv2
import numpy as np

Weather = Callable[[np.ndarray, np.random.Generator], np.ndarray]

_LUMA = np.array([0.114, 0.587, 0.299])
_GRID = 32  # Smooth fields are computed on a grid of this side, then enlarged.
_REFERENCE_SIDE = 640  # Particle sizes below are in pixels of a photo of this side.
_DISTANCES = (4.0, 2.0, 1.0)  # Sheets of particles, far to near, in units of the nearest.
_SUBPIXEL_BITS = 3


def fog(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the image in patchy fog that leaves about 20 to 50% of a ship's contrast."""
    dull = _overcast(image, saturation=rng.uniform(0.6, 0.85), exposure=1.0)
    return _scatter(dull, rng, optical_depth=rng.uniform(0.7, 1.5), airlight=rng.uniform(175, 220))


def rain(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the image under a dark sky, behind mist and wind-blown streaks."""
    rate = rng.uniform(0.4, 1.0)
    dull = _overcast(image, saturation=rng.uniform(0.45, 0.7), exposure=rng.uniform(0.65, 0.85))
    misty = _scatter(dull, rng, optical_depth=0.2 + 0.4 * rate, airlight=rng.uniform(120, 160))
    cover = _particles(
        image.shape[:2],
        rng,
        count=330 * rate,
        diameter=1.5,
        travel=rng.uniform(35, 60),
        flutter=0.025,
        opacity=0.24,
    )
    return _mix(misty, (232, 228, 224), cover)


def snow(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the image under a pale sky, behind haze and tumbling flakes."""
    rate = rng.uniform(0.4, 1.0)
    dull = _overcast(image, saturation=rng.uniform(0.4, 0.65), exposure=rng.uniform(0.75, 0.9))
    misty = _scatter(dull, rng, optical_depth=0.25 + 0.45 * rate, airlight=rng.uniform(165, 200))
    cover = _particles(
        image.shape[:2],
        rng,
        count=200 * rate,
        diameter=rng.uniform(3, 5),
        travel=rng.uniform(2, 7),
        flutter=0.45,
        opacity=0.72,
    )
    return _mix(misty, (252, 250, 248), cover)


WEATHERS: dict[str, Weather] = {'fog': fog, 'rain': rain, 'snow': snow}


def _overcast(image: np.ndarray, saturation: float, exposure: float) -> np.ndarray:
    """Replace sunlight with the weaker, greyer light of a clouded sky."""
    return cv2.transform(image, exposure * (saturation * np.eye(3) + (1 - saturation) * _LUMA))


def _scatter(
    image: np.ndarray, rng: np.random.Generator, optical_depth: float, airlight: float
) -> np.ndarray:
    """Apply Koschmieder's law, ``I = J t + A (1 - t)`` with ``t = exp(-optical depth)``.

    Distance is that of a flat sea, falling as one over the rows below the ships. Ships stand
    upright, so all rows above share about one distance, at which ``optical_depth`` is given.
    """
    height, width = image.shape[:2]
    rows = np.linspace(0, 1, _GRID)[:, None]
    below = np.logaddexp(0, 12 * (rows - rng.uniform(0.6, 0.75))) / 12
    distance = (1 + 0.8 * np.maximum(0.4 - rows, 0)) / (1 + 3 * below)
    density = np.exp(0.12 * _noise(rng, 4, 3) + 0.05 * _noise(rng, 10, 6))
    veil = 1 - np.exp(-optical_depth * distance * density)
    cool = rng.uniform(0, 0.03)
    # Forward scattering by the droplets also softens fine detail.
    soft = cv2.GaussianBlur(image, (3, 3), 0.35 + 0.25 * optical_depth)
    colour = (airlight * (1 + cool), airlight, airlight * (1 - cool))
    return _mix(soft, colour, cv2.resize(veil.astype(np.float32), (width, height)))


def _noise(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Return smooth noise of about unit variance, (_GRID, _GRID)."""
    coarse = rng.standard_normal((rows, columns))
    return cv2.resize(coarse, (_GRID, _GRID), interpolation=cv2.INTER_CUBIC)


def _particles(
    shape: tuple[int, ...],
    rng: np.random.Generator,
    count: float,
    diameter: float,
    travel: float,
    flutter: float,
    opacity: float,
) -> np.ndarray:
    """Return the share of each pixel that falling particles cover, (H, W) ``float32``.

    ``count``, ``diameter`` and ``travel`` (the path during the exposure) describe the nearest
    sheet. At distance z the camera sees z**2 as many particles, each 1/z the size. ``flutter`` is
    the spread of their directions about the wind's, in radians.
    """
    height, width = shape
    zoom = np.sqrt(height * width) / _REFERENCE_SIDE
    wind = rng.uniform(-0.35, 0.35)
    cover: np.ndarray = np.zeros((height, width), np.uint8)
    for distance in _DISTANCES:
        sheet = np.zeros_like(cover)
        number = round(count * distance**2 / 3)
        for size in (0.55, 0.8, 1.1):
            centre = rng.uniform(0, (width, height), (number, 2))
            angle = rng.normal(wind, flutter, number)
            half = zoom * travel / distance * size * rng.uniform(0.3, 0.7, (number, 1))
            step = half * np.stack([np.sin(angle), np.cos(angle)], axis=1)
            paths = np.stack([centre - step, centre + step], axis=1) * 2**_SUBPIXEL_BITS
            across = zoom * diameter * size / distance
            # A particle thinner than a pixel covers only a part of it.
            value = 255 * opacity * min(size, 1) * min(across, 1) ** 0.5
            thickness = max(round(across), 1)
            cv2.polylines(
                sheet, list(paths.astype(np.int32)), False, value, thickness, shift=_SUBPIXEL_BITS
            )
        # The lens is focused on the ships, so nearer sheets are more blurred.
        defocus = max(0.55, zoom * (0.35 + 0.33 * diameter / distance))
        cover = cv2.add(cover, cv2.GaussianBlur(sheet, (0, 0), defocus))
    return cover * np.float32(1 / 255)


def _mix(image: np.ndarray, colour: tuple[float, float, float], share: np.ndarray) -> np.ndarray:
    """Return ``(1 - share) * image + share * colour``; ``share`` is (H, W) ``float32``."""
    flat = np.empty_like(image)
    flat[:] = np.tile(np.round(colour).astype(np.uint8), (image.shape[1], 1))
    return cv2.blendLinear(image, flat, 1 - share, share)
