import pytest
import torch
import torch.nn.functional as F

from mmship.models import ASFF
from mmship.models.necks.asff import LevelFusion

WIDTHS = (8, 16, 24)


class Level(LevelFusion):
    def forward(self, *maps):
        return super().forward(maps)


def up(x, factor):
    return x.repeat_interleave(factor, 2).repeat_interleave(factor, 3)


@pytest.mark.parametrize('target', [0, 1, 2])
def test_equations(check_equations, request, target):
    def equations(w, p3, p4, p5):
        if target == 0:
            maps = [p3, up(w.cba('align.1', p4), 2), up(w.cba('align.2', p5), 4)]
        elif target == 1:
            maps = [w.cba('align.0.0', p3, stride=2), p4, up(w.cba('align.2', p5), 2)]
        else:
            pooled = F.max_pool2d(p3, 3, 2, 1)
            maps = [w.cba('align.0.1', pooled, stride=2), w.cba('align.1.0', p4, stride=2), p5]
        cues = []
        for i, x in enumerate(maps):
            cues.append(w.cba(f'compress.{i}', x))
            if w.training and i > target:
                # The unbiased variance counts the cells of the map before it was upsampled.
                cells, small = x[:, 0].numel(), x[:, 0].numel() / 4 ** (i - target)
                var = w.conv(f'compress.{i}.conv', x).detach().var((0, 2, 3), correction=0)
                shift = small / (small - 1) - cells / (cells - 1)
                w[f'compress.{i}.bn.running_var'] += 0.03 * var * shift
        powers = w.conv('weigh', torch.cat(cues, 1)).exp()
        shares = powers / powers.sum(1, keepdim=True)
        return w.cba('out_conv', sum(shares[:, [i]] * x for i, x in enumerate(maps)))

    shapes = [(2, c, 12 >> i, 20 >> i) for i, c in enumerate(WIDTHS)]
    check_equations(lambda: Level(WIDTHS, target, 16), equations, *shapes)


def test_any_number_of_levels_and_odd_sizes():
    sizes = [(25, 38), (13, 19), (7, 10), (4, 5), (2, 3)]
    maps = [torch.randn(2, 8, *size) for size in sizes]
    assert [y.shape for y in ASFF([8] * 5)(maps)] == [x.shape for x in maps]
