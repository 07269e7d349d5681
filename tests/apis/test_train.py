import csv
import json
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
import torch
from mmengine.hooks import Hook

from mmship.apis import test as scoring
from mmship.apis.train import build_trainer
from mmship.cli import main
from mmship.engine import loops
from mmship.errors import UserError
from mmship.runtime.checkpoints import read_checkpoint
from mmship.runtime.weights import read_weights

SMALL = dict(img_size=64, batch_size=4)
LATE_MOSAIC = {'default_hooks.close_mosaic.last': 0.5}


def run(scenes, folder, config='yolo11n', hooks=None, **options):
    runner = build_trainer(config, scenes, folder, **options)
    hook = Hook()
    vars(hook).update(hooks or {})
    runner.register_hook(hook, 'LOWEST')
    runner.train()
    return runner


def history(folder):
    with (folder / 'history.csv').open() as file:
        return [{**row, 'seconds': None} for row in csv.DictReader(file)]


@pytest.fixture(scope='module')
def whole(scenes, tmp_path_factory):
    """An unbroken run of four epochs, and what each of its steps saw."""
    folder, steps = tmp_path_factory.mktemp('whole'), []

    def watch(runner, **_):
        closed = runner.train_dataloader.dataset.pipeline[0].closed
        steps.append((runner.optim_wrapper.get_lr()['lr'][0], closed))

    hooks = dict(before_train_iter=watch)
    run(scenes, folder, hooks=hooks, epochs=4, cfg_options=LATE_MOSAIC, **SMALL)
    return SimpleNamespace(folder=folder, steps=steps, best=folder / 'best.safetensors')


def test_the_schedule_fits_the_epochs(whole):
    rates, closed = zip(*whole.steps, strict=True)
    decay = [0.002 * (1 - 0.99 * step / 8) for step in range(8)]
    assert rates == pytest.approx([0.01 * decay[0], *decay[1:]])
    assert closed == (False,) * 4 + (True,) * 4
    assert [row['epoch'] for row in history(whole.folder)] == ['1', '2', '3', '4']
    assert (whole.folder / 'curves.png').stat().st_size > 5000


def test_the_schedule_fits_the_minutes(scenes, tmp_path, monkeypatch):
    clock, seen = SimpleNamespace(now=0.0), []
    monkeypatch.setattr(loops, 'time', SimpleNamespace(monotonic=lambda: clock.now))

    def step(runner, **_):
        seen.append(runner.train_loop.progress)
        clock.now += 12

    options = {'default_hooks.logger.interval': 1}
    run(
        scenes, tmp_path, hooks=dict(after_train_iter=step), minutes=1, cfg_options=options, **SMALL
    )
    assert seen == pytest.approx([0, 0.2, 0.4, 0.6, 0.8])
    log = next(tmp_path.glob('*/*.log')).read_text()
    assert re.findall(r'\(train\).* eta: 0:00:(\d+)', log)[1:] == ['48', '36', '24', '12']
    assert [bool(row['AP']) for row in history(tmp_path)] == [True] * 3


