import os
from pathlib import Path

import pytest

# Exact repeatability and CPU ranks are tested on the CPU; tools/benchmarks/cuda.sh sets this.
if not os.environ.get('MMSHIP_TEST_CUDA'):
    os.environ['CUDA_VISIBLE_DEVICES'] = ''


@pytest.fixture(scope='session')
def real_data():
    """The folder of public data sets that MMSHIP_TEST_DATA names."""
    folder = os.environ.get('MMSHIP_TEST_DATA')
    if not folder:
        pytest.skip('MMSHIP_TEST_DATA is not set')
    return Path(folder).resolve()


@pytest.fixture(scope='session')
def scenes(tmp_path_factory):
    """A prepared folder of a few small simulated SAR scenes."""
    from mmship.datasets.synthesis.sar import write_scenes

    data = tmp_path_factory.mktemp('scenes') / 'data'
    write_scenes(data, dict(train=8, val=5, test=5), size=128, seed=0)
    return data


@pytest.fixture(scope='session')
def make_batch():
    """``make_batch(boxes, size)``: noise with a bright ellipse in each of an image's boxes.

    Later ships hide earlier ones.
    """
    import cv2
    import numpy as np
    import torch
    from mmdet.structures import DetDataSample
    from mmengine.structures import InstanceData

    from mmship.structures import Crop, CroppedMasks

    def make(boxes_by_image, size=(64, 96)):
        rng, inputs, samples = np.random.default_rng(0), [], []
        for boxes in boxes_by_image:
            owner = np.zeros(size, np.uint8)
            for ship, (x1, y1, x2, y2) in enumerate(boxes, 1):
                centre, axes = ((x1 + x2) / 2, (y1 + y2) / 2), (x2 - x1, y2 - y1)
                cv2.ellipse(owner, (centre, axes, 0), ship, -1)
            colours = np.r_[[[0, 0, 0]], rng.integers(80, 215, (len(boxes), 3))]
            image = (colours[owner] + rng.integers(0, 40, (*size, 3))).astype(np.uint8)
            crops = [Crop.tight((owner == i + 1).view(np.uint8)) for i in range(len(boxes))]
            ships = InstanceData(
                bboxes=torch.tensor([crop.box for crop in crops]).float().view(-1, 4),
                labels=torch.zeros(len(boxes), dtype=torch.long),
                masks=CroppedMasks(crops, *size),
            )
            meta = dict(img_shape=size, ori_shape=size, scale_factor=(1.0, 1.0))
            inputs.append(torch.from_numpy(image).permute(2, 0, 1))
            samples.append(DetDataSample(gt_instances=ships, metainfo=meta))
        return dict(inputs=inputs, data_samples=samples)

    return make
