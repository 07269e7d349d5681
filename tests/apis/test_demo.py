import json
from pathlib import Path

import pytest

from mmship.apis import demo
from mmship.cli import main
from mmship.errors import UserError


def test_the_demo_scores_draws_and_says_that_it_is_synthetic(tmp_path, monkeypatch, capsys):
    """A miniature; CI runs the whole demo and checks its score."""
    train = demo.train
    monkeypatch.setattr(demo, 'SCENES', dict(train=4, val=3, test=3))
    monkeypatch.setattr(demo, 'train', lambda *args, **kw: train(*args, **kw, epochs=1))
    assert main(['demo', '--out', str(tmp_path)]) == 0
    assert 'Synthetic SAR scenes' in capsys.readouterr().out
    assert json.loads((tmp_path / 'metrics.json').read_text())['coco/images'] == 3
    assert len(list((tmp_path / 'pictures').iterdir())) == 4


def test_a_second_demo_keeps_the_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (demo.demo_folder(None) / 'data').mkdir(parents=True)
    assert demo.demo_folder(None) == Path('work_dirs/demo-2')
    with pytest.raises(UserError, match='not empty'):
        demo.demo_folder('work_dirs/demo')
