import pytest

BOX = '<bndbox><xmin>4.5</xmin><ymin> 6 </ymin><xmax>24.25</xmax><ymax>16</ymax></bndbox>'
SEGM = '<segm><point>4,6</point><point>24,6</point><point>24,16</point><point>4,16</point></segm>'
ROTATED = (
    '<rotated_bndbox><x1>4</x1><y1>12</y1><x2>22</x2><y2>6</y2>'
    '<x3>24</x3><y3>10</y3><x4>6</x4><y4>16</y4></rotated_bndbox>'
)


@pytest.mark.parametrize(
    ('header', 'flag'),
    [
        ('', '<Difficult>0</Difficult>'),
        ('', '<difficult>1</difficult>'),
        ('<path>K:\\old\\b.jpg</path><filename>b.jpg</filename>', ''),
        ('<filename>a.xml</filename>', ''),
        ('<size><width>0</width><height>0</height></size>', ''),
    ],
)
def test_quirks_change_nothing(src, header, flag):
    src.image('JPEGImages/a.jpg')
    src.image('JPEGImages/b.jpg')
    src.image('SegmentationClass/a.png')
    src.voc('Annotations/a.xml', flag + BOX, header=header)
    (record,) = src.read().records
    (ship,) = record.instances
    assert (record.name, ship.bbox, ship.iscrowd) == ('a.jpg', (4.5, 6, 19.75, 10), False)
    assert src.findings.skipped == {'images that no label file mentions': ['JPEGImages/b.jpg']}


def test_bad_files_are_named(src):
    for name in 'abc':
        src.image(f'{name}.jpg')
    src.write('a.xml', '<annotation><object>')
    src.voc('b.xml', BOX, '<bndbox><xmin>1</xmin></bndbox>')
    src.voc('c.xml', header='<size><width>640</width><height>480</height></size>')
    src.voc('d.xml')
    problems = src.problems()
    assert 'a.xml: not valid XML' in problems
    assert 'b.xml, object 2: <ymin> is missing' in problems
    assert 'c.xml: the labels are for a 640x480 image, but c.jpg is 64x48' in problems
    assert 'd.xml: its image d is missing' in problems


def official_ssdd(src, variant, shape):
    """Write twenty images as the official release lays them out, every copy included."""
    numbers = [f'{number:06d}' for number in range(1, 21)]
    test = ['000001', '000009', '000011', '000019']
    parts = dict(train=[n for n in numbers if n not in test], test=test)
    parts |= dict(test_inshore=test[:1], test_offshore=test[1:])
    for part, names in (parts | {'': numbers}).items():
        voc, suffix = f'{variant}/voc_style', f'_{part}' if part else ''
        for name in names:
            src.image(f'{voc}/JPEGImages{suffix}/{name}.jpg', like=name)
            src.image(f'{voc}/JPEGImages_BBox_GT/{name}.jpg')
            src.voc(f'{voc}/Annotations{suffix}/{name}.xml', shape)
            if part:
                src.image(f'{variant}/coco_style/images/{part}/{name}.jpg', like=name)
        if part:
            src.write(f'{voc}/ImageSets/Main/{part}.txt', '\n'.join(names))
            src.coco(f'{variant}/coco_style/annotations/{part}.json', [f'{n}.jpg' for n in names])


@pytest.mark.parametrize(
    ('variant', 'shape', 'inner'),
    [
        ('BBox_SSDD', BOX.replace('4.5', '4').replace('.25', ''), ''),
        ('PSeg_SSDD', SEGM, 'PSeg_SSDD'),
        ('RBox_SSDD', ROTATED, 'RBox_SSDD/voc_style'),
        ('BBox_SSDD', BOX, 'BBox_SSDD/coco_style'),
    ],
    ids=['boxes', 'polygons', 'rotated', 'coco'],
)
@pytest.mark.parametrize('dataset', [None, 'ssdd'])
def test_official_ssdd(src, variant, shape, inner, dataset):
    official_ssdd(src, variant, shape)
    src.root /= inner
    ships = src.read(dataset=dataset)
    assert [len(ships.split(split)) for split in ('train', 'val', 'test')] == [14, 2, 4]
    assert {record.name[4:6]: record.scene for record in ships.split('test')} == {
        '01': 'inshore',
        '09': 'offshore',
        '11': 'offshore',
        '19': 'offshore',
    }
    for record in ships.records:
        (ship,) = record.instances
        assert ship.bbox == (4, 6, 20, 10)
        assert (ship.segmentation is not None) == (shape == SEGM)
    assert not src.findings.skipped
    assert not src.findings.counted


def test_the_whole_release_gives_its_polygons(src):
    official_ssdd(src, 'Official-SSDD-OPEN/BBox_SSDD', BOX)
    official_ssdd(src, 'Official-SSDD-OPEN/PSeg_SSDD', SEGM)
    assert [record.instances[0].mask(48, 64).sum() for record in src.read().records] == [200] * 20


def test_a_rotated_box_may_stick_out(src):
    src.image('a.jpg')
    src.voc('a.xml', ROTATED.replace('<x1>4', '<x1>-9'))
    assert src.instances()[0].bbox == (0, 6, 24, 10)
