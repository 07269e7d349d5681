import itertools

import pytest
import torch
from mmcv.ops import deform_conv2d
from torch import nn

from mmship.models.layers.deform_conv import mmcv_conv, sampled_conv
from mmship.models.layers.efe import EFE
from mmship.models.layers.orl import ORL
from mmship.models.necks.ord import ORD
from mmship.registry import MODELS


def deformable(x, offset, weight):
    """Equation 10, with bilinear sampling as a sum of tents over all cells."""
    rows, columns = torch.arange(x.shape[2]), torch.arange(x.shape[3])
    out = 0
    for tap, (i, j) in enumerate(itertools.product(range(3), repeat=2)):
        down = rows[:, None] + i - 1 + offset[:, 2 * tap]
        across = columns + j - 1 + offset[:, 2 * tap + 1]
        tents = [
            (1 - (p[..., None] - q).abs()).relu() for p, q in ((down, rows), (across, columns))
        ]
        sample = torch.einsum('nhwy,nhwx,ncyx->nchw', *tents, x)
        out = out + torch.einsum('kc,nchw->nkhw', weight[:, :, i, j], sample)
    return out


def orl(w, x, at=''):
    def statistics(t):
        return t.mean(1, keepdim=True), (t.var(1, keepdim=True, correction=0) + 1e-5).sqrt()

    x1 = w.conv(f'{at}expand', w.conv(f'{at}reduce', x).relu())
    (mean0, std0), (mean1, std1) = statistics(x), statistics(x1)
    gamma, beta = (w[f'{at}norm.{name}'][:, None, None] for name in ('weight', 'bias'))
    return x + w[f'{at}alpha'].tanh() * (gamma * ((x1 - mean1) / std1 * std0 + mean0) + beta)


def efe(w, x, at=''):
    t = w.cba(f'{at}conv', w.cba(f'{at}reduce', x, act=torch.relu), act=torch.relu)
    return x + deformable(t, w.conv(f'{at}offset', t), w[f'{at}weight'])


def test_orl_with_attention_follows_its_equations(check_equations):
    def equations(w, x):
        x1, heads = w.conv('expand', w.conv('reduce', x).relu()), []
        for q, k in zip(x.chunk(8, 1), x1.chunk(8, 1), strict=True):
            product = torch.einsum('nihw,njhw->nij', k, k)
            q, product = (
                q / q.norm(dim=1, keepdim=True),
                product / product.norm(dim=2, keepdim=True),
            )
            heads.append(torch.einsum('nihw,nij->njhw', q, product))
        gamma, beta = (w[f'norm.{name}'][:, None, None] for name in ('weight', 'bias'))
        return x + w['alpha'].tanh() * (gamma * torch.cat(heads, 1) + beta)

    norm = dict(type='mmship.AttentionXNorm')
    check_equations(lambda: ORL(48, norm), equations, (2, 48, 7, 10), tolerance=0.3)


class OneLevel(ORD):
    def forward(self, shallow, deep):
        (out,) = super().forward([shallow], [deep])
        return out


@pytest.mark.parametrize('off', [(), ('orl',), ('cross_weighting',), ('efe',), ('orl', 'efe')])
def test_ord_follows_its_equations(check_equations, off):
    def equations(w, low, high):
        y = torch.cat([low, high], 1)
        if 'orl' not in off:
            y = orl(w, y, 'levels.0.orl.')
        if 'cross_weighting' not in off:
            w_low, w_high = y.sigmoid().chunk(2, 1)
            y = torch.cat([low + w_high * high, high + w_low * low], 1)
        if 'efe' not in off:
            y = efe(w, y, 'levels.0.efe.')
        share = w['levels.0.blend'].sigmoid()
        return share * y[:, 48:] + (1 - share) * y[:, :48]

    shape = 2, 48, 7, 10
    check_equations(
        lambda: OneLevel([48], **dict.fromkeys(off, False)), equations, shape, shape, tolerance=0.3
    )


