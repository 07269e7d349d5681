_base_ = 'yolo11n.py'

model = dict(
    backbone=dict(widen_factor=0.5),
    neck=dict(in_channels=[256, 256, 512], out_channels=[128, 256, 512]),
    bbox_head=dict(in_channels=[128, 256, 512]),
)
