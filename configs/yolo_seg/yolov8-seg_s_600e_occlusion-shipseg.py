_base_ = [
    '../_base_/models/yolov8s-seg.py',
    '../_base_/datasets/occlusion-shipseg.py',
    '../_base_/schedules/adam_600e.py',
]
model = dict(bbox_head=dict(num_classes=6))
