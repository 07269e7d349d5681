_base_ = [
    '../_base_/models/yolov8s-seg.py',
    '../_base_/datasets/ship2-occluded.py',
    '../_base_/schedules/adam_600e.py',
]
