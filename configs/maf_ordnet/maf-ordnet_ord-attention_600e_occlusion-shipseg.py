# Another reading of ORD: its XNorm is linear attention.
_base_ = 'maf-ordnet_ord_600e_occlusion-shipseg.py'

model = dict(neck=dict(refine=dict(orl=dict(norm=dict(type='mmship.AttentionXNorm')))))