def test_a_validation_that_spends_the_minutes_is_the_last(scenes, tmp_path, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(loops, 'time', SimpleNamespace(monotonic=lambda: clock.now))

    def validate(runner, **_):
        clock.now += 40

    run(scenes, tmp_path, hooks=dict(before_val=validate), minutes=1, **SMALL)
    assert len(history(tmp_path)) == 1


@pytest.mark.parametrize('killed_after', [1, 3])
def test_a_resumed_run_equals_an_unbroken_one(whole, scenes, tmp_path, killed_after):
    def kill(runner, batch_idx, **_):
        if (runner.epoch, batch_idx) == (killed_after, 1):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hooks = dict(before_train_iter=kill)
        run(scenes, tmp_path, hooks=hooks, epochs=4, cfg_options=LATE_MOSAIC, **SMALL)
    # No flag is repeated, and loader workers change nothing.
    run(None, tmp_path, resume=True, cfg_options={'train_dataloader.num_workers': 1})

    ours, expected = (read_checkpoint(folder / 'last.pth') for folder in (tmp_path, whole.folder))
    for key in ('state_dict', 'ema_state_dict', 'best'):
        torch.testing.assert_close(ours[key], expected[key], rtol=0, atol=0)
    torch.testing.assert_close(ours['optimizer']['state'], expected['optimizer']['state'])
    assert history(tmp_path) == history(whole.folder)


def test_the_best_weights_are_the_average_that_was_validated(scenes, tmp_path):
    run(scenes, tmp_path, epochs=1, **SMALL)
    state, card = read_weights(tmp_path / 'best.safetensors')
    checkpoint = read_checkpoint(tmp_path / 'last.pth')
    assert card.training['validation']['coco/bbox_mAP'] == checkpoint['best']['score']
    assert (card.classes, card.img_size, card.training['epoch']) == (['ship'], 64, 1)
    name = 'backbone.stem.conv.weight'
    assert torch.equal(state[name], checkpoint['state_dict'][name])
    assert not torch.equal(state[name], checkpoint['ema_state_dict'][f'module.{name}'])


def test_another_seed_gives_another_run_without_the_test_split(whole, scenes, tmp_path):
    data = shutil.copytree(scenes, tmp_path / 'data')
    (data / 'annotations' / 'test.json').unlink()

    def stop(runner):
        runner.train_loop.stop_training = True

    hooks = dict(after_train_epoch=stop)
    run(data, tmp_path, hooks=hooks, epochs=4, seed=1, cfg_options=LATE_MOSAIC, **SMALL)
    assert history(tmp_path)[0]['loss'] != history(whole.folder)[0]['loss']


def test_a_used_work_folder_is_refused(whole, scenes, tmp_path):
    with pytest.raises(UserError, match='continue it with --resume'):
        build_trainer('yolo11n', scenes, whole.folder)
    with pytest.raises(UserError, match='is a run of yolo11_n_100e_ssdd'):
        build_trainer('msa-det', scenes, whole.folder, resume=True)
    shutil.copy(whole.best, tmp_path)
    for resume in (True, whole.folder / 'last.pth'):
        with pytest.raises(UserError, match='holds the weights of a run'):
            build_trainer('yolo11n', scenes, tmp_path, resume=resume)


def test_a_diverged_run_names_its_losses_and_keeps_its_checkpoint(scenes, tmp_path):
    def spoil(runner):
        if runner.epoch == 1:
            runner.network.bbox_head.cls_towers[0][-1].bias.data.fill_(torch.nan)

    with pytest.raises(UserError, match=r'step 3 \(loss=nan, loss_cls=nan, loss_bbox='):
        run(scenes, tmp_path, hooks=dict(before_train_epoch=spoil), epochs=3, **SMALL)
    checkpoint = read_checkpoint(tmp_path / 'last.pth')
    assert checkpoint['meta']['epoch'] == 1
    assert all(tensor.isfinite().all() for tensor in checkpoint['state_dict'].values())


def test_the_saved_config_trains_afresh_and_the_rate_can_follow_the_batch(whole, tmp_path):
    saved = whole.folder / 'yolo11_n_100e_ssdd.py'
    before = saved.read_text()
    scoring.test(saved, whole.best, work_dir=whole.folder, split='val')
    assert saved.read_text() == before
    runner = run(None, tmp_path, saved, epochs=1, auto_scale_lr=True)
    assert runner.iter == 2
    assert runner.optim_wrapper.param_groups[0]['initial_lr'] == pytest.approx(0.002 * 4 / 32)


def test_load_from_starts_from_a_weights_file(whole, scenes, tmp_path):
    options = {'load_from': str(whole.best), 'optim_wrapper.optimizer.lr': 0.0}
    run(scenes, tmp_path, epochs=1, cfg_options=options, **SMALL)
    before, after = (read_weights(path)[0] for path in (whole.best, tmp_path / 'best.safetensors'))
    assert torch.equal(before['backbone.stem.conv.weight'], after['backbone.stem.conv.weight'])


def test_weights_are_not_scored_as_another_network(whole, scenes, tmp_path):
    for weights in (whole.best, whole.folder / 'last.pth'):
        with pytest.raises(UserError, match='trained with another backbone'):
            scoring.test('msa-det', weights, scenes, tmp_path)


def test_masks_train_and_score(scenes, tmp_path):
    options = {'model.test_cfg.score_thr': 0, 'model.test_cfg.max_per_img': 7}
    run(scenes, tmp_path, 'yolo11s-seg', epochs=1, **SMALL)
    best = tmp_path / 'best.safetensors'
    metrics = scoring.test('yolo11s-seg', best, scenes, tmp_path, cfg_options=options)
    assert metrics['coco/max_dets'] == 7
    assert {'coco/bbox_mAP', 'coco/segm_mAP'} <= metrics.keys()
    found = json.loads((tmp_path / 'predictions.json').read_text())
    assert [entry['segmentation']['size'] for entry in found] == [[128, 128]] * 35


def test_a_mask_model_counts_the_ships_that_have_no_mask(scenes, tmp_path):
    labels = shutil.copytree(scenes, tmp_path / 'data') / 'annotations' / 'train.json'
    coco = json.loads(labels.read_text())
    del coco['annotations'][0]['segmentation'], coco['annotations'][2]['segmentation']
    labels.write_text(json.dumps(coco))
    with pytest.raises(UserError, match=f'2 of {len(coco["annotations"])} instances have a box'):
        run(tmp_path / 'data', tmp_path / 'run', 'yolo11s-seg', epochs=1, **SMALL)


def test_an_unknown_part_is_named(scenes, tmp_path):
    with pytest.raises(UserError, match='ASFFF is not in the'):
        build_trainer('msa-det', scenes, tmp_path, cfg_options={'model.neck.type': 'ASFFF'})


def test_two_ranks_train_and_their_score_is_that_of_one(scenes, tmp_path):
    """Five images do not divide between two ranks, and the shipped model has a score to lose."""
    launch = [sys.executable, '-m', 'torch.distributed.run', '--nproc-per-node=2', '--standalone']
    launch += ['--local-addr=127.0.0.1', '-m', 'mmship', 'train', 'msa-det']
    flags = f'--img-size 128 --batch-size 2 --epochs 1 --no-amp --data {scenes}'.split()
    flags += ['--work-dir', tmp_path, '--cfg-options', 'optim_wrapper.optimizer.lr=1e-5']
    subprocess.run([*launch, *flags, 'load_from=msa-det'], check=True, timeout=300)
    assert read_checkpoint(tmp_path / 'last.pth')['meta']['iter'] == 2

    best = tmp_path / 'best.safetensors'
    two = read_weights(best)[1].training['validation']
    one = scoring.test('msa-det', best, scenes, tmp_path / 'one', split='val')
    assert one['coco/bbox_mAP'] > 0.1
    assert two == pytest.approx(one, abs=1e-6)


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        ('train nothing', 'see `mmship models`'),
        ('train msa-det --data .', 'mmship prepare'),
        ('train msa-det --data DATA --epochs 0', 'must be above 0'),
        ('train msa-det --data DATA --minutes nan', 'must be above 0'),
        ('train msa-det --data DATA --img-size 20', 'image size'),
        ('train msa-det --data DATA --batch-size 0', 'batch size'),
        ('train msa-det --data DATA --cfg-options lr', 'KEY=VALUE'),
        ('train msa-det --data DATA --resume lost.pth', 'does not exist'),
        ('test msa-det lost.safetensors --data DATA', 'neither a file'),
        ('test weather-gan msa-det', 'no test split'),
    ],
)
def test_a_mistake_gets_one_line(scenes, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert main(arguments.replace('DATA', str(scenes)).split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not any(tmp_path.iterdir())
