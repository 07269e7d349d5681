import json

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from PIL import Image
from pycocotools import mask as rle

from mmship.evaluation.drawing import STYLES, draw_results, sort_marks
from mmship.evaluation.instances import Detections, Truth

FOUND, MISSED, CROWD = [5, 10, 20, 20], [70, 40, 20, 12], [40, 60, 50, 20]
HIT, TWICE, ON_CROWD, STRAY = [6, 10, 20, 20], [5, 11, 20, 20], [45, 62, 9, 9], [70, 8, 15, 15]
RESULTS = [
    dict(image_id=1, category_id=1, bbox=box, score=score)
    for box, score in [(TWICE, 0.6), (HIT, 0.9), (ON_CROWD, 0.8), (STRAY, 0.5), (MISSED, 0.1)]
]


@pytest.fixture
def folder(tmp_path):
    """Three black images, of which the first has ships. Two share a name that looks like TeX."""
    names = ['a/$^$.png', 'b/$^$.png', 'c/last.png']
    for name in names:
        (tmp_path / name).parent.mkdir()
        Image.new('L', (100, 80)).save(tmp_path / name)
    coco = dict(
        images=[dict(id=i, file_name=n, width=100, height=80) for i, n in enumerate(names, 1)],
        annotations=[
            dict(image_id=1, category_id=1, bbox=box, iscrowd=box is CROWD)
            for box in (FOUND, MISSED, CROWD)
        ],
        categories=[dict(id=1, name='ship')],
    )
    (tmp_path / 'test.json').write_text(json.dumps(coco))
    (tmp_path / 'predictions.json').write_text(json.dumps(RESULTS))
    return tmp_path


def test_boxes_are_sorted_as_the_metric_counts_them(folder):
    marks = sort_marks(Truth(folder / 'test.json').ships[1], Detections.from_coco(RESULTS), 0.5)
    assert {kind: objects.boxes.tolist() for kind, objects in marks.items()} == {
        'truth': [FOUND],
        'hit': [HIT],
        'miss': [MISSED],
        'false alarm': [TWICE, STRAY],
    }


def pixels_of(kind, path):
    """The rows and columns, as shares of the picture, of a kind's colour above the legend."""
    picture = np.asarray(Image.open(path).convert('RGB')) / 255
    picture = picture[: int(0.88 * len(picture))]
    near = np.abs(picture - to_rgb(STYLES[kind]['color'])).max(axis=2) < 0.1
    return np.argwhere(near) / near.shape


def test_pictures_show_each_kind_where_it_is(folder):
    files = folder / 'test.json', folder, folder / 'predictions.json', folder / 'out'
    sheet, ships, empty = draw_results(*files, score_thr=0.5, limit=2, caption='$\\oops$')
    assert sorted((folder / 'out').iterdir()) == [ships, empty, sheet]
    assert pixels_of('hit', ships).mean(axis=0) == pytest.approx([0.28, 0.16], abs=0.05)
    assert pixels_of('miss', ships).mean(axis=0) == pytest.approx([0.6, 0.8], abs=0.05)
    for kind in 'hit', 'miss', 'false alarm':
        assert len(pixels_of(kind, sheet)) > 50
        assert len(pixels_of(kind, empty)) == 0
    assert draw_results(*files, score_thr=0.5, limit=0) == []


def test_a_mask_is_tinted(folder):
    mask = np.zeros((80, 100), np.uint8, order='F')
    mask[30:70, 10:30] = 1
    outline = dict(size=[80, 100], counts=rle.encode(mask)['counts'].decode())
    (folder / 'predictions.json').write_text(json.dumps([dict(RESULTS[1], segmentation=outline)]))
    files = folder / 'test.json', folder, folder / 'predictions.json', folder / 'out'
    picture = np.asarray(Image.open(draw_results(*files, 0.5, 1)[1]).convert('RGB')) / 255
    row = picture[len(picture) // 2]
    assert row[len(row) // 5] == pytest.approx(0.55 * np.array(to_rgb('#38c6ff')), abs=0.02)
    assert row[len(row) // 2].max() == 0
