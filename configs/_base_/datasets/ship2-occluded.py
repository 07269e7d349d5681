_base_ = 'occlusion-shipseg.py'

data_root = 'data/ship2-occluded'
_source = dict(type='mmship.ShipDataset', data_root=data_root)
train_dataloader = dict(dataset=dict(dataset=_source))
val_dataloader = dict(dataset=_source)
test_dataloader = dict(dataset=_source)
val_evaluator = dict(ann_file=f'{data_root}/annotations/val.json')
test_evaluator = dict(ann_file=f'{data_root}/annotations/test.json')
del _source
