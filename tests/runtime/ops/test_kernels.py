"""mmcv.ops against fp64 transcriptions, on whichever kernels are in use (see MMSHIP_OPS)."""

import itertools
import math

import pytest
import torch
from mmcv import ops
from mmcv.ops.multi_scale_deform_attn import MultiScaleDeformableAttnFunction

from mmship.apis.env import ops_in_use
from mmship.errors import UserError

TOLERANCE = {torch.float64: 1e-5, torch.float32: 1e-4, torch.float16: 2e-3, torch.bfloat16: 2e-2}
ON_TORCHVISION = ops_in_use('cpu')['NMS'] == 'torchvision'
needs_mmcv = pytest.mark.skipif(ON_TORCHVISION, reason="needs mmcv's own kernels")
needs_torchvision = pytest.mark.skipif(not ON_TORCHVISION, reason="mmcv's kernels are in use")
BOXES = torch.tensor([[0, 0, 10, 10], [0, 0, 10, 8], [20, 20, 30, 30.0]])
SCORES = torch.tensor([0.9, 0.8, 0.7])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=['cpu', 'cuda'] if torch.cuda.is_available() else ['cpu'])
def device(request):
    return request.param


@pytest.fixture(params=TOLERANCE, ids=str)
def dtype(request):
    return request.param


@pytest.fixture(params=['contiguous', 'channels-last'])
def place(request, device, dtype):
    """Move a tensor to the device, type and layout under test."""

    def convert(tensor):
        tensor = tensor.to(device, dtype)
        if request.param == 'channels-last' and tensor.ndim > 1:
            axis = 1 if tensor.ndim > 2 else 0  # A matrix is stored by columns.
            return tensor.movedim(axis, -1).contiguous().movedim(-1, axis)
        return tensor

    return convert


@pytest.fixture
def check(place, dtype):
    """Compare an op's output, and its gradient for each input, with a reference's in fp64."""

    def compare(op, reference, *inputs):
        ours = [place(tensor).requires_grad_() for tensor in inputs]
        exact = [tensor.detach().cpu().double().clone().requires_grad_() for tensor in ours]
        result, expected = op(*ours), reference(*exact)
        seed = place(torch.randn(expected.shape))
        actual = result, *torch.autograd.grad(result, ours, seed)
        wanted = expected, *torch.autograd.grad(expected, exact, seed.cpu().double())
        for a, b in zip(actual, wanted, strict=True):
            assert a.dtype == dtype
            limit = TOLERANCE[dtype]
            torch.testing.assert_close(a.cpu().double(), b, rtol=limit, atol=limit / 10)

    return compare


def sample(image, y, x):
    """Read (C, H, W) bilinearly at the points (y, x), with zeros outside, as sums of tents."""
    rows = (1 - (y[..., None] - torch.arange(image.shape[1])).abs()).relu()
    columns = (1 - (x[..., None] - torch.arange(image.shape[2])).abs()).relu()
    return torch.einsum('chw,...h,...w->c...', image, rows, columns)


def between_pixels(*shape):
    """Offsets that no type rounds to a whole pixel, where the gradient has a kink."""
    return torch.randint(-2, 2, shape) + torch.randint(1, 8, shape) / 8


def greedy_nms(boxes, scores, threshold, offset):
    def area(x1, y1, x2, y2):
        return max(x2 - x1 + offset, 0) * max(y2 - y1 + offset, 0)

    def iou(a, b):
        shared = area(*map(max, a[:2], b[:2]), *map(min, a[2:], b[2:]))
        return shared / (area(*a) + area(*b) - shared)

    kept = []
    for i in sorted(range(len(scores)), key=lambda i: -scores[i]):
        if all(iou(boxes[i], boxes[k]) <= threshold for k in kept):
            kept.append(i)
    return kept


@pytest.mark.parametrize('offset', [0, 1])
def test_nms(place, offset):
    corners = torch.rand(100, 2) * 30
    boxes = place(torch.cat([corners, corners + 2 + torch.rand(100, 2) * 12], 1))
    scores = place(torch.randperm(100) / 128)
    expected = greedy_nms(boxes.tolist(), scores.tolist(), 0.31, offset)
    assert 10 < len(expected) < 90
    assert ops.nms(boxes, scores, 0.31, offset)[1].tolist() == expected


