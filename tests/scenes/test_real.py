import cv2
import numpy as np
import rasterio

from mmship.deploy.predictor import open_predictor
from mmship.scenes.detect import scan_scene


def test_the_shipped_model_finds_the_ships_at_anchor_off_los_angeles(real_data):
    path = real_data / 'formats/sentinel1/los-angeles-2021-01-05.tif'
    with rasterio.open(path) as dataset:
        decibels = dataset.read(1, masked=True).filled(-30)
    # Outside the breakwater there is no land, so every large, bright patch is a ship.
    _, _, stats, centres = cv2.connectedComponentsWithStats((decibels > -7).view(np.uint8))
    ships = centres[1:][(stats[1:, 4] >= 12) & (centres[1:] > (300, 270)).all(1)]
    assert len(ships) >= 24

    result = scan_scene(path, open_predictor('msa-det', 'cpu', exact=True), score_thr=0.25)
    boxes = result.found.boxes
    holds = ((boxes[:, None, :2] <= ships) & (ships <= boxes[:, None, 2:])).all(2)
    assert (holds.sum(0) == 1).mean() >= 0.9
    assert 30 * (boxes[:, 2:] - boxes[:, :2]).max() < 750  # No terminal passes for one ship.
    offshore = (boxes[:, :2] > (300, 270)).all(1)
    assert offshore.sum() <= len(ships) + 10
    length, width, axis = np.median(result.hulls[holds.any(1)], 0)
    assert 250 < length < 400 and 40 < width < 100 and 65 < axis < 90
    assert np.abs(result.places[offshore] - (-118.15, 33.68)).max() < 0.1
