from types import SimpleNamespace

import pytest
import torch
from torch import nn

from mmship.engine import BestWeightsHook, FiniteLossHook, LearningRateHook, NormWarmupHook
from mmship.engine.hooks.ema import GrowingAverage
from mmship.errors import UserError


@pytest.mark.parametrize(
    ('progress', 'linear', 'cosine'),
    [(0.05, 0.47525, 0.496953), (0.1, 0.901, 0.975773), (0.5, 0.505, 0.505), (1, 0.01, 0.01)],
)
def test_learning_rate(progress, linear, cosine):
    assert LearningRateHook().factor(progress) == pytest.approx(linear)
    assert LearningRateHook(cosine=True).factor(progress) == pytest.approx(cosine)


@pytest.mark.parametrize('steps', [200, 2000])
def test_the_average_lags_by_the_same_share_of_any_run(steps):
    model = nn.BatchNorm1d(1)
    average = GrowingAverage(model, window=0.05)
    for step in range(steps + 1):
        model.weight.data.fill_(step / steps)
        model.running_mean.fill_(step / steps)
        average.update_parameters(model)
    # On a ramp, a = c * t solves the update exactly for c = 1 / (1 + window).
    assert average.module.weight.item() == pytest.approx(1 / 1.05, abs=1e-4)
    assert average.module.running_mean.item() == pytest.approx(1 / 1.05, abs=1e-4)


def test_norm_statistics_are_right_after_one_step():
    norm, hook = nn.BatchNorm1d(1, momentum=0.03), NormWarmupHook()
    runner = SimpleNamespace(model=norm, iter=0)
    hook.before_train(runner)
    hook.before_train_iter(runner, 0)
    norm(torch.tensor([[4.0], [6.0]]))
    assert (norm.running_mean.item(), norm.running_var.item()) == (5, 2)
    runner.iter = 1000
    hook.before_train_iter(runner, 0)
    assert norm.momentum == 0.03


@pytest.mark.parametrize(('epochs', 'peak', 'stop'), [(100, 30, 40), (200, 30, 50), (20, 6, 11)])
def test_patience_follows_the_budget(monkeypatch, epochs, peak, stop):
    hook, saved = BestWeightsHook('ap', patience=0.1), []
    loop = SimpleNamespace(stop_training=False)
    monkeypatch.setattr(hook, '_save', lambda _, scores: saved.append(scores['ap']))
    epoch = 0
    while not loop.stop_training and epoch < epochs:
        epoch += 1
        loop.progress = epoch / epochs
        hook.after_val_epoch(SimpleNamespace(train_loop=loop), dict(ap=1000 - abs(epoch - peak)))
    assert (epoch, len(saved), saved[-1]) == (stop, peak, 1000)


@pytest.mark.parametrize(
    ('ap_peak', 'ap50_peak', 'kept'), [(35, 30, 35), (60, 30, 40), (15, 30, 15)]
)
def test_one_figure_may_stop_the_run_while_another_picks_the_weights(
    monkeypatch, ap_peak, ap50_peak, kept
):
    hook, saved = BestWeightsHook('ap', patience=0.1, stop_monitor='ap50'), []
    loop = SimpleNamespace(stop_training=False)
    monkeypatch.setattr(hook, '_save', lambda *_: saved.append(epoch))
    for epoch in range(1, 101):
        loop.progress = epoch / 100
        scores = dict(ap=100 - abs(epoch - ap_peak), ap50=200 - abs(epoch - ap50_peak))
        hook.after_val_epoch(SimpleNamespace(train_loop=loop), scores)
        if loop.stop_training:
            break
    assert (epoch, saved[-1]) == (ap50_peak + 10, kept)


@pytest.mark.parametrize(
    ('stored', 'stop_monitor'), [(dict(score=0.6), None), (dict(score=0.6, stop_score=0.9), 'ap50')]
)
def test_patience_goes_on_from_a_checkpoint(tmp_path, stored, stop_monitor):
    (tmp_path / 'best.safetensors').touch()
    hook = BestWeightsHook('ap', patience=0.1, stop_monitor=stop_monitor)
    loop = SimpleNamespace(stop_training=False, progress=0.4)
    runner = SimpleNamespace(train_loop=loop, work_dir=tmp_path, _resume=True)
    hook.after_load_checkpoint(runner, dict(best=dict(stored, progress=0.3, checks_since=9)))
    hook.after_val_epoch(runner, dict(ap=0.5, ap50=0.8))
    assert loop.stop_training


def test_weights_that_a_finite_loss_spoilt_stop_the_run():
    network = nn.Linear(1, 1)
    network.bias.data.fill_(torch.nan)
    with pytest.raises(UserError, match='bias is not finite after epoch 3'):
        FiniteLossHook().after_train_epoch(SimpleNamespace(network=network, epoch=2))