def test_nms_of_no_boxes(place):
    found, kept = ops.nms(place(torch.zeros(0, 4)), place(torch.zeros(0)), 0.5)
    assert (found.shape, kept.shape, kept.dtype) == ((0, 5), (0,), torch.int64)


def pooled(features, rois, ratio, aligned, reduce=torch.mean):
    """RoIAlign to 3 x 2 bins at half scale, for boxes inside the image."""
    result = []
    for index, *box in rois.tolist():
        x1, y1, x2, y2 = (value / 2 - aligned / 2 for value in box)
        axes = []
        for start, end, bins in (y1, y2, 3), (x1, x2, 2):
            count = bins * (ratio or math.ceil((end - start) / bins))
            axes.append(start + (torch.arange(count).double() + 0.5) * (end - start) / count)
        points = sample(features[int(index)], *torch.meshgrid(*axes, indexing='ij'))
        result.append(reduce(points.unflatten(2, (2, -1)).unflatten(1, (3, -1)), (2, 4)))
    return torch.stack(result)


# These boxes need more digits than bf16 has, and stay fp32 beside features of any type.
ROIS = torch.tensor([[0, 1.3, 2.1, 19.3, 13.7], [1, 4.4, 1.2, 9.1, 15.3], [1, 8.2, 3.3, 21.9, 7.1]])


@pytest.mark.parametrize(('ratio', 'aligned'), [(0, True), (2, False)])
def test_roi_align(check, device, ratio, aligned):
    check(
        lambda x: ops.roi_align(x, ROIS.to(device), (3, 2), 0.5, ratio, 'avg', aligned),
        lambda x: pooled(x, ROIS, ratio, aligned),
        torch.randn(2, 3, 9, 12),
    )


@needs_mmcv
def test_roi_align_max(check):
    check(
        lambda x: ops.roi_align(x.cpu(), ROIS, (3, 2), 0.5, 2, 'max', True),
        lambda x: pooled(x, ROIS, 2, True, torch.amax),
        torch.randn(2, 3, 9, 12),
    )


def test_roi_align_of_no_boxes(place):
    features = place(torch.randn(2, 3, 9, 12)).requires_grad_()
    result = ops.roi_align(features, place(torch.zeros(0, 5)), (3, 2))
    result.sum().backward()
    assert result.shape == (0, 3, 3, 2)
    assert not features.grad.any()


# Stride, padding, dilation, groups and offset groups: no two axes alike, for a 3 x 2 kernel.
GEOMETRY = (2, 1), (1, 2), (1, 2), 2, 2


def deformed(x, offset, mask, weight, bias=None):
    """A deformable convolution of (2, 4, 7, 6) to (2, 6, 4, 8) under GEOMETRY."""
    offset, mask = offset.unflatten(1, (2, 3, 2, 2)), mask.unflatten(1, (2, 3, 2))
    y, z = torch.meshgrid(torch.arange(4) * 2 - 1, torch.arange(8) - 2, indexing='ij')
    result = x.new_zeros(2, 6, 4, 8)
    for n, group, i, j in itertools.product(range(2), range(2), range(3), range(2)):
        dy, dx = offset[n, group, i, j]
        taps = sample(x[n].chunk(2)[group], y + i + dy, z + 2 * j + dx) * mask[n, group, i, j]
        outputs = slice(3 * group, 3 * group + 3)
        result[n, outputs] += torch.einsum('oc,chw->ohw', weight[outputs, :, i, j], taps)
    return result if bias is None else result + bias[:, None, None]


def test_deform_conv(check):
    check(
        lambda x, offset, weight: ops.deform_conv2d(x, offset, weight, *GEOMETRY),
        lambda x, offset, weight: deformed(x, offset, torch.ones(2, 12, 4, 8), weight),
        torch.randn(2, 4, 7, 6),
        between_pixels(2, 24, 4, 8),
        torch.randn(6, 2, 3, 2),
    )


@pytest.mark.parametrize('with_bias', [False, True])
def test_modulated_deform_conv(check, with_bias):
    def op(x, offset, mask, weight, bias=None):
        return ops.modulated_deform_conv2d(x, offset, mask, weight, bias, *GEOMETRY)

    inputs = torch.randn(2, 4, 7, 6), between_pixels(2, 24, 4, 8), torch.rand(2, 12, 4, 8)
    check(op, deformed, *inputs, torch.randn(6, 2, 3, 2), *[torch.randn(6)] * with_bias)


