"""Running a model over a scene's tiles."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Protocol

import numpy as np

from mmship.scenes import hull
from mmship.scenes.geo import Mapping, ground_steps
from mmship.scenes.land import Land
from mmship.scenes.merge import Sighting, merge
from mmship.scenes.overview import Overview
from mmship.scenes.raster import Box, Raster
from mmship.scenes.result import SceneResult
from mmship.scenes.speckle import only_speckle
from mmship.scenes.stretch import fit_stretch
from mmship.scenes.tiles import Tiling, enclosing
from mmship.structures import CroppedMasks, Found

Progress = Callable[[int, int], None]
# No ship's box has a longer side than this, in metres and pixels of blur. A terminal's may.
_LONGEST_BOX, _BLUR = 600.0, 4


class Predictor(Protocol):
    """What a scan needs of a model."""

    @property
    def img_size(self) -> int: ...

    def stream(
        self, images: Iterable[np.ndarray], score_thr: float, resize: bool = True
    ) -> Iterator[Found]: ...


def _within(pixels: np.ndarray, tile: Box, box: np.ndarray, rim: int = 0) -> np.ndarray:
    """Those of a tile's pixels that are in a box of the scene, or up to ``rim`` outside it."""
    x1, y1, x2, y2 = enclosing(box - np.tile(tile[:2], 2))
    return pixels[max(y1 - rim, 0) : y2 + rim, max(x1 - rim, 0) : x2 + rim]


class Scan:
    """One pass over an open scene."""

    def __init__(
        self, raster: Raster, locate: Mapping | None, land: Land | None, tiling: Tiling
    ) -> None:
        self.raster, self.locate, self.land, self.tiling = raster, locate, land, tiling
        self.stretch = fit_stretch(raster, land)
        self.overview = Overview(raster.width, raster.height, land)

    def run(self, predictor: Predictor, score_thr: float, progress: Progress) -> SceneResult:
        """Find the ships. ``progress`` is told how many of all tiles are done."""
        boxes = self.tiling.boxes
        in_flight: deque[tuple[int, np.ndarray]] = deque()

        def images(windows: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
            for index, (box, pixels) in enumerate(zip(boxes, windows, strict=True)):
                progress(index - len(in_flight), len(boxes))
                image = self.stretch(pixels)
                self.overview.paste(image, box)
                if not self._is_empty(image, box):
                    in_flight.append((index, pixels))
                    yield self.tiling.to_model(image)

        sightings, has_masks = [], False
        with closing(self.raster.windows(boxes)) as windows:
            for found in predictor.stream(images(windows), score_thr, resize=False):
                sightings += self._sightings(found, *in_flight.popleft())
                has_masks |= found.masks is not None
        progress(len(boxes), len(boxes))
        return self._result(merge(sightings, self.tiling), has_masks)

    def _is_empty(self, image: np.ndarray, box: Box) -> bool:
        """Whether a tile is blank, open water or all land. 8-bit pixels may not be a radar's."""
        return bool(
            image.max() == image.min()
            or (image.ndim == 2 and self.raster.dtype != np.uint8 and only_speckle(image))
            or (self.land and self.land.covers(box))
        )

    def _sightings(self, found: Found, index: int, pixels: np.ndarray) -> list[Sighting]:
        """A tile's detections in the scene's pixels, but for those where there is no data."""
        tile = self.tiling.boxes[index]
        sightings = []
        for number, box in enumerate(self.tiling.boxes_to_scene(found.boxes, tile)):
            chip = _within(pixels, tile, box)
            y, x = len(chip) // 2, chip.shape[1] // 2
            if not chip[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].any():
                continue
            if found.masks is None:
                around = self.stretch.amplitude(_within(pixels, tile, box, hull.RIM)).max(2)
                water = np.sort(around, None)[around.size // 4]
                amplitude = self.stretch.amplitude(chip).max(2)
                shape = hull.bright_pixels(amplitude, water, *enclosing(box)[:2])
            else:
                shape = self.tiling.mask_to_scene(found.masks.crops[number], tile)
            sightings.append(
                Sighting(box, found.scores[number], found.labels[number], shape, index)
            )
        return sightings

    def _result(self, ships: list[Sighting], has_masks: bool) -> SceneResult:
        width, height = self.raster.width, self.raster.height
        found = Found(
            np.array([ship.box for ship in ships], np.float32).reshape(-1, 4),
            np.array([ship.score for ship in ships], np.float32),
            np.array([ship.label for ship in ships], np.int64),
            CroppedMasks((ship.hull for ship in ships), height, width),
        )
        centres = found.boxes.astype(float).reshape(-1, 2, 2).mean(1)
        possible = ~self.land.at(centres) if self.land else np.ones(len(found), bool)
        if self.locate:
            steps = ground_steps(self.locate, centres)
            sides = found.boxes[:, 2:] - found.boxes[:, :2] - _BLUR
            possible &= (sides * np.linalg.norm(steps, axis=2) <= _LONGEST_BOX).all(1)
        else:
            steps = np.tile(np.diag([1.0, -1.0]), (len(found), 1, 1))
        found, steps = found[np.flatnonzero(possible)], steps[possible]
        places = self.locate(centres[possible]) if self.locate else None
        hulls = np.array(list(map(hull.measure, found.masks or (), steps))).reshape(-1, 3)
        if not has_masks:
            found.masks = None
        return SceneResult(
            found, width, height, places, hulls, self.stretch, self.tiling, self.overview
        )
