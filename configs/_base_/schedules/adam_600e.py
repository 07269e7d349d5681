# The MAF-ORDNet paper's recipe (section 3.1). It names no warm-up, decay or stopping rule; these
# are the usual ones of its base model.
_base_ = 'adam_100e.py'

train_cfg = dict(max_epochs=600)
optim_wrapper = dict(optimizer=dict(lr=0.001, weight_decay=5e-5))
auto_scale_lr = dict(base_batch_size=16)
default_hooks = dict(
    lr=dict(warmup=0.02), best=dict(monitor='coco/segm_mAP', patience=1 / 6, grace=0.02)
)
