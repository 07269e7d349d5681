"""Counts against closed forms."""

import pytest
import torch
from torch import nn
from torch.nn import functional as F
from torchvision.ops import DeformConv2d

from mmship.evaluation.complexity import count

HEIGHT, WIDTH = 12, 20
TOKENS = HEIGHT * WIDTH


class AfterStem(nn.Module):
    """A 1x1 convolution to 16 channels, then ``step(layer, features)``."""

    def __init__(self, step, layer=None):
        super().__init__()
        self.stem, self.step, self.layer = nn.Conv2d(3, 16, 1), step, layer

    def forward(self, image):
        return self.step(self.layer, self.stem(image))


def tokens(features):
    return features.flatten(2).mT.contiguous()


def attend(features, fused):
    """Two heads of 8 channels, each over the first 30 tokens."""
    query = tokens(features).view(1, TOKENS, 2, 8).transpose(1, 2)
    key = query[:, :, :30]
    if fused:
        return F.scaled_dot_product_attention(query, key, key)
    return (query @ key.mT).softmax(-1) @ key


@pytest.mark.parametrize(
    ('model', 'multiply_adds'),
    [
        (AfterStem(lambda _, x: attend(x, fused=True)), 2 * TOKENS * 30 * 16),
        (AfterStem(lambda _, x: attend(x, fused=False)), 2 * TOKENS * 30 * 16),
        (
            AfterStem(
                lambda layer, x: layer(tokens(x)),
                nn.TransformerEncoderLayer(16, 2, 24, batch_first=True),
            ),
            TOKENS * (4 * 16 * 16 + 2 * TOKENS * 16 + 2 * 16 * 24),
        ),
        (
            AfterStem(
                lambda layer, x: layer(x, torch.zeros(1, 18, HEIGHT, WIDTH)),
                DeformConv2d(16, 6, 3, padding=1, groups=2),
            ),
            TOKENS * 6 * 8 * 9,
        ),
    ],
    ids=['fused attention', 'plain attention', 'transformer layer', 'deformable convolution'],
)
def test_ops_that_hook_counters_miss(model, multiply_adds):
    assert count(model, (HEIGHT, WIDTH)).flops == 2 * (TOKENS * 3 * 16 + multiply_adds)


def test_convolutions_and_the_label():
    model = nn.Sequential(
        nn.Conv2d(3, 64, 3, 2, 1), nn.BatchNorm2d(64), nn.Conv2d(64, 64, 5, 1, 2, groups=4)
    )
    found = count(model, (128, 192))
    weights = 64 * 3 * 9 + 64 * 16 * 25
    assert (found.parameters, found.flops) == (weights + 4 * 64, 2 * 64 * 96 * weights)
    assert str(found) == '0.03 M parameters, 0.34 GFLOPs (2 x multiply-adds) at 128 x 192'


def test_the_model_is_left_as_it_was():
    model = nn.Sequential(nn.Conv2d(3, 4, 1), nn.BatchNorm2d(4), nn.BatchNorm2d(4).eval())
    count(model, (HEIGHT, WIDTH))
    assert [layer.training for layer in model] == [True, True, False]
    assert model[1].num_batches_tracked == 0
    assert torch.backends.mha.get_fastpath_enabled()
