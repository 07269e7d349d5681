# A recipe for a CPU: a few epochs of small images.
_base_ = [
    '../_base_/models/maf-ordnet.py',
    '../_base_/datasets/ship2-occluded.py',
    '../_base_/schedules/adamw_short.py',
]

img_size = 320
train_pipeline = _base_.train_pipeline
train_pipeline[0].update(img_size=img_size, crop=0.8, scale_range=(0.6, 1.2), focus_prob=0.5)
train_dataloader = dict(batch_size=8, dataset=dict(pipeline=train_pipeline))
test_pipeline = _base_.test_pipeline
test_pipeline[1].update(scale=(img_size, img_size))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader

train_cfg = dict(max_epochs=4, val_interval=2)
optim_wrapper = dict(optimizer=dict(lr=0.001))
default_hooks = dict(
    best=dict(monitor='coco/segm_mAP'),
    # A part of a mosaic this small holds only a piece of a near ship.
    close_mosaic=dict(last=0.75),
)
