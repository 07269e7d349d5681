import pytest

BOX = '0 0.5 0.5 0.25 0.5'


def test_boxes_and_polygons_mix(src):
    src.image('a.jpg')
    src.write('a.txt', f'{BOX}\n\n1 0 0 0.5 0 0.5 0.25 0 0.25\n')
    src.write('classes.txt', 'tug\nferry\n')
    box, outline = src.instances()
    assert (box.category, box.bbox, box.segmentation) == ('tug', (24, 12, 16, 24), None)
    assert (outline.category, outline.bbox, outline.area) == ('ferry', (0, 0, 32, 12), 384)


def test_empty_and_missing_mean_no_ships_but_an_unlabelled_folder_does_not(src):
    for name in 'images/a', 'images/b', 'images/c', 'backgrounds/d', 'runs/plot':
        src.image(f'{name}.jpg')
    src.write('labels/a.txt', BOX)
    src.write('labels/b.txt', '\n')
    ships = src.read()
    assert ships.classes == ('ship',)
    assert {r.name[0]: len(r.instances) for r in ships.records} == dict(a=1, b=0, c=0, d=0)
    assert list(src.findings.counted.values()) == [
        ['labels/b.txt'],
        ['backgrounds/d.jpg', 'images/c.jpg'],
    ]
    assert list(src.findings.skipped.values()) == [['runs/plot.jpg']]


@pytest.mark.parametrize(
    'paths',
    [
        'train: ../images/one\nval: ../images/two\ntest: ../test/images',
        'path: C:\\Users\\me\\ships\ntrain: images\\one\nval: images\\two',
        'train: [/old/images/one/]\nval: /old/held.txt',
    ],
)
def test_stale_data_file(src, paths):
    for name in 'one/a', 'one/b', 'two/a':
        src.image(f'images/{name}.jpg')
        src.write(f'labels/{name}.txt', BOX)
    src.write('held.txt', '/old/images/two/a.jpg')
    src.write('data.yaml', f'{paths}\nnames:\n  0: no\n')
    ships = src.read()
    assert ships.classes == ('no',)
    assert [record.name for record in ships.split('test')] == ['two/a.jpg']


def test_validating_on_the_training_folder_is_no_split(src):
    for number in range(10):
        src.image(f'images/train/{number}.jpg')
        src.write(f'labels/train/{number}.txt', BOX)
    src.write('data.yaml', 'train: images/train\nval: images/train\nnames: [ship]')
    assert sorted(src.splits().values()) == ['test'] * 2 + ['train'] * 7 + ['val']


def test_bad_lines_are_named(src):
    src.image('images/a.jpg')
    lines = [f'{BOX} 0.9', '3 0.5 0.5 0.1 0.1', '0 30 20 8 8', '0 0,5 0,5 0,1 0,1', '0 1 1 0.5 0.5']
    src.write('labels/a.txt', '\n'.join(lines))
    src.write('labels/gone.txt', BOX)
    src.write('data.yaml', 'names: [ship]')
    problems = src.problems()
    assert 'labels/a.txt, line 1: 5 numbers follow the class' in problems
    assert 'line 2: class 3 is not among' in problems
    assert 'line 3: 30 lies outside images/a.jpg; coordinates run from 0 to 1' in problems
    assert "line 4: could not convert string to float: '0,5'" in problems
    assert 'line 5: x from 48 to 80 lies outside' in problems
    assert 'labels/gone.txt: its image gone is missing' in problems