@pytest.mark.parametrize('layer', [ops.DeformConv2dPack, ops.ModulatedDeformConv2dPack])
def test_layers_under_autocast(layer, device):
    conv = layer(4, 6, 3, padding=1).to(device)
    torch.nn.init.normal_(conv.conv_offset.weight, std=0.05)
    x = torch.randn(2, 4, 7, 6, device=device)
    expected = conv(x)
    (expected_grad,) = torch.autograd.grad(expected.sum(), conv.weight)
    conv.to(memory_format=torch.channels_last)
    with torch.autocast(device, torch.bfloat16):
        result = conv(x.contiguous(memory_format=torch.channels_last))
    result.sum().backward()
    torch.testing.assert_close(result.float(), expected, rtol=0.02, atol=0.03)
    torch.testing.assert_close(conv.weight.grad, expected_grad, rtol=0.02, atol=0.15)


@pytest.mark.parametrize('weighted', [False, True])
def test_focal_loss(check, device, weighted):
    target = torch.tensor([0, 2, 1, 1, 2, 0] if weighted else [0, 3, 1, 3, 2, 0])  # 3: background
    weight = torch.tensor([0.5, 1, 2])

    def reference(logits):
        p = logits.sigmoid()
        positive = -0.25 * (1 - p) ** 2 * p.log()
        negative = -0.75 * p**2 * (1 - p).log()
        loss = torch.where(torch.eye(4).bool()[target, :3], positive, negative)
        return loss * weight[target, None] if weighted else loss

    arguments = target.to(device), 2.0, 0.25, weight.to(device) if weighted else None, 'none'
    check(lambda x: ops.sigmoid_focal_loss(x, *arguments), reference, torch.randn(6, 3) * 2)


def test_deformable_attention(check, device):
    shapes, starts = torch.tensor([[4, 8], [2, 4]]), torch.tensor([0, 32])

    def reference(value, locations, weights):
        result = value.new_zeros(2, 5, 2, 4)
        for n, head, level in itertools.product(range(2), repeat=3):
            h, w = shapes[level].tolist()
            image = value[n, starts[level] :][: h * w, head].T.reshape(4, h, w)
            x, y = locations[n, :, head, level].unbind(-1)
            taps = sample(image, y * h - 0.5, x * w - 0.5)
            result[n, :, head] += (taps * weights[n, :, head, level]).sum(-1).T
        return result.flatten(2)

    levels = shapes.to(device), starts.to(device)
    check(
        lambda value, at, w: MultiScaleDeformableAttnFunction.apply(value, *levels, at, w, 64),
        reference,
        torch.randn(2, 40, 2, 4),
        (torch.randint(32, (2, 5, 2, 2, 3, 2)) + 0.5) / 32,
        torch.rand(2, 5, 2, 2, 3),
    )


@needs_mmcv
def test_soft_nms(place):
    found, kept = ops.soft_nms(place(BOXES), place(SCORES), 0.3, method='linear')
    assert kept.tolist() == [0, 2, 1]
    assert found[:, 4].tolist() == pytest.approx([0.9, 0.7, 0.8 * (1 - 0.8)], abs=0.005)


@needs_mmcv
def test_nms_match(place):
    groups = ops.nms_match(place(torch.cat([BOXES, SCORES[:, None]], 1)), 0.5)
    assert [group.tolist() for group in groups] == [[0, 1], [2]]


@needs_torchvision
def test_ops_that_need_a_build_say_so():
    with pytest.raises(UserError, match='run `mmship build-ops`'):
        ops.soft_nms(BOXES, SCORES)
    with pytest.raises(UserError, match='run `mmship build-ops`'):
        ops.roi_align(torch.zeros(2, 3, 9, 12), ROIS, 2, 0.5, 2, 'max')


@pytest.mark.skipif(ops_in_use('cpu')['NMS'] == 'mmcv (installed)', reason='every op exists')
def test_any_other_op_names_itself_and_the_cure():
    with pytest.raises(UserError, match=r'box_iou_rotated.*compiled mmcv'):
        ops.box_iou_rotated(torch.ones(1, 5), torch.ones(1, 5))
