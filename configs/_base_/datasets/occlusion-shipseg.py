_base_ = 'ssdd_masks.py'

# Photos have an up, so they are not flipped vertically.
train_pipeline = _base_.train_pipeline
train_pipeline[0].update(flip_prob=(0.5, 0.0), gain=0.3)

data_root = 'data/occlusion-shipseg'
_source = dict(type='mmship.OcclusionShipSegDataset', data_root=data_root)
train_dataloader = dict(dataset=dict(dataset=_source, pipeline=train_pipeline))
val_dataloader = dict(dataset=_source)
test_dataloader = dict(dataset=_source)
val_evaluator = dict(ann_file=f'{data_root}/annotations/val.json')
test_evaluator = dict(ann_file=f'{data_root}/annotations/test.json')
del _source
