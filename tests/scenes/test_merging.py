import numpy as np
import pytest
from rasterio.transform import from_origin

from mmship.errors import UserError
from mmship.scenes.merge import Sighting, merge
from mmship.scenes.tiles import Tiling
from mmship.structures import EMPTY

# In a scene of 224 x 224 with an overlap of 32, the tiles span 0 to 128 and 96 to 224.
SEAMS = {
    'in the overlap': [(102, 40, 122, 46)],
    'across one edge': [(110, 40, 140, 46)],
    'just over an edge': [(127, 40, 150, 46)],
    'longer than the overlap': [(60, 40, 170, 50)],
    'on a corner': [(104, 108, 120, 114)],
    'over all edges of a corner': [(80, 84, 150, 140)],
    'side by side': [(100, 100, 140, 106), (100, 107, 140, 113)],
    'side by side and long': [(70, 120, 160, 127), (70, 128, 160, 135)],
    'bow to stern': [(80, 40, 111, 46), (112, 40, 145, 46)],
    'at the edges of the scene': [(0, 0, 20, 6), (200, 218, 224, 224)],
}


@pytest.mark.parametrize('ships', SEAMS.values(), ids=SEAMS)
def test_each_ship_at_a_seam_is_found_once(sea, write, scan, blobs, boxes, ships):
    pixels = sea(224, 224, ships)
    found = (result := scan(write(pixels, pixel=5), blobs(masks=True), overlap=32)).found
    assert boxes(result) == ships
    assert np.array_equal(found.masks.to_ndarray().sum(0), pixels == 2000)
    assert [mask.box for mask in found.masks] == list(map(tuple, found.boxes.tolist()))


@pytest.mark.parametrize('overlap', [0, 8, 32, 64])
@pytest.mark.parametrize('degrees', [20, 45, 100, 135])
def test_slanted_pairs_anywhere_match_a_scan_in_one_tile(sea, write, scan, boxes, overlap, degrees):
    rng, ships = np.random.default_rng(degrees), []
    beside = 11 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    for centre in np.mgrid[50:350:92, 50:350:92].reshape(2, -1).T:
        centre = centre + rng.uniform(-8, 8, 2)
        ships += [(*(centre + side * beside), 48, 7, degrees) for side in range(1 + (overlap > 8))]
    path = write(sea(384, 384, ships))
    whole, tiled = boxes(scan(path, tile_size=384)), boxes(scan(path, overlap=overlap))
    assert len(whole) == len(ships)
    assert len(tiled) == len(ships)
    assert np.abs(np.array(whole)[:, None] - tiled).max(2).min(1).max() <= 2


def merged(*seen):
    sightings = [Sighting(np.float32(box), score, 0, EMPTY, tile) for box, score, tile in seen]
    ships = merge(sightings, Tiling(224, 128, 128, overlap=32))
    return [(*ship.box.tolist(), ship.score) for ship in ships]


def test_a_whole_view_beats_a_more_confident_part():
    assert merged(((110, 40, 128, 46), 0.9, 0), ((109, 41, 140, 47), 0.6, 1)) == [
        (109, 41, 140, 47, 0.6)
    ]


def test_a_scrap_that_the_next_tile_does_not_confirm_is_dropped():
    assert merged(((118, 40, 128, 46), 0.9, 0)) == []
    assert merged(((70, 40, 128, 46), 0.9, 0)) == [(70, 40, 128, 46, 0.9)]


@pytest.mark.parametrize(
    ('pixel', 'scale', 'overlap'),
    [(10, 1, 56), (10.3, 1, 55), (30, 3, 56), (100, 4, 32), (5, 1, 96), (1, 1 / 3, 149)],
)
def test_scale_and_overlap_follow_the_pixel_size(pixel, scale, overlap):
    tiling = Tiling(5000, 3000, 512, np.full(2, pixel))
    assert tiling.scale == pytest.approx([scale] * 2, rel=0.01) and tiling.overlap == overlap
    columns = np.unique(np.array(tiling.boxes)[:, ::2], axis=0)
    assert (columns[0, 0], columns[-1, 1]) == (0, 5000)
    assert (columns[:-1, 1] - columns[1:, 0]).min() * tiling.scale[0] >= overlap


@pytest.mark.parametrize(('pixel', 'side'), [(30, 36), (1, 4)])
def test_resampled_tiles_give_boxes_and_masks_in_the_scene(
    sea, write, scan, blobs, boxes, pixel, side
):
    pixels, model = sea(450, 100, [(90, 30, 102, 42)]), blobs(masks=True)
    result = scan(write(pixels, pixel=pixel), model)
    assert boxes(result) == [pytest.approx((90, 30, 102, 42), abs=0.6)]
    assert (result.found.masks.to_ndarray()[0] != (pixels == 2000)).sum() <= 4  # Its corners.
    widest = max((tile[..., 0] > 140).sum(1).max() for tile in model.seen)
    assert widest == pytest.approx(side, abs=1)


def test_pixels_in_degrees_are_made_square(sea, write, scan):
    path = write(sea(64, 64), crs='EPSG:4326', transform=from_origin(5, 60, 9e-5, 9e-5))
    assert scan(path).tiling.scale == pytest.approx([0.5, 1], abs=0.01)


@pytest.mark.parametrize(
    'option',
    [dict(tile_size=100), dict(tile_size=0), dict(overlap=65), dict(overlap=-1), dict(scale=0)],
)
def test_bad_options(sea, write, scan, option):
    with pytest.raises(UserError, match=next(iter(option)).replace('_', ' ')):
        scan(write(sea(8, 8)), **option)


def test_progress_rises_to_the_number_of_tiles(sea, write, scan):
    calls, pixels = [], sea(1024, 128)
    pixels[:, 256:512] = 0
    scan(write(pixels), overlap=0, progress=lambda *counts: calls.append(counts))
    assert calls == sorted(calls) and len(set(calls)) > 4
    assert (calls[0], calls[-1]) == ((0, 8), (8, 8))
