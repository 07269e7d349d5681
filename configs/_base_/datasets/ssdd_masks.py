_base_ = 'ssdd.py'

load_pipeline = [*_base_.load_pipeline, dict(type='mmship.LoadCroppedMasks')]
train_dataloader = dict(
    batch_size=16, dataset=dict(dataset=dict(require_masks=True, pipeline=load_pipeline))
)
val_dataloader = dict(batch_size=16, dataset=dict(require_masks=True))
test_dataloader = val_dataloader
val_evaluator = dict(metric=['bbox', 'segm'])
test_evaluator = val_evaluator
