"""A ship's mask, cropped to its box, and what its outline says about how the ship lies."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Waterline:
    """The straight line that fits the middle of a ship's lower edge.

    Attributes:
        slope: Rows a column.
        roughness: How far the edge strays from the line, over the ship's width. It grows as the
            camera looks down on the hull.
        upright: Whether the lower edge is the straight and heavy side, as a hull is.
    """

    slope: float
    roughness: float
    upright: bool


@dataclass(frozen=True, eq=False)
class Silhouette:
    """An (h, w) ``bool`` mask whose corner lies at ``left``, ``top``, maybe outside the image."""

    mask: np.ndarray
    left: int = 0
    top: int = 0

    @classmethod
    def crop(cls, mask: np.ndarray) -> 'Silhouette':
        """Return the box of an (H, W) mask of zeros and ones; (0, 0) in size if it is empty."""
        rows, columns = np.flatnonzero(mask.max(axis=1)), np.flatnonzero(mask.max(axis=0))
        if not len(rows):
            return cls(np.zeros((0, 0), bool))
        box = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return cls(np.ascontiguousarray(box, bool), int(columns[0]), int(rows[0]))

    @property
    def right(self) -> int:
        return self.left + self.mask.shape[1]

    @property
    def bottom(self) -> int:
        """The row under the hull. On a flat sea, the larger it is, the nearer the ship."""
        return self.top + self.mask.shape[0]

    @property
    def window(self) -> Window:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.mask))

    @cached_property
    def keel(self) -> np.ndarray:
        """For each column, the row of ``mask`` under its lowest pixel, (w,); 0 if it has none."""
        rows = np.arange(1, len(self.mask) + 1, dtype=np.int32)
        return (self.mask * rows[:, None]).max(axis=0)

    @cached_property
    def waterline(self) -> Waterline:
        height, width = self.mask.shape
        columns = np.arange(width // 6, width - width // 6)  # Bow and stern overhang.
        if len(columns) < 4:
            return Waterline(0.0, 1.0, False)
        slope, roughness = _fit_line(columns, self.keel[columns])
        _, skyline = _fit_line(columns, self.mask[:, columns].argmax(axis=0))
        heavy = np.count_nonzero(self.mask[height // 2 :]) > self.area / 2
        return Waterline(slope, roughness / width, bool(heavy and roughness < 0.7 * skyline))

    def common(self, other: 'Silhouette') -> tuple[Window, Window]:
        """Return where the two boxes meet, in this mask and in the other; empty if they do not."""
        top, left = max(self.top, other.top), max(self.left, other.left)
        height = max(min(self.bottom, other.bottom) - top, 0)
        width = max(min(self.right, other.right) - left, 0)

        def inside(ship: Silhouette) -> Window:
            y, x = top - ship.top, left - ship.left
            return slice(y, y + height), slice(x, x + width)

        return inside(self), inside(other)

    def overlap(self, other: 'Silhouette') -> int:
        """Return the number of pixels in both."""
        mine, theirs = self.common(other)
        return int(np.count_nonzero(self.mask[mine] & other.mask[theirs]))

    def without(self, other: 'Silhouette') -> 'Silhouette':
        """Return the pixels that the other leaves visible, in the same box."""
        mine, theirs = self.common(other)
        mask = self.mask.copy()
        mask[mine] &= ~other.mask[theirs]
        return Silhouette(mask, self.left, self.top)

    def clip(self, height: int, width: int) -> 'Silhouette':
        """Return the part that lies in an image of this size."""
        mine, _ = self.common(Silhouette(np.broadcast_to(True, (height, width))))
        return Silhouette(self.mask[mine], max(self.left, 0), max(self.top, 0))

    def polygons(self) -> list[np.ndarray]:
        """Return an outline ``[x1, y1, ...]`` a piece, which pycocotools fills to this very mask.

        Outlines follow the edges of pixels, and reach each hole by a slit of no width.
        """
        if not self.area:
            return []
        doubled = cv2.resize(self.mask.view(np.uint8), None, None, 2, 2, cv2.INTER_NEAREST)
        contours, tree = cv2.findContours(doubled, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        rings = [(contour[:, 0] + 1) // 2 + (self.left, self.top) for contour in contours]
        parents = tree[0, :, 3]
        outlines = []
        for outer in np.flatnonzero(parents < 0):
            path = [rings[outer]]
            for hole in np.flatnonzero(parents == outer):
                path += [rings[outer][:1], rings[hole], rings[hole][:1]]
            outlines.append(np.concatenate(path).ravel().astype(np.float32))
        return outlines


def _fit_line(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """Return the least-squares slope and the root-mean-square residual."""
    x, y = x - x.mean(), y - y.mean()
    slope = float(x @ y / (x @ x))
    return slope, float(np.std(y - slope * x))
