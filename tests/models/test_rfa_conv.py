import copy
import shutil

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from mmship.models.layers import rfa_conv, windows
from mmship.models.layers.conv import CBA
from mmship.models.layers.rfa_conv import RFAConv, run_towers
from mmship.registry import MODELS

FUSED = windows._sums, windows._sums_grad, rfa_conv._attend, rfa_conv._attend_grad


def rfa(w, x, at=''):
    """As published: tile the nine features into a map three times the size, then stride 3."""
    n, c, h, width = x.shape
    pooled = F.conv2d(x, x.new_full((c, 1, 3, 3), 1 / 9), padding=1, groups=c)
    attention = w.conv(f'{at}gate', pooled).reshape(n, c, 9, h, width).softmax(2)
    features = w.bn(f'{at}expand_norm', w.conv(f'{at}expand', x)).relu()
    tiles = (attention * features.reshape(n, c, 9, h, width)).reshape(n, c, 3, 3, h, width)
    tiles = tiles.permute(0, 1, 4, 2, 5, 3).reshape(n, c, 3 * h, 3 * width)
    out = F.conv2d(tiles, w[f'{at}project.weight'].reshape(-1, c, 3, 3), stride=3)
    return w.bn(f'{at}norm', out).relu()


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    for function in FUSED:
        monkeypatch.setattr(function, 'compiled', None)


@pytest.fixture
def short_strips(monkeypatch):
    monkeypatch.setattr(windows, 'CPU_POSITIONS', 96)


@pytest.mark.parametrize('shape', [(3, 6, 7, 10), (4, 6, 1, 37), (4, 6, 29, 1)])
def test_follows_its_equations(check_equations, short_strips, shape):
    check_equations(lambda: RFAConv(6, 10), rfa, shape)


def test_published_form_follows_the_equations(check_equations):
    class Published(RFAConv):
        forward = RFAConv.published

    check_equations(lambda: Published(6), rfa, (3, 6, 7, 10))


def test_towers_that_share_windows(check_equations):
    class Towers(nn.ModuleList):
        def forward(self, x):
            return torch.cat(run_towers(self, x), 1)

    def build():
        towers = [RFAConv(6, 8), RFAConv(8)], [RFAConv(6, 4)], [CBA(6, 4, 3)]
        return Towers(nn.Sequential(*tower) for tower in towers)

    def equations(w, x):
        return torch.cat([rfa(w, rfa(w, x, '0.0.'), '0.1.'), rfa(w, x, '1.0.'), w.cba('2.0', x)], 1)

    check_equations(build, equations, (3, 6, 9, 14), tolerance=0.2)


@pytest.mark.skipif(not shutil.which('g++'), reason='needs a C++ compiler')
@pytest.mark.filterwarnings('error:.*runs uncompiled')
def test_compiled_form_equals_the_published_one(short_strips):
    def results(forward, block, x):
        out = forward(block, x.requires_grad_())
        grads = torch.autograd.grad(out.sin().sum(), [x, *block.parameters()])
        return [t.double() for t in (out, *grads, *block.buffers())]

    torch.manual_seed(0)
    for function in FUSED:
        function.compile()
    for shape in (3, 6, 7, 10), (2, 5, 12, 7):
        block, x = RFAConv(shape[1], 10), torch.randn(shape)
        expected = results(RFAConv.published, copy.deepcopy(block).double(), x.double())
        ours = results(RFAConv.forward, block, x)
        torch.testing.assert_close(ours, expected, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize(('scale', 'shift'), [(0, 0), (0, 3), (1, 30), (1000, 0)])
def test_flat_offset_and_huge_inputs_in_fp32(scale, shift):
    torch.manual_seed(0)
    block, x = RFAConv(4), scale * torch.randn(2, 4, 20, 30) + shift
    expected = copy.deepcopy(block).double().published(x.double())
    out = block(x.requires_grad_())
    torch.testing.assert_close(out.double(), expected, atol=2e-3, rtol=1e-3)
    out.square().sum().backward()
    assert all(t.grad.isfinite().all() for t in (x, *block.parameters()))


@pytest.mark.parametrize('change', ['frozen', 'cumulative'])
def test_obeys_its_norm(change):
    torch.manual_seed(0)
    block = RFAConv(4).double()
    if change == 'frozen':
        block.expand_norm.eval()
    else:
        block.expand_norm.momentum = None
    plain = copy.deepcopy(block)
    for x in torch.randn(2, 2, 4, 5, 6, dtype=torch.float64):
        torch.testing.assert_close(block(x), plain.published(x))
    torch.testing.assert_close(block.state_dict(), plain.state_dict())


def test_only_training_on_a_large_map_starts_the_compiler(monkeypatch):
    monkeypatch.setattr(torch, 'compile', lambda function, **options: function)
    monkeypatch.setattr(windows, 'COMPILE_FROM', 1000)
    RFAConv(4).eval()(torch.ones(2, 4, 20, 20))
    RFAConv(4)(torch.ones(2, 4, 5, 5))
    assert not any(function.compiled for function in FUSED)
    RFAConv(4)(torch.ones(2, 4, 20, 20))
    assert all(function.compiled for function in FUSED)


def test_saves_no_ninefold_map():
    x, sizes = torch.randn(2, 8, 30, 40, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()), lambda _: 0):
        RFAConv(8)(x)
    assert x.numel() <= max(sizes) < 1.2 * x.numel()


def test_exports_with_standard_operators():
    torch.manual_seed(0)
    block, x = RFAConv(4, 6).eval(), torch.randn(1, 4, 5, 7)
    program = torch.export.export(block, (x,))
    assert 'as_strided' not in str(program.graph)
    torch.testing.assert_close(program.module()(x), block(x))


@pytest.mark.parametrize(('width', 'count'), [(64, 744_960), (128, 1_614_336), (32, 393_216)])
def test_parameters_of_a_tower_on_three_levels(width, count):
    pairs = [(channels, width) for channels in (128, 256, 512, width, width, width)]
    blocks = [
        MODELS.build(dict(type='mmship.RFAConv', in_channels=a, out_channels=b)) for a, b in pairs
    ]
    assert sum(p.numel() for block in blocks for p in block.parameters()) == count
