import cv2
import numpy as np
import pytest

from mmship.apis.weather_gan import load_weather_gan
from mmship.cli import main
from mmship.errors import UserError
from mmship.registry import MODELS
from mmship.runtime.weights import BEST, Card, save_weights


def photo(rng):
    return cv2.resize(rng.integers(256, size=(6, 6, 3), dtype=np.uint8), (96, 64))


def dusk(image):
    """A dark veil. The untrained generator makes a pale one, so this has to be learnt."""
    return (0.3 * image + 0.7 * 50).astype(np.uint8)


@pytest.fixture(scope='module')
def gan(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp('gan'), np.random.default_rng(0)
    for domain, weather in ('clear', np.copy), ('weather', dusk):
        (folder / domain).mkdir()
        for index in range(24):
            cv2.imwrite(folder / domain / f'{index}.png', weather(photo(rng)))
    command = ['train', 'weather-gan', '--data', str(folder), '--work-dir', str(folder / 'run')]
    budget = ['--epochs', '1', '--batch-size', '4']
    assert main([*command, *budget, '--cfg-options', 'train_dataloader.dataset.pairs=1200']) == 0
    return load_weather_gan(folder / 'run' / BEST)


def test_training_learns_the_weather_of_unpaired_photos(gan):
    rng = np.random.default_rng(1)
    photos = [photo(rng) for _ in range(8)]
    assert np.mean([cv2.absdiff(image, dusk(image)) for image in photos]) > 50
    assert np.mean([cv2.absdiff(gan(image), dusk(image)) for image in photos]) < 15


@pytest.mark.parametrize('size', [(1, 1), (3, 500), (701, 333)])
def test_any_size_goes_through_unchanged(gan, size):
    image = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)[:, ::-1]
    before = image.copy()
    result = gan(image)
    assert (result.shape, result.dtype) == (image.shape, np.uint8)
    assert np.array_equal(image, before)


def test_the_weather_is_seeded(gan):
    image = photo(np.random.default_rng(2))
    first, same, other = (gan(image, np.random.default_rng(seed)) for seed in (0, 0, 1))
    assert np.array_equal(first, same) and not np.array_equal(first, other)
    assert np.array_equal(gan(image), gan(image))


def test_other_pixels_and_other_models_are_refused(gan, tmp_path):
    with pytest.raises(UserError, match='uint8'):
        gan(np.zeros((8, 8, 3), np.float32))
    config = dict(type='mmdet.L1Loss')
    save_weights(tmp_path / BEST, MODELS.build(config).state_dict(), Card(config))
    with pytest.raises(UserError, match='not a weather GAN'):
        load_weather_gan(tmp_path / BEST)
