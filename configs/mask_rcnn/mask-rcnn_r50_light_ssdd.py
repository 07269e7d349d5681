_base_ = [
    '../_base_/models/mask-rcnn-r50-light.py',
    '../_base_/datasets/ssdd_masks.py',
    '../_base_/schedules/resnet_100e.py',
]
