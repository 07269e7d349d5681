import numpy as np
import pytest
import torch
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from mmyolo.registry import MODELS as MMYOLO_MODELS
from mmyolo.utils import register_all_modules
from torchvision.ops import nms

from mmship.models import YOLOHead

SIZES = [(12, 20), (6, 10), (3, 5)]
TEST_CFG = dict(
    score_thr=0.3, nms_pre=1000, nms=dict(type='nms', iou_threshold=0.5), max_per_img=300
)


def make_head(classes=2):
    train_cfg = dict(assigner=dict(type='mmship.SparseTaskAlignedAssigner'))
    return YOLOHead(classes, [8, 8, 8], train_cfg=train_cfg, test_cfg=TEST_CFG)


def random_logits(seed, images=3, classes=2):
    torch.manual_seed(seed)
    slope = -0.4 * torch.arange(16).repeat(4)[:, None, None]
    return (
        [torch.randn(images, classes, *size).requires_grad_() for size in SIZES],
        [(torch.randn(images, 64, *size) + slope).requires_grad_() for size in SIZES],
    )


def ships(*rows):
    rows = torch.tensor(rows).float().view(-1, 5)
    return InstanceData(bboxes=rows[:, :4], labels=rows[:, 4].long())


def expectations(bins):
    shares = bins.unflatten(1, (4, 16)).softmax(2)
    return (shares * torch.arange(16)[:, None, None]).sum(2)


@pytest.mark.parametrize('seed', range(5))
def test_losses_and_gradients_equal_mmyolos(seed):
    register_all_modules(init_default_scope=False)
    assigner = dict(num_classes=2, use_ciou=True, topk=10, alpha=0.5, beta=6.0, eps=1e-9)
    dense = MMYOLO_MODELS.build(
        ConfigDict(
            _scope_='mmyolo',
            type='YOLOv8Head',
            head_module=dict(type='YOLOv8HeadModule', num_classes=2, in_channels=[8, 8, 8]),
            train_cfg=dict(assigner=dict(type='BatchTaskAlignedAssigner', **assigner)),
        )
    )
    truth = [
        ships([10, 10, 70, 50, 0], [30, 18, 91, 61, 1], [100, 5, 155, 90, 0]),
        ships(),
        ships([61, 41, 95, 70, 1]),
    ]
    cls, box = random_logits(seed)
    ours = make_head().loss_by_feat(cls, box, truth, [{}] * 3)
    bins = [x.flatten(2).mT for x in box]
    expected = dense.loss_by_feat(cls, [expectations(x) for x in box], bins, truth, [{}] * 3)
    torch.testing.assert_close(ours, expected)
    grads = [torch.autograd.grad(sum(loss.values()), cls + box) for loss in (ours, expected)]
    torch.testing.assert_close(*grads)


def test_a_ship_between_the_priors_is_still_learnt():
    cls, box = random_logits(0, images=1)
    losses = make_head().loss_by_feat(cls, box, [ships([45, 20, 50, 60, 0])], [{}])
    assert losses['loss_bbox'] > 0


def test_half_precision_logits_give_the_fp32_loss():
    cls, box = ([x.bfloat16() for x in maps] for maps in random_logits(0, images=1))
    head, truth = make_head(), [ships([10.3, 10.7, 70.1, 50.9, 0])]
    with torch.autocast('cpu', torch.bfloat16):
        ours = head.loss_by_feat(cls, box, truth, [{}])
    expected = head.loss_by_feat([x.float() for x in cls], [x.float() for x in box], truth, [{}])
    torch.testing.assert_close(ours, expected, rtol=0, atol=0)


@torch.no_grad()
def test_predictions_equal_a_dense_decoding():
    cls, box = random_logits(1, images=1, classes=1)
    rows = []
    for scores, bins, stride in zip(cls, box, (8, 16, 32), strict=True):
        reach = expectations(bins)[0] * stride
        for y, x in np.ndindex(*scores.shape[2:]):
            centre = (torch.tensor([x, y]) + 0.5) * stride
            corners = [centre - reach[:2, y, x], centre + reach[2:, y, x]]
            rows.append(torch.cat([*corners, scores[0, :, y, x].sigmoid()]))
    rows = torch.stack(rows)
    rows[:, :4] = rows[:, :4].clamp(min=0).minimum(torch.tensor([157, 93, 157, 93]))
    rows[:, :4] /= torch.tensor([0.5, 0.25, 0.5, 0.25])
    rows = rows[rows[:, 4] > 0.3]
    rows = rows[nms(rows[:, :4], rows[:, 4], 0.5)]

    meta = dict(img_shape=(93, 157), scale_factor=(0.5, 0.25))
    (found,) = make_head(1).predict_by_feat(cls, box, [meta], rescale=True)
    assert len(rows) > 10
    torch.testing.assert_close(found.bboxes, rows[:, :4], rtol=0, atol=1e-3)
    torch.testing.assert_close(found.scores, rows[:, 4])
