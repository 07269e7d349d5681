import json
import os

import pytest
import torch
from safetensors.torch import save_file

from mmship.apis.config import load_config
from mmship.errors import UserError
from mmship.registry import MODELS
from mmship.runtime.checkpoints import read_checkpoint, write_checkpoint
from mmship.runtime.model_config import portable
from mmship.runtime.weights import Card, load_model, save_weights


@pytest.mark.parametrize('half', [False, True])
def test_a_file_rebuilds_its_model(tmp_path, half):
    config = load_config('msa-det').model
    model = MODELS.build(config).to(memory_format=torch.channels_last)
    card = Card(portable(config), ['<b>ship'], 320, dict(seed=1))
    save_weights(tmp_path / 'w.safetensors', model.state_dict(), card, half)
    rebuilt, read = load_model(tmp_path / 'w.safetensors')
    assert read == card
    images = torch.rand(2, 3, 64, 96)
    tolerance = 0.2 if half else 1e-2
    torch.testing.assert_close(rebuilt.train()(images), model(images), atol=tolerance, rtol=0)
    assert (tmp_path / 'w.safetensors').stat().st_size < (9e6 if half else 18e6)


@pytest.mark.parametrize(
    ('part', 'named'),
    [
        (dict(type='os.getcwd'), 'os.getcwd'),
        (dict(type='mmdet.os.getcwd'), 'mmdet.os.getcwd'),
        (dict(type='print("x")'), 'print'),
        (dict(type=['mmship.ASFF']), 'not a registered part'),
        (dict(type='mmdet.ResNet', init_cfg=dict(checkpoint='w.pth')), 'init_cfg'),
        (dict(type='ResNet', _scope_='os'), '_scope_'),
    ],
)
def test_a_file_cannot_name_code(tmp_path, part, named):
    card = Card(dict(type='mmdet.SingleStageDetector', neck=[dict(inner=part)]))
    save_weights(tmp_path / 'w.safetensors', {}, card)
    with pytest.raises(UserError, match=named):
        load_model(tmp_path / 'w.safetensors')


@pytest.mark.parametrize(
    ('metadata', 'message'),
    [
        (None, 'not an mmship weights file'),
        (dict(mmship_format='1', card='{'), 'damaged'),
        (dict(mmship_format='2', card=json.dumps(dict(model={}))), 'newer mmship'),
    ],
)
def test_other_files_are_named(tmp_path, metadata, message):
    save_file({}, tmp_path / 'w.safetensors', metadata)
    with pytest.raises(UserError, match=message):
        load_model(tmp_path / 'w.safetensors')


def test_a_checkpoint_runs_no_code(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / 'ran'),)

    torch.save(dict(state_dict={}, extra=MakesFolder()), tmp_path / 'a.pth')
    with pytest.raises(UserError, match='could run code'):
        read_checkpoint(tmp_path / 'a.pth')
    assert not (tmp_path / 'ran').exists()
    torch.save(dict(state_dict={}, meta=dict(config='print(1)', epoch=3)), tmp_path / 'b.pth')
    assert read_checkpoint(tmp_path / 'b.pth')['meta'] == dict(epoch=3)


def test_a_kill_during_a_save_keeps_the_old_checkpoint(tmp_path, monkeypatch):
    path = tmp_path / 'last.pth'
    write_checkpoint(dict(state_dict={}, meta=dict(epoch=1)), path)

    def killed(_, target):
        target.write_bytes(b'half a file')
        raise KeyboardInterrupt

    monkeypatch.setattr(torch, 'save', killed)
    with pytest.raises(KeyboardInterrupt):
        write_checkpoint(dict(state_dict={}, meta=dict(epoch=2)), path)
    assert read_checkpoint(path)['meta'] == dict(epoch=1)
    assert list(tmp_path.iterdir()) == [path]
