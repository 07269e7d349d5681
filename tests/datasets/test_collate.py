import pytest
import torch
from mmdet.structures import DetDataSample
from mmengine.dataset import pseudo_collate
from mmengine.structures import InstanceData
from torch.utils.data import DataLoader

from mmship.datasets.collate import compact_collate


@pytest.mark.parametrize('widths', [(8, 8, 8), (8, 5, 8)])
def test_a_batch_leaves_its_worker_as_mmengines_does(widths):
    torch.manual_seed(0)
    samples = [
        dict(
            inputs=torch.randint(256, (3, 4, width), dtype=torch.uint8),
            data_samples=DetDataSample(
                metainfo=dict(img_id=count),
                gt_instances=InstanceData(
                    bboxes=torch.rand(count, 4),
                    labels=torch.arange(count),
                    scores=torch.rand(count).bfloat16(),
                ),
            ),
        )
        for count, width in enumerate(widths)
    ]

    def contents(batch):
        assert type(batch['inputs']) is type(batch['data_samples']) is list
        return batch['inputs'], [s.to_dict() for s in batch['data_samples']]

    (batch,) = DataLoader(samples, 3, num_workers=1, collate_fn=compact_collate)
    torch.testing.assert_close(contents(batch), contents(pseudo_collate(samples)), rtol=0, atol=0)
    assert not batch['data_samples'][2].gt_instances.bboxes.is_shared()
