import cv2
import numpy as np
import pytest
import torch

from mmship.datasets import unpaired
from mmship.errors import UserError


@pytest.fixture
def folder(tmp_path):
    """Blue grows to the right and green downwards; red is 0 if clear and 200 in weather."""
    for name, red in ('clear/a.png', 0), ('weather/day 1/буря.PNG', 200):
        blue, green = np.meshgrid(np.linspace(0, 255, 300), np.linspace(0, 255, 200))
        image = np.dstack([blue, green, np.full_like(blue, red)]).round().astype(np.uint8)
        (tmp_path / name).parent.mkdir(parents=True)
        cv2.imencode('.png', image)[1].tofile(tmp_path / name)
    for litter in 'clear/._a.png', 'clear/notes.txt':
        (tmp_path / litter).write_text('no photo')
    return tmp_path


def test_a_crop_is_where_its_centre_says_mirrored_or_not(folder):
    torch.manual_seed(0)
    items = list(unpaired.UnpairedWeatherDataset(folder, pairs=20))
    assert len(items) == 20
    assert len({int(item['clear']['thumbnail'][0, 0, 0]) for item in items}) == 2
    for item in items:
        for domain, red in ('clear', 0), ('weather', 200):
            view = item[domain]
            x, y = ((view['centre'] + 1) * 24).long()
            colour = view['crop'].float().mean((1, 2)).tolist()
            assert colour == pytest.approx(view['thumbnail'][:, y, x].tolist(), abs=4)
            assert colour[2] == red


def test_every_bad_photo_is_named(folder):
    (folder / 'clear/text.jpg').write_text('no photo')
    (folder / 'weather/cut.png').write_bytes((folder / 'clear/a.png').read_bytes()[:200])
    with pytest.raises(UserError, match=r'(?s)clear/text\.jpg.*weather/cut\.png'):
        unpaired.UnpairedWeatherDataset(folder)


def test_missing_and_overfull_folders_are_refused(folder, monkeypatch):
    with pytest.raises(UserError, match='clear/ and weather/'):
        unpaired.UnpairedWeatherDataset(folder / 'clear')
    monkeypatch.setattr(unpaired, 'MAX_PHOTOS', 0)
    with pytest.raises(UserError, match='the limit is 0'):
        unpaired.UnpairedWeatherDataset(folder)
