import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mmship.apis.prepare import prepare
from mmship.errors import UserError

SQUARE = [4, 6, 24, 6, 24, 16, 4, 16]


@pytest.mark.parametrize('make_id', [lambda i: i - 1, str, lambda i: f'id-{i}', float])
def test_sparse_file_scores_as_the_clean_one(new_source, tmp_path, make_id):
    written = []
    for sparse in False, True:
        src = new_source()
        src.image('a.jpg')
        entry = dict(bbox=[4, 6, 20, 10], segmentation=[SQUARE], area=200, iscrowd=0)
        content = src.coco('labels.json', ['a.jpg'], [entry]) | dict(info={})
        if sparse:
            (entry,), (image,) = content['annotations'], content['images']
            del content['info'], entry['area'], entry['iscrowd']
            entry['id'] = entry['image_id'] = image['id'] = make_id(1)
        src.write('labels.json', content)
        prepare(src.root, tmp_path / str(sparse))
        written.append(tmp_path / str(sparse) / 'annotations/train.json')
    assert written[0].read_bytes() == written[1].read_bytes()
    truth = COCO(written[1])
    found = truth.loadRes([dict(image_id=1, category_id=1, bbox=[4, 6, 20, 10], score=1)])
    scorer = COCOeval(truth, found, 'bbox')
    scorer.evaluate(), scorer.accumulate(), scorer.summarize()
    assert scorer.stats[0] == pytest.approx(1)


def test_categories_match_by_name_and_an_unused_parent_goes(src):
    boxes = [dict(bbox=[1, 1, 5, 5], category_id=1), dict(bbox=[9, 9, 5, 5], category_id=2)]
    for split, names in ('train', ['ships', 'tug', 'ferry']), ('test', ['ships', 'ferry', 'Tug']):
        src.image(f'{split}/{split}.jpg')
        src.coco(f'{split}/_annotations.coco.json', [f'{split}.jpg'], boxes, dict(enumerate(names)))
    ships = src.read()
    assert [name.lower() for name in ships.classes] == ['tug', 'ferry']
    labels = {
        r.split: [ships.classes.index(i.category) for i in r.instances] for r in ships.records
    }
    assert labels == {'train': [0, 1], 'test': [1, 0]}
    assert src.findings.skipped['classes with no instance'] == ['ships']


@pytest.mark.parametrize('compressed', [False, True])
def test_run_lengths_keep_pieces_and_holes(src, compressed):
    mask = np.zeros((48, 64), np.uint8, order='F')
    mask[5:20, 3:30] = mask[8:18, 40:60] = 1
    mask[9:12, 10:14] = 0
    edges = np.flatnonzero(np.diff(mask.ravel('F'))) + 1
    runs = np.diff([0, *edges, mask.size]).tolist()
    counts = coco_mask.encode(mask)['counts'].decode() if compressed else runs
    src.image('a.jpg')
    src.coco('c.json', ['a.jpg'], [dict(segmentation=dict(size=[48, 64], counts=counts))])
    (ship,) = src.instances()
    assert (ship.mask(48, 64) == mask).all()
    assert (ship.bbox, ship.area) == ((3, 5, 57, 15), 15 * 27 + 200 - 12)


def test_two_polygons_are_one_ship_with_its_stated_box_and_area(src):
    pieces = [SQUARE, [30, 6, 40, 6, 40, 16, 30, 16]]
    src.image('a.jpg')
    src.coco('c.json', ['a.jpg'], [dict(segmentation=pieces, bbox=[3, 5, 38, 12], area=299)])
    (ship,) = src.instances()
    assert (ship.segmentation, ship.bbox, ship.area) == (pieces, (3, 5, 38, 12), 299)


def test_slips_are_mended_and_counted(src):
    boxes = [[-1, 40, 11, 9], [5, 5, 0, 4], [20, 20, 5, 5], [20, 20, 5, 5]]
    src.image('a.jpg')
    src.coco('c.json', ['a.jpg'], [dict(bbox=box, segmentation=[]) for box in boxes])
    kept = [(ship.bbox, ship.area) for ship in src.instances()]
    assert kept == [((0, 40, 10, 8), 80), ((20, 20, 5, 5), 25)]
    assert list(src.findings.skipped.values()) == [['a.jpg'], ['a.jpg']]
    assert src.findings.counted['boxes clipped to the image'] == ['a.jpg']


@pytest.mark.parametrize(
    ('entry', 'message'),
    [
        (dict(bbox=[1, 1, float('nan'), 4]), 'not a finite number'),
        (dict(bbox=[9, 9, -4, 4]), 'is not [x, y, width, height]'),
        (dict(), "'bbox' is missing"),
        (dict(bbox=[1, 1, 4, 4], image_id=7), 'image_id 7'),
        (dict(bbox=[1, 1, 4, 4], category_id=7), 'category_id 7'),
        (dict(segmentation=[[0, 0, 1e12, 0, 5, 5]]), 'lies outside a.jpg'),
        (dict(segmentation=[[0, 0, 9, 0, 5, 5, 1]]), 'odd number'),
        (dict(segmentation=dict(size=[48, 64], counts=[5, 5])), 'does not add up'),
        (dict(segmentation=dict(size=[48, 64], counts='55o')), 'damaged'),
        (dict(segmentation=dict(size=[64, 48], counts=[3072])), 'a mask is 48x64'),
        (dict(segmentation=5), 'wrong form'),
    ],
)
def test_a_bad_annotation_is_named(src, entry, message):
    src.image('a.jpg')
    src.coco('c.json', ['a.jpg'], [entry])
    problems = src.problems()
    assert 'c.json, annotation 1: ' in problems
    assert message in problems


def test_all_problems_come_at_once_and_nothing_is_written(src, tmp_path):
    src.image('good.jpg')
    for name in 'cut.jpg', 'short.png':
        path = src.image(name)
        path.write_bytes(path.read_bytes()[:-300])
    annotations = [dict(bbox=[70, 1, 9, 9]), dict(bbox=[1, 1, 9, 9], id=1)]
    content = src.coco('c.json', ['good.jpg', 'cut.jpg', 'short.png', 'gone.jpg'], annotations)
    content['images'].append(dict(id=1, file_name=src.image('other.jpg').name))
    src.write('c.json', content)
    with pytest.raises(UserError, match='has 6 problems') as raised:
        prepare(src.root, tmp_path / 'data')
    for part in (
        'cut.jpg: the image is truncated',
        'short.png: the image is truncated',
        'gone.jpg is missing',
        'x from 70 to 79 lies outside good.jpg',
        'c.json, images[4]: duplicate id 1',
        'c.json, annotations[1]: duplicate id 1',
    ):
        assert part in str(raised.value)
    assert not list(tmp_path.iterdir())


def test_class_names_are_tidied_and_a_null_one_is_refused(src):
    src.image('a.jpg')
    src.coco('c.json', ['a.jpg'], categories={1: ' cargo\xa0ship'})
    assert src.read().classes == ('cargo ship',)
    src.coco('c.json', ['a.jpg'], categories={1: None})
    assert 'a.jpg: a label has no class name' in src.problems()
