# For small images with few ships: an eighth of the RoIs, which cost the same at any image size.
_base_ = [
    '../_base_/models/cascade-mask-rcnn-r101.py',
    '../_base_/datasets/ship2-occluded.py',
    '../_base_/schedules/resnet_600e.py',
]
model = dict(
    backbone=dict(depth=50),
    train_cfg=dict(
        rpn_proposal=dict(nms_pre=500, max_per_img=250),
        rcnn=[
            dict(stage, sampler=dict(stage.sampler, num=64))
            for stage in _base_.model.train_cfg.rcnn
        ],
    ),
    test_cfg=dict(rpn=dict(nms_pre=500, max_per_img=100)),
)
