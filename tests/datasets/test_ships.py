import numpy as np
import pytest
from mmdet.datasets import CocoDataset
from mmengine.registry import DATASETS

import mmship.registry  # noqa: F401
from mmship.datasets.prepared import write_prepared
from mmship.datasets.records import Instance, Record
from mmship.errors import UserError

CLASSES = ('Cruise_Ship', 'sailboat')


@pytest.fixture
def files(tmp_path):
    pixels = np.zeros((48, 64), np.uint8)
    outlined = Instance.from_polygons('sailboat', [[4, 6, 24, 6, 24, 16]], 48, 64)
    outlined.occlusion = 0.5
    ships = [outlined, Instance.from_corners('Cruise_Ship', 30, 30, 40, 44)]
    records = [
        Record('a.png', pixels, 64, 48, ships, 'train', weather='fog'),
        Record('b.png', pixels, 64, 48, [], 'train'),
    ]
    write_prepared(tmp_path / 'data', CLASSES, records)
    root = str(tmp_path / 'data')
    return dict(data_root=root, ann_file='annotations/train.json', data_prefix=dict(img='images/'))


def build(files, name='ShipDataset', **options):
    return DATASETS.build(dict(type=f'mmship.{name}', **files, **options))


def test_it_adds_to_what_mmdetection_reads(files):
    reference = list(CocoDataset(**files, metainfo=dict(classes=CLASSES))[i] for i in range(2))
    reference[0]['weather'] = 'fog'
    reference[0]['instances'][0]['occlusion'] = 0.5
    dataset = build(files)
    assert [dataset[index] for index in range(len(dataset))] == reference
    assert (
        dataset.metainfo['classes'] == build(files, lazy_init=True).metainfo['classes'] == CLASSES
    )


@pytest.mark.parametrize(
    ('options', 'count', 'labels'),
    [
        (dict(metainfo=dict(classes=('sailboat', 'tug', 'Cruise_Ship'))), 3, [0, 2]),
        (dict(name='OcclusionShipSegDataset'), 6, [1, 4]),
        (dict(name='OcclusionShipSegDataset', one_class=True), 1, [0, 0]),
    ],
)
def test_classes_match_by_name(files, options, count, labels):
    dataset = build(files, **options)
    assert len(dataset.metainfo['classes']) == count
    assert [instance['bbox_label'] for instance in dataset[0]['instances']] == labels


@pytest.mark.parametrize('name', ['SSDDDataset', 'HRSIDDataset'])
def test_other_classes_are_not_dropped_in_silence(files, name):
    with pytest.raises(UserError, match=r"\['Cruise_Ship', 'sailboat'\], which are not among"):
        build(files, name)


def test_a_mask_model_counts_box_only_instances(files):
    with pytest.raises(UserError, match='1 of 2 instances have a box but no mask'):
        build(files, require_masks=True)
