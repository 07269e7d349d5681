from functools import partial

import pytest
import torch

from mmship.models import C2PSA, C2f, C3k2


def pair(w, name, x):
    return w.cba(f'{name}.conv2', w.cba(f'{name}.conv1', x))


def c3k(w, name, x):
    main = w.cba(f'{name}.main_conv', x)
    for i in range(2):
        main = main + pair(w, f'{name}.blocks.{i}', main)
    return w.cba(f'{name}.final_conv', torch.cat([main, w.cba(f'{name}.short_conv', x)], 1))


@pytest.mark.parametrize(
    ('block', 'unit'),
    [
        (C3k2, lambda w, name, x: x + pair(w, name, x)),
        (partial(C3k2, c3k=True), c3k),
        (partial(C2f, shortcut=False), pair),
    ],
)
def test_cross_stage_equations(check_equations, block, unit):
    def equations(w, x):
        a, b = w.cba('main_conv', x).chunk(2, 1)
        c = unit(w, 'blocks.0', b)
        return w.cba('final_conv', torch.cat([a, b, c, unit(w, 'blocks.1', c)], 1))

    check_equations(partial(block, 12, 32, num_blocks=2), equations, (2, 12, 6, 10))


def test_c2psa_equations(check_equations):
    def equations(w, x):
        plain = partial(w.cba, act=lambda y: y)
        kept, y = w.cba('main_conv', x).chunk(2, 1)
        attended, values = [], []
        for head in plain('blocks.0.qkv', y).flatten(2).chunk(2, 1):
            q, k, v = head.split([32, 32, 64], 1)
            attended.append(v @ (q.mT @ k / 32**0.5).softmax(-1).mT)
            values.append(v)
        attended, values = (torch.cat(t, 1).view(y.shape) for t in (attended, values))
        y = y + plain('blocks.0.proj', attended + plain('blocks.0.position', values))
        y = y + plain('blocks.0.ffn.1', w.cba('blocks.0.ffn.0', y))
        return w.cba('final_conv', torch.cat([kept, y], 1))

    check_equations(partial(C2PSA, 256), equations, (2, 256, 3, 5))
