default_scope = 'mmdet'
runner_type = 'mmship.ShipRunner'
custom_imports = dict(imports=['mmship.registry'])

default_hooks = dict(
    logger=dict(type='LoggerHook', interval=50),
    finite=dict(type='mmship.FiniteLossHook'),
    sync_norm=dict(type='mmship.SyncNormHook'),
    best=dict(type='mmship.BestWeightsHook'),
    progress=dict(type='mmship.ProgressHook'),
    checkpoint=dict(type='mmship.LastCheckpointHook'),
)
env_cfg = dict(
    mp_cfg=dict(mp_start_method='fork', opencv_num_threads=0), dist_cfg=dict(backend='nccl')
)
visualizer = dict(
    type='mmdet.DetLocalVisualizer', vis_backends=[dict(type='LocalVisBackend')], name='visualizer'
)
randomness = dict(seed=42)
channels_last = True
load_from = None
resume = False
