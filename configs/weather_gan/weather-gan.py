_base_ = '../_base_/default_runtime.py'
custom_imports = dict(imports=['mmship.models.gan'])

model = dict(type='mmship.WeatherGAN', channels=16, r1=1.0)

train_dataloader = dict(
    batch_size=16,
    num_workers=0,  # The photos are in memory.
    sampler=dict(type='DefaultSampler', shuffle=False),
    collate_fn=dict(type='default_collate'),
    dataset=dict(type='mmship.UnpairedWeatherDataset', data_root='data/weather', pairs=3200),
)
train_cfg = dict(type='mmship.BudgetTrainLoop', max_epochs=12)

optim_wrapper = dict(
    type='mmship.FastOptimWrapper',
    constructor='mmship.ShipOptimConstructor',
    optimizer=dict(type='Adam', lr=0.002, betas=(0.5, 0.99)),
    amp=False,  # The networks are too small to gain from it.
)
# A GAN circles its solution; the decay to zero lets it settle.
default_hooks = dict(lr=dict(type='mmship.LearningRateHook', warmup=0.02, final=0.0))
