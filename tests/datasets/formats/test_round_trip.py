"""Write a format, read it back, and get the same masks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

quick = settings(max_examples=15, deadline=None, derandomize=True, database=None)
ordered = lambda top: st.lists(st.integers(0, top), min_size=2, max_size=2, unique=True).map(sorted)  # noqa: E731


@st.composite
def hulls(draw):
    """An L-shaped outline, and the same shape painted without any polygon code."""
    (x1, x2), (y1, y2) = draw(ordered(64)), draw(ordered(48))
    x, y = draw(st.integers(x1 + 1, x2)), draw(st.integers(y1, y2 - 1))
    mask = np.zeros((48, 64), bool)
    mask[y1:y2, x1:x] = mask[y:y2, x1:x2] = True
    return [[x1, y1], [x, y1], [x, y], [x2, y], [x2, y2], [x1, y2]], mask


@pytest.mark.parametrize('form', ['coco', 'voc', 'yolo', 'labelme', 'isat'])
@quick
@given(ships=st.lists(hulls(), min_size=1, max_size=4, unique_by=lambda ship: str(ship[0])))
def test_polygons(new_source, form, ships):
    src = new_source()
    src.image('a.jpg')
    outlines, masks = zip(*ships, strict=True)
    if form == 'coco':
        src.coco('c.json', ['a.jpg'], [dict(segmentation=[np.ravel(o).tolist()]) for o in outlines])
    elif form == 'voc':
        points = (''.join(f'<point>{x},{y}</point>' for x, y in o) for o in outlines)
        src.voc('a.xml', *(f'<segm>{text}</segm>' for text in points))
    elif form == 'yolo':
        lines = (' '.join(f'{x / 64:.6f} {y / 48:.6f}' for x, y in o) for o in outlines)
        src.write('a.txt', ''.join(f'0 {line}\n' for line in lines))
    else:
        src.drawing(form, 'a', [('ship', group, o) for group, o in enumerate(outlines)])
    assert np.array_equal([ship.mask(48, 64) for ship in src.instances()], masks)


@quick
@given(seed=st.integers(0, 2**32), fill=st.sampled_from([0.002, 0.1, 0.5, 0.998]))
def test_run_lengths(new_source, seed, fill):
    mask = np.random.default_rng(seed).random((48, 64)) < fill
    mask[seed % 48, seed % 64] = True
    rle = coco_mask.encode(np.asfortranarray(mask, np.uint8))
    src = new_source()
    src.image('a.jpg')
    src.coco('c.json', ['a.jpg'], [dict(segmentation=rle | dict(counts=rle['counts'].decode()))])
    assert np.array_equal(src.instances()[0].mask(48, 64), mask)