def test_efe_alone_follows_its_equations(check_equations):
    check_equations(lambda: EFE(32, reduction=4), efe, (2, 32, 6, 9), tolerance=0.3)


def test_parameters_and_a_pyramid():
    neck = MODELS.build(dict(type='mmship.ORD', in_channels=[128, 256, 512]))
    counts = [sum(p.numel() for p in level.parameters()) for level in neck.levels]
    assert counts == [79_220, 310_484, 1_229_204]
    assert all(level.blend == 0 and level.orl.alpha == 0 for level in neck.levels)
    maps = [torch.ones(2, 128, 4, 8), torch.ones(2, 256, 2, 4), torch.ones(2, 512, 1, 2)]
    out = neck(maps, maps)
    assert isinstance(out, tuple)
    assert [x.shape for x in out] == [x.shape for x in maps]
    sum(x.sum() for x in out).backward()
    assert all(p.grad.isfinite().all() for p in neck.parameters())


def test_refuses_unequal_maps():
    with pytest.raises(ValueError, match='equal shapes'):
        ORD([16])([torch.ones(2, 8, 4, 4)], [torch.ones(2, 24, 4, 4)])


def test_parts_take_configs():
    class Doubling(nn.Module):
        def __init__(self, in_channels):
            super().__init__()

        def forward(self, x, branch):
            return 2 * x

    neck = ORD([16], orl=dict(norm=dict(type=Doubling)), efe=dict(type='mmship.EFE', reduction=4))
    (level,) = neck.levels
    assert isinstance(level.orl, ORL)
    assert level.efe.weight.shape == (32, 8, 3, 3)
    nn.init.constant_(level.orl.alpha, 100)
    assert level.orl(torch.ones(1, 32, 2, 3)).eq(3).all()


def results(function, *inputs):
    inputs = [x.clone().requires_grad_() for x in inputs]
    out = function(*inputs)
    upstream = torch.randn(out.shape, generator=torch.Generator().manual_seed(1))
    return [out, *torch.autograd.grad(out, inputs, upstream.to(out.dtype))]


@pytest.mark.parametrize('function', [sampled_conv, mmcv_conv])
@pytest.mark.parametrize('offsets', ['zero', 'whole', 'near', 'far'])
@pytest.mark.parametrize('layout', [torch.contiguous_format, torch.channels_last])
def test_deformable_convolution_equals_mmcvs(function, offsets, layout):
    torch.manual_seed(0)
    x, offset, weight = torch.randn(3, 4, 7, 11), torch.randn(3, 18, 7, 11), torch.randn(5, 4, 3, 3)
    offset = dict(zero=0 * offset, whole=offset.round(), near=offset, far=6 * offset)[offsets]
    expected = results(lambda *t: deform_conv2d(*t, 1, 1, 1, 1, 1, False, 1), x, offset, weight)
    ours = results(function, *(t.to(memory_format=layout) for t in (x, offset, weight)))
    if function is sampled_conv:
        # Exactly one cell outside, mmcv's kernel gives no gradient but torchvision's gives one.
        tap = torch.arange(9)[:, None, None]
        down = offset[:, 0::2] + torch.arange(7)[:, None] + tap // 3 - 1
        across = offset[:, 1::2] + torch.arange(11) + tap % 3 - 1
        expected[2][((down == -1) | (across == -1)).repeat_interleave(2, 1)] = 0
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize('function', [sampled_conv, mmcv_conv])
def test_positions_stay_exact_under_autocast(function):
    torch.manual_seed(0)
    x, offset = torch.randn(2, 4, 3, 300).bfloat16(), torch.randn(2, 18, 3, 300).bfloat16()
    weight = torch.randn(5, 4, 3, 3)
    with torch.autocast('cpu', torch.bfloat16):
        out = function(x, offset, weight)
    expected = deformable(x.double(), offset.double(), weight.double())
    assert out.dtype == torch.bfloat16
    assert (out - expected).norm() < 0.01 * expected.norm()
