# A recipe for a CPU: ships at their native size, in small crops that are cut around them.
_base_ = [
    '../_base_/models/msa-det.py',
    '../_base_/datasets/ssdd.py',
    '../_base_/schedules/adamw_short.py',
]

img_size = 512
train_pipeline = _base_.train_pipeline
train_pipeline[0].update(
    img_size=img_size,
    crop=0.625,
    scale_range=(0.6, 1.4),
    transpose_prob=0.5,
    focus_prob=0.7,
    gain=0.3,
)
train_dataloader = dict(batch_size=8, dataset=dict(pipeline=train_pipeline))
test_pipeline = _base_.test_pipeline
test_pipeline[1].update(scale=(img_size, img_size))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader

train_cfg = dict(max_epochs=40, val_interval=4)
