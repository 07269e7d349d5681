import base64

import numpy as np
import pytest
from PIL import Image


def square(x1, y1, x2, y2):
    return [[x1, y1], [x2, y1], [x2, y2], [x1, y2]]


@pytest.mark.parametrize('tool', ['labelme', 'isat'])
def test_groups_holes_and_ignored_regions(src, tool):
    src.image('a.jpg')
    shapes = [
        ('__background__', 9, square(0, 0, 64, 48)),
        ('ship', 1, square(2, 2, 20, 12)),
        ('ship', None, square(2, 30, 10, 40)),
        ('ship', None, square(20, 30, 30, 40)),
        ('ship', 1, square(30, 2, 40, 12)),
        ('__background__', 0, square(5, 5, 9, 8)),
        ('__ignore__', 4, square(50, 30, 60, 40)),
    ]
    src.drawing(tool, 'a', shapes)
    expected = np.zeros((3, 48, 64), bool)
    expected[0, 2:12, 2:20] = expected[0, 2:12, 30:40] = True
    expected[0, 5:8, 5:9] = False
    expected[1, 30:40, 2:10] = expected[2, 30:40, 20:30] = True
    ships = src.instances()
    assert np.array_equal([ship.mask(48, 64) for ship in ships], expected)
    assert (ships[0].bbox, ships[0].area) == ((2, 2, 38, 10), 268)
    assert src.findings.skipped == {'__ignore__ regions': ['a.json']}


def test_a_hole_in_a_group_spares_the_ship_seen_through_it(src):
    src.image('a.jpg')
    far, near, hole = square(0, 0, 20, 20), square(0, 0, 30, 30), square(5, 5, 10, 10)
    src.drawing('isat', 'a', [('ship', 1, far), ('ship', 2, near), ('__background__', 2, hole)])
    assert [ship.area for ship in src.instances()] == [400, 875]


def test_labelme_shape_types_on_an_embedded_image(src, tmp_path):
    image = src.image('a.png')
    Image.new('1', (5, 3), 1).save(tmp_path / 'patch.png')
    patch, encoded = (
        base64.b64encode(p.read_bytes()).decode() for p in (tmp_path / 'patch.png', image)
    )
    image.unlink()
    shapes = [
        dict(shape_type='rectangle', points=[[24, 16], [4, 6]]),
        dict(shape_type='circle', points=[[40, 30], [40, 40]]),
        dict(shape_type='mask', points=[[7, 20], [11, 22]], mask=patch),
        dict(shape_type='point', points=[[1, 1]]),
    ]
    src.write('a.json', dict(shapes=[s | dict(label='ship') for s in shapes], imageData=encoded))
    box, circle, painted = src.instances()
    assert (box.bbox, box.segmentation) == ((4, 6, 20, 10), None)
    assert circle.bbox == (30, 20, 20, 20)
    assert circle.area == pytest.approx(np.pi * 100, rel=0.02)
    assert (painted.bbox, painted.area) == ((7, 20, 5, 3), 15)
    assert src.findings.skipped == {'points and lines, which enclose nothing': ['a.json']}
