_base_ = 'msa-det.py'

# The paper's equation 4 to the letter: each query keeps the best quarter of all keys.
ssa = [
    dict(type='mmship.C3k2_SSA', mode='topk', keep_ratio=0.25),
    dict(type='mmship.C3k2_SSA', mode='topk', keep_ratio=0.25),
    dict(type='mmship.C3k2', c3k=True),
]
model = dict(neck=dict(blocks=ssa))
