from collections import Counter

import pytest

from mmship.datasets.catalog import OCCLUSION_SHIPSEG_CLASSES


def fill(src, names, like=None):
    for name in names:
        src.image(f'{name}.jpg', like)
        src.voc(f'{name}.xml')


def test_given_splits_are_kept(src):
    fill(src, ['train/a', 'train/b', 'valid/c', 'test/d'])
    assert src.splits() == {'a.jpg': 'train', 'b.jpg': 'train', 'c.jpg': 'val', 'd.jpg': 'test'}


def test_lists_give_splits(src):
    fill(src, 'abcd')
    lists = dict(train='a', val='\ufeffb\r\ngone', test='c.jpg', trainval='a\nb', ship_test='a 1')
    for name, text in lists.items():
        src.write(f'ImageSets/Main/{name}.txt', text)
    assert src.splits() == {'a.jpg': 'train', 'b.jpg': 'val', 'c.jpg': 'test', 'd.jpg': 'train'}
    assert src.findings.counted == {'labelled images in no split, put in train': ['d.jpg']}
    assert list(src.findings.skipped.values()) == [['ImageSets/Main/val.txt: gone']]


def test_a_lone_held_out_split_is_the_test_split(src):
    fill(src, [f'train/{n}' for n in range(20)] + ['valid/x'])
    splits = src.splits()
    assert splits.pop('x.jpg') == 'test'
    assert Counter(splits.values()) == dict(train=18, val=2)
    assert any('is the test split' in note for note in src.findings.notes)


def test_drawn_splits_follow_the_seed(src):
    fill(src, range(50))
    assert Counter(src.splits().values()) == dict(train=36, val=4, test=10)
    assert src.splits(seed=1) == src.splits(seed=1) != src.splits(seed=2)


@pytest.mark.parametrize('seed', range(3))
def test_copies_stay_together(src, seed):
    for n in range(15):
        fill(src, [f'{n:02}_jpg.rf.{code}' for code in ('aa11', 'bb22')])
        fill(src, [f'{n + 20}', f'{n + 20} copy'], like=str(n))
    splits = src.splits(seed=seed)
    assert len({(name[:2], split) for name, split in splits.items()}) == 30
    assert Counter(splits.values()) == dict(train=44, val=4, test=12)


def test_copies_across_given_splits_are_reported_and_never_validate(src):
    fill(src, ['train/a', 'test/b'], like='same')
    fill(src, ['train/p_jpg.rf.1a', 'test/p_jpg.rf.2b', 'train/c'])
    assert {src.splits(seed=seed)['c.jpg'] for seed in range(6)} == {'val'}
    assert src.findings.counted == {
        'test images that have a copy in train': [
            'b.jpg (a.jpg)',
            'p_jpg.rf.2b.jpg (p_jpg.rf.1a.jpg)',
        ]
    }


def test_two_different_labellings_of_an_image_are_a_problem(src):
    src.image('a.jpg')
    src.coco('one.json', ['a.jpg'])
    src.coco('two.json', ['a.jpg'], [dict(bbox=[1, 1, 2, 2])])
    assert 'two.json: a.jpg is also labelled, differently, by one.json' in src.problems()


def test_official_hrsid(src):
    train = [f'P{n:04}_0_800_{x}_{x + 800}.jpg' for n in range(10) for x in (0, 600)]
    test = ['P0000_600_1400_0_800.jpg', 'P0001_800_1600_0_800.jpg', 'P0077_0_800_0_800.jpg']
    for name in train + test:
        src.image(f'JPEGImages/{name}')
    for name, images in dict(train2017=train, test2017=test, train_test2017=train + test).items():
        src.coco(f'annotations/{name}.json', images)
    src.coco('inshore_offshore/inshore.json', test[:1])
    src.coco('inshore_offshore/offshore.json', test[1:])
    ships = src.read(dataset='hrsid')
    scenes = [(record.name, record.scene) for record in ships.split('test')]
    assert scenes == list(zip(test, ['inshore', 'offshore', 'offshore'], strict=True))
    one, other = ships.split('val')
    assert one.name[:5] == other.name[:5]
    ((reason, (case,)),) = src.findings.counted.items()
    assert reason.startswith('test images that overlap a crop of the same scene')
    assert case.startswith(f'{test[0]} (P0000_0_800_')


def test_occlusion_shipseg_has_six_classes_in_any_spelling(src):
    src.image('a.jpg')
    src.coco('c.json', ['a.jpg'], categories={1: 'Cargo_Ship'})
    ships = src.read(dataset='occlusion-shipseg')
    assert ships.classes == OCCLUSION_SHIPSEG_CLASSES
    assert ships.records[0].instances[0].category == 'cargo ship'
    boxes = [dict(bbox=[1, 1, 5, 5], category_id=n) for n in (1, 2)]
    src.coco('c.json', ['a.jpg'], boxes, {1: 'cargo ship', 2: 'buoy'})
    assert "but the labels have ['cargo ship', 'buoy']" in src.problems(dataset='occlusion-shipseg')
