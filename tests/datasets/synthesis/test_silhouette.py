import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask

from mmship.datasets.synthesis.silhouette import Silhouette

masks = arrays(bool, (9, 13), fill=st.nothing())
quick = settings(derandomize=True, max_examples=60, deadline=None)


def on_canvas(ship):
    canvas = np.zeros((60, 60), bool)
    canvas[ship.top + 20 : ship.bottom + 20, ship.left + 20 : ship.right + 20] = ship.mask
    return canvas


@quick
@given(masks, masks, st.integers(-15, 15), st.integers(-15, 15))
def test_set_operations_equal_those_on_whole_images(one, other, left, top):
    a, b = Silhouette.crop(one), Silhouette(other, left, top)
    assert a.overlap(b) == (on_canvas(a) & on_canvas(b)).sum()
    assert np.array_equal(on_canvas(a.without(b)), on_canvas(a) & ~on_canvas(b))
    assert b.clip(7, 10).area == on_canvas(b)[20:27, 20:30].sum()


@pytest.mark.parametrize('density', [0.2, 0.5, 0.8, 0.95])
def test_polygons_fill_to_the_same_pixels_with_holes_and_pieces(density):
    for mask in np.random.default_rng(0).random((25, 14, 19)) < density:
        outlines = [outline.tolist() for outline in Silhouette.crop(mask).polygons()]
        filled = coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(outlines, 14, 19)))
        assert np.array_equal(filled, mask)


def test_an_empty_mask_has_no_area_and_no_outline():
    empty = Silhouette.crop(np.zeros((5, 5), bool))
    assert (empty.area, empty.polygons()) == (0, [])


def test_waterline_has_the_slope_of_the_lower_edge():
    rows, columns = np.mgrid[:60, :200]
    assert Silhouette(rows < 40 + 0.08 * columns).waterline.slope == pytest.approx(0.08, abs=0.003)
