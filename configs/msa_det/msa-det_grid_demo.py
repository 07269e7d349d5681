# What `mmship demo` trains on its simulated scenes.
_base_ = 'msa-det_grid_crop-40e_ssdd.py'

img_size = 256
train_pipeline = _base_.train_pipeline
train_pipeline[0].update(img_size=img_size, crop=0.75, scale_range=(0.8, 1.2))
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
test_pipeline = _base_.test_pipeline
test_pipeline[1].update(scale=(img_size, img_size))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = val_dataloader

train_cfg = dict(max_epochs=8, val_interval=1)
