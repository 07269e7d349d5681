import cv2
import numpy as np
import pytest

from mmship.datasets.synthesis.weather import WEATHERS, fog, rain, snow
from tests.datasets.synthesis.photos import photo

every_kind = pytest.mark.parametrize('model', WEATHERS.values())


def seeded(model, image, seed=0):
    return model(image, np.random.default_rng(seed))


@every_kind
def test_the_seed_decides_the_picture_and_the_input_survives(model):
    image, _ = photo()
    assert np.array_equal(seeded(model, image), seeded(model, image))
    assert not np.array_equal(seeded(model, image), seeded(model, image, 1))
    assert np.array_equal(image, photo()[0])


@every_kind
@pytest.mark.parametrize('shape', [(1, 1, 3), (3, 200, 3), (333, 77, 3)])
def test_any_size_is_kept(model, shape):
    result = seeded(model, np.zeros(shape, np.uint8))
    assert (result.shape, result.dtype) == (shape, np.uint8)
    assert result.min() > 0


@every_kind
def test_the_ship_stays_where_its_mask_is(model):
    image, (mask,) = photo()
    result = seeded(model, image).astype(int)
    found = result[..., 2] > result[..., 0] + 8
    assert (found & mask).sum() / (found | mask).sum() > 0.93


@pytest.mark.parametrize('seed', range(3))
def test_fog_follows_koschmieders_law(seed):
    """I = J t + A (1 - t): two flat scenes give t and A, which must predict a third."""
    black, grey, white = (
        seeded(fog, np.full((96, 128, 3), level, np.uint8), seed)[..., 1].astype(float)
        for level in (0, 100, 250)
    )
    transmission = (white - black) / 250
    airlight = black / (1 - transmission)
    assert np.ptp(airlight) < 8
    assert np.abs(100 * transmission + airlight.mean() * (1 - transmission) - grey).max() < 2
    assert transmission[-5:].mean() > transmission[40:50].mean() + 0.1


def test_rain_falls_in_streaks_and_snow_in_flakes():
    def elongation(model):
        result = seeded(model, np.zeros((640, 640, 3), np.uint8))[..., 1].astype(np.float32)
        across, down = (np.square(cv2.Sobel(result, -1, *axis)).mean() for axis in [(1, 0), (0, 1)])
        return across / down

    assert elongation(rain) > 4
    assert elongation(snow) < 2
