"""Networks that make prototype masks at twice the resolution of their input."""

from torch import nn

from mmship.models.layers.conv import CBA
from mmship.registry import MODELS


@MODELS.register_module()
class ProtoNet(nn.Sequential):
    """YOLOv8's: maps (N, in_channels, H, W) to (N, out_channels, 2H, 2W), ``hidden`` wide."""

    def __init__(self, in_channels: int, hidden: int, out_channels: int = 32) -> None:
        super().__init__(
            CBA(in_channels, hidden, 3),
            nn.ConvTranspose2d(hidden, hidden, 2, 2),
            CBA(hidden, hidden, 3),
            CBA(hidden, out_channels),
        )


def _separable(in_channels: int, out_channels: int) -> nn.Module:
    return nn.Sequential(
        CBA(in_channels, in_channels, 3, groups=in_channels), CBA(in_channels, out_channels)
    )


@MODELS.register_module()
class DepthwiseProtoNet(nn.Sequential):
    """MAF-ORDNet's (section 2.4), with the shapes of :class:`ProtoNet`.

    The paper says only "four depthwise separable layers". Three come before the upsampling here.
    """

    def __init__(self, in_channels: int, hidden: int, out_channels: int = 32) -> None:
        super().__init__(
            _separable(in_channels, hidden),
            _separable(hidden, hidden),
            _separable(hidden, hidden),
            nn.Upsample(scale_factor=2),
            _separable(hidden, hidden),
            CBA(hidden, out_channels),
        )
