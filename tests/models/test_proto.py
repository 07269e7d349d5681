import pytest
import torch

from mmship.models.layers.proto import DepthwiseProtoNet, ProtoNet
from mmship.registry import MODELS


def stock(w, x):
    x = w.cba('0', x)
    n, _, h, width = x.shape
    x = torch.einsum('nchw,ckij->nkhiwj', x, w['1.weight']).reshape(n, -1, 2 * h, 2 * width)
    return w.cba('3', w.cba('2', x + w['1.bias'][:, None, None]))


def depthwise(w, x):
    for layer in '012':
        x = w.cba(f'{layer}.1', w.cba(f'{layer}.0', x))
    x = x.repeat_interleave(2, 2).repeat_interleave(2, 3)
    return w.cba('5', w.cba('4.1', w.cba('4.0', x)))


@pytest.mark.parametrize(('net', 'equations'), [(ProtoNet, stock), (DepthwiseProtoNet, depthwise)])
def test_follows_its_equations(check_equations, net, equations):
    check_equations(lambda: net(12, 16, 8), equations, (2, 12, 5, 7))


@pytest.mark.parametrize(('name', 'count'), [('ProtoNet', 365_248), ('DepthwiseProtoNet', 76_352)])
def test_parameter_count(name, count):
    net = MODELS.build(dict(type=f'mmship.{name}', in_channels=128, hidden=128))
    assert sum(p.numel() for p in net.parameters()) == count
