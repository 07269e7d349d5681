import cv2
import numpy as np
import pytest

from mmship.datasets.prepared import read_prepared
from mmship.datasets.synthesis.sar import simulate, write_scenes
from mmship.errors import UserError


@pytest.fixture(scope='module')
def scenes(tmp_path_factory):
    data = tmp_path_factory.mktemp('sar') / 'data'
    write_scenes(data, dict(train=50, val=4, test=3), size=256, seed=0)
    return read_prepared(data)


def test_the_set_is_varied(scenes):
    assert [len(scenes.split(name)) for name in ('train', 'val', 'test')] == [50, 4, 3]
    assert len({record.encoded() for record in scenes.records}) == 57
    assert {record.scene for record in scenes.records} == {'inshore', 'offshore'}
    assert 0 < sum(not record.instances for record in scenes.records) < 12
    outlines = [ship.segmentation[0] for record in scenes.records for ship in record.instances]
    lengths = [max(cv2.minAreaRect(np.float32(o).reshape(-1, 2))[1]) for o in outlines]
    assert 11.9 < min(lengths) < 14 and 75 < max(lengths) < 90.1


def test_labels_lie_on_bright_separate_ships(scenes):
    for record in scenes.records:
        image = record.pixels()[..., 0]
        masks = [ship.mask(256, 256) for ship in record.instances]
        assert np.sum(masks, axis=0).max() <= 1
        for ship, mask in zip(record.instances, masks, strict=True):
            x, y, width, height = ship.bbox
            assert min(x, y) >= 0 and max(x + width, y + height) <= 256
            around = cv2.dilate(mask.astype(np.uint8), np.ones((7, 7))).view(bool) & ~mask
            assert image[mask].mean() > max(130, 1.5 * np.median(image[around]))


def test_speckle_grows_with_the_echo():
    """One to three looks of Rayleigh speckle vary by 52% to 29% of the mean, however bright."""
    means, spreads = [], []
    for seed in range(20):
        image, _, scene = simulate(256, np.random.default_rng(seed))
        if scene == 'offshore':
            patches = image.reshape(16, 16, 16, 16)
            means.append(np.median(patches.mean(axis=(1, 3))))
            spreads.append(np.median(patches.std(axis=(1, 3))) / means[-1])
    assert max(means) > 2 * min(means)
    assert min(spreads) > 0.27 and max(spreads) < 0.58


def test_a_scene_depends_only_on_the_seed_and_its_place(scenes, tmp_path):
    for seed in 0, 1:
        write_scenes(tmp_path / str(seed), dict(val=1), size=256, seed=seed)
        [again] = read_prepared(tmp_path / str(seed)).records
        assert (again.encoded() == scenes.split('val')[0].encoded()) == (seed == 0)


def test_the_smallest_size_works_and_smaller_is_refused(tmp_path):
    write_scenes(tmp_path / 'small', dict(train=30), size=64, seed=0)
    assert sum(len(record.instances) for record in read_prepared(tmp_path / 'small').records) > 30
    with pytest.raises(UserError, match='64 to 4096'):
        write_scenes(tmp_path / 'tiny', dict(train=1), size=63, seed=0)
