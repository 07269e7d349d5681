# The MSA-DET paper's recipe (section 4.2), with EMA. Every period is a share of the budget, so at
# 100 epochs 0.1 is 10 epochs.
_base_ = '../default_runtime.py'

train_cfg = dict(type='mmship.BudgetTrainLoop', max_epochs=100, val_interval=1)
val_cfg = dict(type='mmship.ShipValLoop', fp16=True)
test_cfg = dict(type='mmship.ShipTestLoop')

optim_wrapper = dict(
    type='mmship.FastOptimWrapper',
    constructor='mmship.ShipOptimConstructor',
    optimizer=dict(type='Adam', lr=0.002, betas=(0.9, 0.999), weight_decay=0.0005),
    clip_grad=dict(max_norm=10.0),
)
auto_scale_lr = dict(enable=False, base_batch_size=32)

default_hooks = dict(
    lr=dict(type='mmship.LearningRateHook', warmup=0.1, final=0.01),
    close_mosaic=dict(type='mmship.CloseMosaicHook', last=0.1),
    norm=dict(type='mmship.NormWarmupHook'),
    ema=dict(type='mmship.GrowingEMAHook'),
    best=dict(patience=0.1),
)
