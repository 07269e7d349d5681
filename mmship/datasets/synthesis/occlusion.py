"""Paste ships into a photo so that they hide one another, as MAF-ORDNet's data set does.

A ship is cut out by its mask (``donors``), scaled by a factor in (0, 1], stood on the water
(``water``) and slid sideways until a chosen share of the farther ship is hidden, then drawn in the
photo's light (``compositing``). The paper pastes rectangles; masks leave no borrowed sky behind.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from mmship.datasets.synthesis.compositing import draw_ship
from mmship.datasets.synthesis.donors import Donor, Light, is_rotated
from mmship.datasets.synthesis.silhouette import Silhouette
from mmship.datasets.synthesis.water import Water

SMALL_AREA = 32**2
PAPER_SHIPS = 3.3  # An image.
PAPER_SMALL = 0.26  # Of all ships.
COVER = (0.05, 0.6)
MAX_HIDDEN = 0.8
MAX_PASTED = 6

_COVER_TOLERANCE = 0.02
_MIN_VISIBLE = 100  # Pixels that every ship keeps, unless it had fewer.
_MIN_IN_FRAME = 0.7
_MAX_HOST_SLOPE = 0.1
_MAX_HOST_ROUGHNESS = 0.03
_TRIES = 12


@dataclass(frozen=True)
class Occluded:
    """A photo with ships pasted in. Its n ships come first, in order, then the k pasted ones.

    Attributes:
        image: (H, W, 3) BGR ``uint8``.
        masks: The visible pixels, (n + k, H, W) ``uint8``; disjoint, none empty.
        boxes: Around the visible pixels, (n + k, 4) ``float32`` as x1, y1, x2, y2.
        hidden: The share of each ship's pixels in the frame that nearer ships hide, (n + k,).
        donors: The k pasted ships, at least one.
    """

    image: np.ndarray
    masks: np.ndarray
    boxes: np.ndarray
    hidden: np.ndarray
    donors: list[Donor]


def occlude(
    image: np.ndarray,
    ships: Sequence[Silhouette],
    donors: Sequence[Donor],
    rng: np.random.Generator,
    large: int = 1,
    small: int = 0,
    cover: tuple[float, float] = COVER,
) -> Occluded | None:
    """Paste ships into a copy of a photo.

    Args:
        image: (H, W, 3) BGR ``uint8``.
        ships: Every ship in it.
        donors: Ships of other photos. Each is pasted at most once.
        rng: The only source of chance.
        large: How many ships to paste over or behind another. The first covers the photo's main
            ship; the others, like the small ones, are left out where they find no room.
        small: How many ships under 32 x 32 pixels to add.
        cover: The range from which the share of the farther ship to hide is drawn.

    Returns:
        None if there is no ship, no donor or no room, or the photo fails ``is_stage``.
    """
    scene = _Scene.of(image, ships) if donors else None
    if scene is None:
        return None
    spare = list(donors)
    for index in range(large + small):
        share = rng.uniform(*cover)
        for _ in range(_TRIES if spare else 0):
            donor = _choose(spare, scene, rng, compact=index > 0)
            if index < large:
                place = _place_large(scene, donor, share, rng)
            else:
                place = _place_small(scene, donor, rng)
            if place is not None and scene.add(donor, place):
                spare.remove(donor)
                break
        if not scene.pasted:
            return None
    return scene.render(image, rng) if scene.pasted else None


def is_stage(image: np.ndarray, ships: Sequence[Silhouette]) -> bool:
    """Tell whether a photo is a level view from the side with open water before its main ship."""
    return _Scene.of(image, ships) is not None


def draw_counts(
    present: int, rng: np.random.Generator, ships: float = PAPER_SHIPS, small: float = PAPER_SMALL
) -> tuple[int, int]:
    """Return ``large`` and ``small`` for ``occlude``, aiming at a mean mix.

    Args:
        present: Ships already in the photo.
        rng: The only source of chance.
        ships: The mean number of ships wanted in the result.
        small: The share of them that should be small.
    """
    more = float(np.clip(ships - present - 1, 0, MAX_PASTED - 1))  # Beyond the first, a large one.
    count = rng.binomial(MAX_PASTED - 1, more / (MAX_PASTED - 1))
    little = int(rng.binomial(count, min(small * ships / more, 1))) if count else 0
    return 1 + int(count) - little, little


@dataclass
class _Scene:
    """The ships of a photo while more are placed. Nothing is drawn until ``render``."""

    water: Water
    light: Light
    main: Silhouette
    whole: list[Silhouette]  # Within the frame, as if nothing hid them.
    visible: list[Silhouette]
    pasted: list[tuple[Donor, Silhouette]] = field(default_factory=list)

    @classmethod
    def of(cls, image: np.ndarray, ships: Sequence[Silhouette]) -> '_Scene | None':
        if not ships or is_rotated(image) or not all(ship.area for ship in ships):
            return None
        main = max(ships, key=lambda ship: ship.area)
        line = main.waterline
        level = abs(line.slope) <= _MAX_HOST_SLOPE and line.roughness <= _MAX_HOST_ROUGHNESS
        water = Water.under(image, main, ships) if level and line.upright else None
        if water is None:
            return None
        scene = cls(water, Light.measure(image, main), main, [], [])
        # Labels that overlap are settled like pasted ships: the nearer keeps the pixels.
        return scene if all(scene._insert(ship) for ship in ships) else None

    def add(self, donor: Donor, place: Silhouette) -> bool:
        """Add a ship if it floats, hits no hull and leaves enough of every ship in view."""
        ship = place.clip(*self.water.shape)
        if ship.area < max(_MIN_IN_FRAME * place.area, 1) or not self.water.floats(place):
            return False
        for other in self.whole:
            beam = max(0.04 * min(len(ship.mask), len(other.mask)), 3)
            # A waterline that slants spans more distances, up to its far end.
            slant = abs(other.waterline.slope) * other.mask.shape[1]
            if -beam - slant < ship.bottom - other.bottom < beam and ship.overlap(other):
                return False
        if not self._insert(ship):
            return False
        self.pasted.append((donor, place))
        return True

    def _insert(self, ship: Silhouette) -> bool:
        seen, visible = ship, []
        for whole, part in zip(self.whole, self.visible, strict=True):
            if ship.overlap(whole):
                if ship.bottom > whole.bottom:
                    part = part.without(ship)
                else:
                    seen = seen.without(whole)
            visible.append(part)
        for whole, part in zip([*self.whole, ship], [*visible, seen], strict=True):
            if part.area < max((1 - MAX_HIDDEN) * whole.area, min(_MIN_VISIBLE, whole.area)):
                return False
        self.whole.append(ship)
        self.visible = [*visible, seen]
        return True

    def render(self, image: np.ndarray, rng: np.random.Generator) -> Occluded:
        """Paint from far to near, the photo's own ships again where one may have been covered."""
        count = len(self.whole)
        own = count - len(self.pasted)
        canvas, drawn = image.copy(), False
        for index in sorted(range(count), key=lambda i: (self.whole[i].bottom, -i)):
            ship = self.whole[index]
            if index >= own:
                donor, place = self.pasted[index - own]
                beside = place.bottom < self.main.bottom + 3
                haze = rng.uniform(0.1, 0.25) if beside else rng.uniform(0, 0.05)
                draw_ship(canvas, donor, place, self.light, haze, rng)
                drawn = True
            elif drawn:
                cv2.copyTo(image[ship.window], ship.mask.view(np.uint8), canvas[ship.window])
        masks = np.zeros((count, *self.water.shape), np.uint8)
        boxes = np.zeros((count, 4), np.float32)
        for index, part in enumerate(self.visible):
            masks[index][part.window] = part.mask
            x, y, width, height = cv2.boundingRect(part.mask.view(np.uint8))
            boxes[index] = np.add([x, y, x + width, y + height], [part.left, part.top] * 2)
        hidden = [1 - a.area / b.area for a, b in zip(self.visible, self.whole, strict=True)]
        return Occluded(canvas, masks, boxes, np.array(hidden), [d for d, _ in self.pasted])


