import pytest
import torch
import torch.nn.functional as F

from mmship.models.layers.maf import MAF
from mmship.registry import MODELS


def maf(w, x, dilations=(2, 3, 4)):
    x1 = F.max_pool2d(x, 5, 1, 2)
    x2 = F.max_pool2d(x1, 5, 1, 2)
    pools = x1, x2, F.max_pool2d(x2, 5, 1, 2)
    branches = []
    for i, pooled in enumerate(pools):
        narrow = w.cba(f'branches.{i}.reduce', pooled)
        dilated = [w.cba(f'branches.{i}.dilated.{j}', narrow, r) for j, r in enumerate(dilations)]
        branches.append(w['branch_weights'][i] * w.cba(f'branches.{i}.join', torch.cat(dilated, 1)))
    part = x.shape[1] // 4
    partial = torch.block_diag(w['gate.partial.weight'], torch.eye(x.shape[1] - part))
    gate = x.mean((2, 3)) @ partial.T @ w['gate.pointwise.weight'].T + w['gate.pointwise.bias']
    return w.cba('fuse', torch.cat([gate.sigmoid()[..., None, None] * x, *branches, pools[2]], 1))


def test_follows_its_equations(check_equations):
    check_equations(lambda: MAF(50), maf, (3, 50, 9, 14))


def test_other_width_and_dilations(check_equations):
    check_equations(lambda: MAF(48, 20, (1, 5)), lambda w, x: maf(w, x, (1, 5)), (3, 48, 17, 11))


def test_a_single_cell():
    assert MAF(24).eval()(torch.ones(1, 24, 1, 1)).shape == (1, 24, 1, 1)


def test_parameters():
    block = MODELS.build(dict(type='mmship.MAF', in_channels=512))
    assert sum(p.numel() for p in block.parameters()) == 1_258_519
    assert block.branch_weights.tolist() == [1, 1, 1]


@pytest.mark.parametrize('arguments', [(11,), (24, 24, ()), (24, 24, (0, 1))])
def test_refuses_bad_arguments(arguments):
    with pytest.raises(ValueError, match=r'12 channels|dilations'):
        MAF(*arguments)
