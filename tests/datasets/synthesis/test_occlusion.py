import cv2
import numpy as np
import pytest

from mmship.datasets.synthesis.occlusion import MAX_HIDDEN, draw_counts, is_stage, occlude
from tests.datasets.synthesis import photos
from tests.datasets.synthesis.photos import WATERLINE, fleet, photo, ship, silhouettes

FLEET = fleet()


def paste(image, masks, seed, *counts, donors=FLEET, **options):
    return occlude(
        image, silhouettes(masks), donors, np.random.default_rng(seed), *counts, **options
    )


def grown(mask, by):
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)) > 0


@pytest.mark.parametrize('seed', range(15))
def test_labels_describe_the_picture(seed):
    image, masks = photo()
    scene = paste(image, masks, seed, 3, 2)
    assert np.array_equal(image, photo()[0])
    assert len(scene.masks) == len(scene.boxes) == len(scene.hidden) == 1 + len(scene.donors) > 2
    assert scene.masks.sum(axis=0).max() == 1
    pasted = scene.masks[1:].any(axis=0)
    assert np.array_equal(scene.masks[0], masks[0] & ~pasted)
    assert scene.hidden[0] == pytest.approx((masks[0] & pasted).sum() / masks[0].sum())
    assert scene.hidden.max() <= MAX_HIDDEN
    for mask, box in zip(scene.masks, scene.boxes, strict=True):
        rows, columns = np.nonzero(mask)
        assert box.tolist() == [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    # The photo's ship is red and the pasted ones are green.
    _, green, red = np.moveaxis(scene.image.astype(int), 2, 0)
    assert (green > red + 30)[~grown(~pasted, 1)].all()
    assert (red > green + 30)[(scene.masks[0] > 0) & ~grown(pasted, 1)].all()
    above_water = ~grown(pasted, 3)[:130]
    assert np.array_equal(scene.image[:130][above_water], image[:130][above_water])


@pytest.mark.parametrize('share', [0.1, 0.3, 0.5, 0.7])
def test_the_chosen_share_is_covered_by_a_nearer_ship(share):
    image, masks = photo()
    for seed in range(5):
        scene = paste(image, masks, seed, cover=(share, share))
        assert 1 - scene.masks[0].sum() / masks.sum() == pytest.approx(share, abs=0.02)
        assert scene.hidden[1] == 0
        assert scene.boxes[1, 3] > WATERLINE
        assert scene.masks[1].sum() <= scene.donors[0].area


def test_a_ship_is_never_enlarged():
    boat = photos.donors_of(*photo(ship(length=60, height=40), colour=photos.GREEN))
    assert paste(*photo(), 0, donors=boat, cover=(0.1, 0.1)).masks[1].sum() <= boat[0].area
    assert paste(*photo(), 0, donors=boat, cover=(0.5, 0.5)) is None


def test_a_ship_cut_in_two_stays_one_instance():
    image, masks = photo(ship(10, 300, 40))
    scenes = [paste(image, masks, seed, donors=FLEET[:1], cover=(0.4, 0.5)) for seed in range(10)]
    pieces = [cv2.connectedComponents(s.masks[0])[0] - 1 for s in scenes if s and len(s.masks) == 2]
    assert max(pieces) >= 2


def test_a_nearer_ship_of_the_photo_stays_in_front():
    image, masks = photo(ship(), ship(120, 90, 60, waterline=200))
    hidden = 0
    for seed in range(10):
        scene = paste(image, masks, seed, cover=(0.4, 0.5))
        assert np.array_equal(scene.masks[1], masks[1])
        assert np.array_equal(scene.image[masks[1]], image[masks[1]])
        assert scene.masks.sum(axis=0).max() == 1
        hidden += scene.hidden[2]
    assert hidden > 0


def test_ships_stand_on_water_and_not_on_a_quay():
    image, masks = photo()
    image[190:] = (150, 200, 230)
    image[photos.HORIZON :, :60] = (150, 200, 230)
    scenes = [paste(image, masks, seed, 2, 3) for seed in range(15)]
    boxes = np.concatenate([scene.boxes[scene.hidden == 0] for scene in scenes])
    assert len(boxes) > 20
    assert (boxes[:, 3] > photos.HORIZON).all()
    assert (boxes[:, 3] < 190).all()
    assert (boxes[:, [0, 2]].mean(axis=1) > 60).all()


def test_a_pasted_ship_takes_the_light_of_the_photo():
    image, masks = photo()

    def colour(picture):
        scene = paste(picture, masks, 0, donors=FLEET[:1], cover=(0.3, 0.3))
        return np.median(scene.image[scene.masks[1] > 0], axis=0)

    assert colour(image // 3)[1] < 0.6 * colour(image)[1]
    assert np.ptp(colour(image // 3 + 140)) < 0.8 * np.ptp(colour(image))


def test_unsuitable_photos_are_left_alone():
    image, masks = photo()
    rubble = image.copy()
    rubble[WATERLINE:] = (
        np.random.default_rng(0).integers(0, 255, (9, 32, 3)).repeat(10, 0).repeat(10, 1)
    )
    assert is_stage(image, silhouettes(masks))
    for picture, ships in [
        (image, masks[:0]),
        (image, np.zeros_like(masks)),
        (image, masks[[0, 0]]),
        (image[::-1].copy(), masks[:, ::-1]),
        (image[: WATERLINE + 2].copy(), masks[:, : WATERLINE + 2]),
        (rubble, masks),
    ]:
        assert paste(picture, ships, 0) is None
    assert paste(image, masks, 0, donors=[]) is None


def test_counts_average_to_the_papers_mix():
    rng = np.random.default_rng(0)
    large, small = np.mean([draw_counts(1, rng) for _ in range(4000)], axis=0)
    assert 1 + large + small == pytest.approx(3.3, abs=0.05)
    assert small / 3.3 == pytest.approx(0.26, abs=0.015)
    assert draw_counts(9, rng) == (1, 0)
