# For small images with few ships: an eighth of the RoIs, which cost the same at any image size.
_base_ = 'mask-rcnn-r50.py'

model = dict(
    train_cfg=dict(
        rpn_proposal=dict(nms_pre=500, max_per_img=250), rcnn=dict(sampler=dict(num=64))
    ),
    test_cfg=dict(rpn=dict(nms_pre=500, max_per_img=100)),
)
