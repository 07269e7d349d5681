"""The convolution unit that every YOLO part is made of."""

from mmcv.cnn import ConvModule

NORM = dict(type='BN', momentum=0.03, eps=0.001)
# In place, SiLU would first copy its input for the backward pass.
ACT = dict(type='SiLU', inplace=False)


class CBA(ConvModule):
    """Bias-free convolution with 'same' padding, batch norm and, if ``act``, SiLU."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int = 1,
        stride: int = 1,
        groups: int = 1,
        act: bool = True,
    ) -> None:
        super().__init__(
            in_channels,
            out_channels,
            kernel_size,
            stride,
            padding=kernel_size // 2,
            groups=groups,
            norm_cfg=NORM,
            act_cfg=ACT if act else None,
        )

    def init_weights(self) -> None:
        """Keep PyTorch's initialisation, as the YOLOs do, in place of mmcv's."""
