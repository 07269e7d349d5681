_base_ = 'yolo11n.py'

# Each of the paper's three changes is one line of `model` below.
msc = [dict(cfg=dict(type='mmship.MSCAttention'), stages=[False, False, False, True])]
ssa = [
    # With these strides every attention group is as large as the stride-32 map.
    dict(type='mmship.C3k2_SSA', mode='grid', stride=4),
    dict(type='mmship.C3k2_SSA', mode='grid', stride=2),
    dict(type='mmship.C3k2', c3k=True),
]
model = dict(
    backbone=dict(plugins=msc),
    neck=dict(blocks=ssa),
    bbox_head=dict(fusion=dict(type='mmship.ASFF')),
)
