_base_ = [
    '../_base_/models/mask-rcnn-r50-light.py',
    '../_base_/datasets/ship2-occluded.py',
    '../_base_/schedules/resnet_600e.py',
]
