import os

import numpy as np

from mmship.deploy import cache
from mmship.deploy.predictor import open_predictor


def test_the_models_used_longest_ago_make_room(tmp_path, monkeypatch):
    monkeypatch.setenv('MMSHIP_CACHE', str(tmp_path))
    monkeypatch.setattr(cache, 'MAX_BYTES', 250)
    for name, used in dict(a=3, b=1, c=2).items():
        (tmp_path / 'models' / name).mkdir(parents=True)
        (tmp_path / 'models' / name / 'model.bin').write_bytes(bytes(100))
        os.utime(tmp_path / 'models' / name, (used, used))
    cache.make_room()
    assert sorted(os.listdir(tmp_path / 'models')) == ['a', 'c']


def test_new_weights_under_an_old_name_get_a_folder_of_their_own(tmp_path):
    folders = []
    for content in (b'one', b'two', b'one'):
        (tmp_path / 'best.safetensors').write_bytes(content)
        folders.append(cache.folder_for(tmp_path / 'best.safetensors'))
    assert folders[0] == folders[2] != folders[1]


def test_a_shape_is_compiled_once_however_the_model_was_opened(tmp_path, monkeypatch):
    monkeypatch.setenv('MMSHIP_CACHE', str(tmp_path))
    counts = []
    for _ in ('converted', 'cached'):
        open_predictor('msa-det', 'cpu').predict(np.zeros((64, 96, 3), np.uint8), 0, resize=False)
        counts.append(len(list(tmp_path.rglob('*.blob'))))
    assert counts == [4, 4]  # The trunk, and the towers of three levels.