def _choose(donors: list[Donor], scene: _Scene, rng: np.random.Generator, compact: bool) -> Donor:
    """Return the best match in light and viewpoint among a few donors."""

    def misfit(donor: Donor) -> float:
        height, width = donor.alpha.shape
        tilt = abs(donor.slope - scene.main.waterline.slope / 2)
        # A long ship drawn small reads as a model; a short one reads as a boat.
        return donor.light.distance(scene.light) + 600 * tilt + 8 * compact * width / height

    return min((donors[i] for i in rng.integers(len(donors), size=3)), key=misfit)


def _scaled(donor: Donor, area: float) -> np.ndarray:
    """Return the donor's mask at about this area, or its own if that is smaller."""
    scale = min(np.sqrt(area / donor.area), 1)
    height, width = (max(round(side * scale), 1) for side in donor.alpha.shape)
    return cv2.resize(donor.alpha, (width, height)) > 127


def _place_large(
    scene: _Scene, donor: Donor, share: float, rng: np.random.Generator
) -> Silhouette | None:
    """Place a ship so that it and another overlap on ``share`` of the farther one."""
    if scene.pasted:
        sizes = np.array([part.area for part in scene.visible]) ** 0.25
        target = scene.whole[rng.choice(len(sizes), p=sizes / sizes.sum())]
    else:
        target = scene.main
    gap = round(len(target.mask) * rng.uniform(0.05, 0.2)) + 3
    behind = target.bottom - gap > scene.main.bottom and rng.random() < 0.4
    area = target.area * (rng.uniform(0.3, 1.0) if behind else share * rng.uniform(1.2, 2.4))
    mask = _scaled(donor, max(area, 1.5 * SMALL_AREA))
    height, width = mask.shape
    if not behind:
        gap = min(gap, height // 4 + 3)
    top = target.bottom + (-gap if behind else gap) - height
    farther = np.count_nonzero(mask) if behind else target.area

    def covered(left: int) -> float:
        return Silhouette(mask, left, top).overlap(target) / farther

    # Bisect between lying clear of the target, on either side, and lying across its middle.
    near = (target.left + target.right - width) // 2
    clear = target.right if rng.random() < 0.5 else target.left - width
    while abs(near - clear) > 1:
        middle = (near + clear) // 2
        near, clear = (middle, clear) if covered(middle) >= share else (near, middle)
    reached = covered(near)
    if not reached or abs(reached - share) > _COVER_TOLERANCE:
        return None
    return Silhouette(mask, near, top)


def _place_small(scene: _Scene, donor: Donor, rng: np.random.Generator) -> Silhouette:
    """Place a small ship, far off beside the main ship or else as a boat before it."""
    mask = _scaled(donor, SMALL_AREA * rng.uniform(0.25, 0.92))
    height, width = mask.shape
    rows, columns = scene.water.shape
    main = scene.main
    left = int(rng.integers(max(columns - width, 1)))
    room = np.array([main.left, columns - main.right]) - width * 2 // 3
    if room.max() > 0 and rng.random() < 0.7:
        offset = int(rng.integers(room.max()))
        left = offset if room.argmax() == 0 else columns - width - offset
        bottom = main.bottom + round(rng.uniform(-5, 2))
    else:
        bottom = main.bottom + 3 + round((rows - main.bottom) * 0.45 * rng.random() ** 1.5)
    return Silhouette(mask, left, bottom - height)
