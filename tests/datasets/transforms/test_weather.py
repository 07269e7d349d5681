from collections import Counter

import numpy as np
import pytest
from mmdet.registry import TRANSFORMS

from mmship.errors import UserError
from tests.datasets.synthesis.photos import photo

IMAGE = photo()[0][::4, ::4]


def build(**options):
    return TRANSFORMS.build({'type': 'mmship.RandomWeather', **options})


def test_the_stated_share_of_photos_changes_and_says_so():
    np.random.seed(0)
    transform = build(prob=0.6, kinds=['fog', 'snow'])
    results = [transform({'img': IMAGE}) for _ in range(200)]
    counts = Counter(result['weather'] for result in results)
    assert counts == pytest.approx({'clear': 80, 'fog': 60, 'snow': 60}, abs=20)
    assert all(np.array_equal(r['img'], IMAGE) == (r['weather'] == 'clear') for r in results)


def test_numpys_seed_decides_the_picture_in_any_dtype():
    def run(seed, dtype):
        np.random.seed(seed)
        return build(prob=1)({'img': IMAGE.astype(dtype)})['img']

    assert run(0, np.float32).dtype == np.float32
    assert np.array_equal(run(0, np.uint8), run(0, np.float32))
    assert not np.array_equal(run(0, np.uint8), run(1, np.uint8))


def test_bad_weather_gets_no_more():
    assert build(prob=1)({'img': IMAGE, 'weather': 'rain'})['img'] is IMAGE


def test_mistakes_are_named():
    with pytest.raises(UserError, match='hail'):
        build(kinds=['hail'])
    with pytest.raises(UserError, match='colour image'):
        build(prob=1)({'img': IMAGE[..., 0]})
