"""Drawn side views of one ship on open water."""

import numpy as np

from mmship.datasets.records import Instance, Record
from mmship.datasets.synthesis.donors import cut_donors
from mmship.datasets.synthesis.silhouette import Silhouette

HEIGHT, WIDTH, HORIZON, WATERLINE = 240, 320, 140, 150
SKY, SEA = (220, 200, 185), (120, 95, 70)
RED, GREEN = (30, 30, 200), (30, 170, 30)
# Along the ship and up from its waterline: a hull, a deckhouse and a mast.
OUTLINE = np.array(
    [
        [0.05, 0], [0, 0.4], [0.25, 0.4], [0.25, 0.7], [0.4, 0.7], [0.4, 1], [0.46, 1],
        [0.46, 0.7], [0.55, 0.7], [0.55, 0.4], [1, 0.45], [0.92, 0],
    ]
)  # fmt: skip


def ship(left=70, length=180, height=70, waterline=WATERLINE, category='ship'):
    points = OUTLINE * (length, -height) + (left, waterline)
    return Instance.from_polygons(category, [points.ravel().tolist()], HEIGHT, WIDTH)


def photo(*ships, colour=RED):
    """Return the image and the (n, H, W) masks."""
    image = np.empty((HEIGHT, WIDTH, 3), np.uint8)
    image[:HORIZON], image[HORIZON:] = SKY, SEA
    masks = np.array([one.mask(HEIGHT, WIDTH) for one in ships or [ship()]])
    image[masks.any(axis=0)] = colour
    return image, masks


def record(number, split='train', colour=RED, category='ship'):
    one = ship(50 + 7 * (number % 5), 170 + 9 * (number % 4), category=category)
    image = photo(one, colour=colour)[0]
    return Record(f'{split}{number}.png', image, WIDTH, HEIGHT, [one], split)


def silhouettes(masks):
    return [Silhouette.crop(mask) for mask in masks]


def donors_of(image, masks):
    return cut_donors(image, silhouettes(masks), [0] * len(masks))


def fleet(count=6):
    """Return green donors of several shapes."""
    ships = [ship(40, 110 + 25 * i, 100 - 6 * i) for i in range(count)]
    return [donor for one in ships for donor in donors_of(*photo(one, colour=GREEN))]
