import json
import weakref
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO

from mmship.datasets.prepared import read_classes, read_prepared, write_prepared
from mmship.datasets.records import Instance, Record
from mmship.errors import UserError

PIXELS = np.random.default_rng(0).integers(0, 255, (6, 8, 3), np.uint8)


def record(name='a.png', split='train', **fields):
    return Record(name, PIXELS, 8, 6, split=split, **fields)


def test_records_survive_writing_and_moving(tmp_path):
    mask = PIXELS[..., 0] > 128
    ships = [
        Instance.from_mask('船', mask, np.float32(0.25)),
        Instance.from_corners('tug', 5, 4, 1, 1),
    ]
    records = [
        record(),
        record('sub/b.png', 'test', instances=ships, scene='inshore', weather='fog'),
    ]
    write_prepared(tmp_path / 'data', ['tug', '船'], iter(records))
    data = (tmp_path / 'data').rename(tmp_path / 'moved')
    back = read_prepared(data)
    assert back.classes == read_classes(data) == ('tug', '船')
    assert back.records == [replace(r, image=data / 'images' / r.name) for r in records]
    assert np.array_equal(back.records[1].pixels(), PIXELS)
    coco = COCO(data / 'annotations/test.json')
    assert np.array_equal(coco.annToMask(coco.anns[1]), mask)
    assert coco.anns[2] == dict(
        id=2, image_id=1, category_id=1, bbox=[1, 1, 4, 3], area=12, iscrowd=0
    )


def test_writing_holds_one_image_at_a_time(tmp_path):
    alive = []

    def records():
        for number in range(6):
            assert sum(ref() is not None for ref in alive) <= 1
            alive.append(weakref.ref(pixels := PIXELS.copy()))
            yield Record(f'{number}.png', pixels, 8, 6, split='val')

    write_prepared(tmp_path / 'data', ['ship'], records())
    assert len(read_prepared(tmp_path / 'data').records) == 6


@pytest.mark.parametrize('bad', [record(), record('../b.png'), record('b.png', None)])
def test_a_failed_overwrite_keeps_the_old_folder(tmp_path, bad):
    write_prepared(tmp_path / 'data', ['old'], [record()])
    with pytest.raises((UserError, ValueError, FileExistsError)):
        write_prepared(tmp_path / 'data', ['new'], [record(), bad], overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ['data']
    assert read_classes(tmp_path / 'data') == ('old',)


def test_only_a_prepared_folder_is_replaced_and_only_when_asked(tmp_path):
    write_prepared(tmp_path / 'data', ['old'], [record()])
    with pytest.raises(UserError, match='already exists'):
        write_prepared(tmp_path / 'data', ['new'], [])
    with pytest.raises(UserError, match='only a prepared data set is overwritten'):
        write_prepared(tmp_path, ['new'], [], overwrite=True)
    write_prepared(tmp_path / 'data', ['new'], [], overwrite=True)
    assert read_classes(tmp_path / 'data') == ('new',)


@pytest.mark.parametrize(
    ('info', 'message'), [({}, 'not a prepared data set'), ({'mmship_format': 2}, 'upgrade mmship')]
)
def test_foreign_and_newer_folders_are_refused(tmp_path, info, message):
    (tmp_path / 'annotations').mkdir()
    (tmp_path / 'annotations/val.json').write_text(json.dumps(dict(info=info, categories=[])))
    with pytest.raises(UserError, match=message):
        read_classes(tmp_path)
