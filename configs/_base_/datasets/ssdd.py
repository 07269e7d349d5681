data_root = 'data/ssdd'
img_size = 640

load_pipeline = [
    dict(type='mmship.LoadCachedImage'),
    dict(type='mmdet.LoadAnnotations', with_bbox=True, box_type=None),
]
train_pipeline = [
    dict(type='mmship.ShipMosaic', img_size=img_size, scale_range=(0.5, 1.5), flip_prob=(0.5, 0.5)),
    dict(type='mmdet.PackDetInputs', meta_keys=('img_id', 'img_shape')),
]
test_pipeline = [
    dict(type='LoadImageFromFile'),
    dict(type='mmdet.Resize', scale=(img_size, img_size), keep_ratio=True),
    dict(type='mmdet.PackDetInputs'),
]

_source = dict(type='mmship.SSDDDataset', data_root=data_root, data_prefix=dict(img='images/'))
train_dataloader = dict(
    batch_size=32,
    sampler=dict(type='mmship.SeedingSampler', shuffle=True),
    dataset=dict(
        type='mmship.AugmentedDataset',
        dataset=dict(_source, ann_file='annotations/train.json', pipeline=load_pipeline),
        pipeline=train_pipeline,
    ),
)
val_dataloader = dict(
    batch_size=32,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(_source, ann_file='annotations/val.json', test_mode=True, pipeline=test_pipeline),
)
test_dataloader = dict(
    batch_size=32,
    sampler=dict(type='DefaultSampler', shuffle=False),
    dataset=dict(_source, ann_file='annotations/test.json', test_mode=True, pipeline=test_pipeline),
)
val_evaluator = dict(type='mmship.ShipMetric', ann_file=f'{data_root}/annotations/val.json')
test_evaluator = dict(type='mmship.ShipMetric', ann_file=f'{data_root}/annotations/test.json')
del _source
