# Another reading of MAF: it follows SPPF, and has the dilations of the paper's prose.
_base_ = 'maf-ordnet_maf_600e_occlusion-shipseg.py'

_maf = dict(cfg=dict(type='mmship.MAF', dilations=(1, 2, 3)), stages=[False, False, False, True])
model = dict(backbone=dict(pooling=None, plugins=[_maf]))
del _maf
