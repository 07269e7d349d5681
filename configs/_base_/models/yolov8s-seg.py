_base_ = 'yolo11s-seg.py'

model = dict(
    backbone=dict(arch='yolov8', deepen_factor=0.33),
    neck=dict(
        in_channels=[128, 256, 512],
        blocks=[dict(type='mmship.C2f', shortcut=False) for _ in range(3)],
    ),
    bbox_head=dict(separable_cls=False),
)
