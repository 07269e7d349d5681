import copy

import numpy as np
import pytest
from mmdet.datasets.transforms import LoadAnnotations, PackDetInputs, RandomFlip, Resize
from mmdet.registry import TRANSFORMS
from mmdet.structures.bbox import HorizontalBoxes

from mmship.errors import UserError
from tests.datasets.synthesis.photos import GREEN, HEIGHT, RED, WIDTH, record


def build(**options):
    return TRANSFORMS.build({'type': 'mmship.RandomOcclusion', 'prob': 1, **options})


def sample(number, label=0, ignore=0, **loading):
    photo = record(number, colour=GREEN if label else RED)
    (ship,) = photo.instances
    x, y, width, height = ship.bbox
    instance = {
        'bbox': [x, y, x + width, y + height],
        'bbox_label': label,
        'mask': ship.segmentation,
        'ignore_flag': ignore,
    }
    results = {
        'img': photo.image,
        'img_path': photo.name,
        'img_shape': (HEIGHT, WIDTH),
        'ori_shape': (HEIGHT, WIDTH),
        'instances': [instance],
    }
    return LoadAnnotations(**{'with_mask': True, **loading})(results)


def primed(seed=0, **options):
    """Return the transform after it has seen six ships of class 1."""
    np.random.seed(seed)
    transform = build(ships=5, **options)
    for number in range(1, 7):
        transform(sample(number, label=1))
    return transform


@pytest.mark.parametrize('poly2mask', [True, False])
@pytest.mark.parametrize('box_type', ['hbox', None])
def test_keys_stay_aligned_and_keep_their_types(poly2mask, box_type):
    before = sample(0, poly2mask=poly2mask, box_type=box_type)
    before['gt_instances_ids'] = np.array([7], np.int32)
    after = primed()(copy.deepcopy(before))
    masks = after['gt_masks'].to_ndarray()
    count = len(masks)
    assert count > 2
    for key in before:
        assert type(after[key]) is type(before[key])
        assert getattr(after[key], 'dtype', None) == getattr(before[key], 'dtype', None)
    assert after['gt_bboxes_labels'].tolist() == [0] + [1] * (count - 1)
    assert after['gt_ignore_flags'].tolist() == [False] * count
    assert after['gt_instances_ids'].tolist() == list(range(7, 7 + count))
    assert masks.sum(axis=0).max() == 1
    boxes = after['gt_bboxes'].numpy() if box_type else after['gt_bboxes']
    assert np.array_equal(boxes, after['gt_masks'].get_bboxes('hbox').numpy())
    hidden = 1 - masks[0].sum() / before['gt_masks'].to_ndarray().sum()
    assert after['gt_occlusion'][0] == pytest.approx(hidden)


def test_polygons_and_bitmaps_give_the_same_scene_for_a_seed():
    bitmap, polygon = (primed()(sample(0, poly2mask=flag)) for flag in (True, False))
    assert np.array_equal(bitmap['img'], polygon['img'])
    assert np.array_equal(bitmap['gt_masks'].to_ndarray(), polygon['gt_masks'].to_ndarray())
    assert not np.array_equal(bitmap['img'], primed(seed=1)(sample(0))['img'])


@pytest.mark.parametrize('poly2mask', [True, False])
def test_it_runs_amid_mmdetections_transforms(poly2mask):
    results = sample(0, poly2mask=poly2mask)
    results['img'] = results['img'].astype(np.float32)
    for step in RandomFlip(prob=1.0), primed(), Resize(scale=(160, 120)), PackDetInputs():
        results = step(results)
    ships = results['data_samples'].gt_instances
    assert len(ships) > 2
    assert results['inputs'].is_floating_point()
    assert isinstance(ships.bboxes, HorizontalBoxes)
    assert ships.masks.to_ndarray().shape == (len(ships), 120, 160)


def test_photos_pass_unchanged_when_they_should():
    lonely = build()
    lonely(sample(0))
    empty = sample(0)
    for key in 'gt_masks', 'gt_bboxes', 'gt_bboxes_labels', 'gt_ignore_flags':
        empty[key] = empty[key][:0]
    for transform, before in [
        (lonely, sample(0)),
        (primed(prob=0), sample(0)),
        (primed(), sample(0, ignore=1)),
        (primed(), empty),
    ]:
        after = transform(copy.deepcopy(before))
        assert np.array_equal(after['img'], before['img'])
        assert len(after['gt_masks']) == len(after['gt_occlusion']) == len(before['gt_masks'])


def test_boxes_alone_are_refused():
    with pytest.raises(UserError, match='with_mask=True'):
        build()(sample(0, with_mask=False))


@pytest.mark.parametrize('options', [{'prob': 2}, {'cover': (0.5, 1)}, {'ships': 1}])
def test_bad_settings_are_named(options):
    with pytest.raises(UserError, match=next(iter(options))):
        build(**options)
