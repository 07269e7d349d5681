"""Find the open water of a photo from the ship that floats on it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mmship.datasets.synthesis.silhouette import Silhouette

_COLUMNS, _ROWS = 40, 160  # Cells are wide and flat, as waves are seen from the side.
_MIN_CELLS = 5 * _COLUMNS  # Needed in view before the ship.
_MAX_SPREAD = 26  # Grey levels by which the cells of water typically stray from their median.
_MAX_GRAIN = 9  # The same between neighbouring cells; land and piers are rougher.


@dataclass(frozen=True, eq=False)
class Water:
    """A coarse ``bool`` map of where a ship may float, and the (H, W) of its photo."""

    cells: np.ndarray
    shape: tuple[int, ...]

    @classmethod
    def under(
        cls, image: np.ndarray, ship: Silhouette, ships: Sequence[Silhouette]
    ) -> 'Water | None':
        """Mark what has the colour of the surface before ``ship``, one of the photo's ``ships``.

        Returns None if too little of that surface shows, or it is too uneven to be water.
        """
        height, width = image.shape[:2]
        fine = cv2.resize(image, (4 * _COLUMNS, 2 * _ROWS))
        cells = cv2.resize(fine, (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA).astype(np.int16)
        first = ship.bottom * _ROWS // height + 1
        before, wash = np.zeros((2, _ROWS, _COLUMNS), bool)
        before[first : first + _ROWS // 5] = True
        for other in ships:
            top, bottom = other.top * _ROWS // height, other.bottom * _ROWS // height
            left, right = other.left * _COLUMNS // width, other.right * _COLUMNS // width
            before[top : bottom + 1, left : right + 1] = False
            # Whatever their colour, a hull's wash is water, and so is what a nearer ship hides.
            wash[min(max(top, first), bottom) : bottom + 3, left:right] = True
        pairs = before[:, 1:] & before[:, :-1]
        if pairs.sum() < _MIN_CELLS:
            return None
        unlike = np.abs(cells - np.median(cells[before], axis=0)).max(axis=2)
        spread = np.median(unlike[before])
        if spread > _MAX_SPREAD or np.abs(np.diff(cells, axis=1))[pairs].mean() > _MAX_GRAIN:
            return None
        water = (unlike <= 24 + 2 * spread) & (cells.max(axis=2) >= 8)  # Black is padding.
        return cls(water | wash, (height, width))

    def floats(self, ship: Silhouette) -> bool:
        """Tell whether water lies under nearly all of a ship that is at least partly in view."""
        height, width = self.shape
        row = ship.bottom * _ROWS // height
        left = max(ship.left, 0) * _COLUMNS // width
        under = self.cells[row : row + 3, left : (ship.right - 1) * _COLUMNS // width + 1]
        return len(under) == 3 and bool(under.mean() >= 0.85)
