import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask

from mmship.structures import Crop, CroppedMasks


@settings(derandomize=True, max_examples=200, deadline=None)
@given(arrays(bool, st.tuples(st.integers(1, 7), st.integers(1, 7))), st.sampled_from('CF'))
def test_a_crop_keeps_its_mask_and_encodes_as_pycocotools_does(mask, order):
    mask = mask.astype(np.uint8, order=order)
    crop, expected = Crop.tight(mask), coco_mask.encode(np.asfortranarray(mask))
    assert np.array_equal(CroppedMasks([crop], *mask.shape).to_ndarray(), [mask])
    assert crop.to_rle(*mask.shape) == expected
    assert crop.pixels.shape[::-1] == tuple(coco_mask.toBbox(expected)[2:])
