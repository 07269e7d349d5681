# What `mmship demo --task segment` trains on its simulated scenes.
_base_ = [
    '../_base_/models/maf-ordnet.py',
    '../_base_/datasets/ssdd_masks.py',
    '../_base_/schedules/adamw_short.py',
]

img_size = 256
train_pipeline = _base_.train_pipeline
train_pipeline[0].update(
    img_size=img_size, crop=0.5, scale_range=(0.8, 1.2), transpose_prob=0.5, focus_prob=0.9
)
train_dataloader = dict(batch_size=8, dataset=dict(pipeline=train_pipeline))
test_pipeline = _base_.test_pipeline
test_pipeline[1].update(scale=(img_size, img_size))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader

train_cfg = dict(max_epochs=5)
default_hooks = dict(best=dict(monitor='coco/segm_mAP'))
