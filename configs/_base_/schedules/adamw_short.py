# For runs of minutes: small batches for more steps, a brief warm-up, and no early stop.
_base_ = 'adam_100e.py'

optim_wrapper = dict(optimizer=dict(type='AdamW', lr=0.002, weight_decay=0.05))
auto_scale_lr = dict(base_batch_size=8)
default_hooks = dict(lr=dict(warmup=0.03), best=dict(patience=None))
