import cv2
import numpy as np
import pytest
from scipy import ndimage

from mmship.datasets.transforms import PasteShips

SEA, LAND, SHIP = 10, 120, 255


def sample(image, boxes=(), label=0):
    return dict(
        img=image,
        gt_bboxes=np.array(boxes, np.float32).reshape(-1, 4),
        gt_bboxes_labels=np.full(len(boxes), label),
        gt_ignore_flags=np.zeros(len(boxes), bool),
    )


def donor(*boxes):
    image = np.full((100, 100, 3), SEA, np.uint8)
    for x1, y1, x2, y2 in boxes:
        image[y1:y2, x1:x2] = SHIP
    outlines = [np.array(box, float)[[[0, 1], [2, 1], [2, 3], [0, 3]]] for box in boxes]
    return dict(sample(image, boxes, label=3), gt_outlines=outlines)


def paste(target, seed, source=None, **options):
    np.random.seed(seed)
    return PasteShips(**options)(dict(target, mix_results=[source or donor((30, 40, 70, 50))]))


def sea(side=256):
    return np.full((side, side, 3), SEA, np.uint8)


def test_each_box_fits_a_pasted_ship_and_has_its_class():
    checked = 0
    for seed in range(20):
        target = sample(sea())
        out = paste(target, seed, crowd_prob=1, crowd=1, crowd_length=(20, 70))
        blobs = ndimage.find_objects(ndimage.label(out['img'][..., 0] > (SEA + SHIP) / 2)[0])
        expected = [(x.start, y.start, x.stop, y.stop) for y, x in blobs]
        np.testing.assert_allclose(out['gt_bboxes'], np.reshape(expected, (-1, 4)), atol=1.6)
        assert out['gt_bboxes_labels'].tolist() == [3] * len(blobs)
        assert out['gt_bboxes'].dtype == np.float32 and (target['img'] == SEA).all()
        checked += len(blobs)
    assert checked >= 8


def test_ships_are_moored_along_the_shore_and_in_the_water():
    coast = sea()
    coast[:, 128:] = np.random.default_rng(0).integers(LAND - 40, LAND + 40, (256, 128, 1))
    options = dict(moored_length=(40, 40), crowd_prob=0)
    boxes = np.concatenate([paste(sample(coast), s, **options)['gt_bboxes'] for s in range(10)])
    assert len(boxes) >= 10
    assert (boxes[:, 3] - boxes[:, 1] > 2 * (boxes[:, 2] - boxes[:, 0])).all()
    assert (boxes[:, 2] > 110).all() and (boxes[:, 2] < 133).all()


def test_a_dark_road_on_land_gets_no_ship():
    town = np.random.default_rng(0).integers(LAND - 40, LAND + 40, (128, 128, 1), np.uint8)
    town = town.repeat(3, 2)
    town[48:72] = SEA
    for seed in range(10):
        assert not len(paste(sample(town), seed, crowd_prob=1)['gt_bboxes'])


def test_an_anchorage_keeps_clear_of_the_ships_that_are_there():
    image = cv2.rectangle(sea(128), (40, 40), (89, 89), (SEA + 1,) * 3, -1)
    most = 0
    for seed in range(10):
        out = paste(sample(image, [(40, 40, 90, 90)]), seed, crowd_prob=1, crowd_length=(14, 14))
        assert (out['img'][42:88, 42:88] == SEA + 1).all()
        assert out['gt_bboxes'][0].tolist() == [40, 40, 90, 90]
        most = max(most, len(out['gt_bboxes']))
    assert most > 10


@pytest.mark.parametrize(
    'source',
    [
        donor((0, 40, 40, 50)),
        donor((30, 40, 70, 50), (30, 50, 70, 60)),
        sample(sea(), [(30, 40, 70, 50)]),
    ],
    ids=['cut by the edge', 'beside another', 'without an outline'],
)
def test_a_ship_that_cannot_be_cut_out_whole_is_not_pasted(source):
    for seed in range(5):
        assert (paste(sample(sea()), seed, source, crowd_prob=1)['img'] == SEA).all()


def test_samples_with_masks_are_refused():
    with pytest.raises(ValueError, match='no masks'):
        paste(dict(sample(sea()), gt_masks=[]), 0)
