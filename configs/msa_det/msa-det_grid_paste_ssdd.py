# The harbour recipe on larger crops, with ships pasted along quays and into anchorages.
_base_ = 'msa-det_grid_harbour_ssdd.py'

train_pipeline = _base_.train_pipeline
train_pipeline[0].update(crop=0.8, closed_crop=0.8, scale_range=(0.4, 1.5))
train_pipeline.insert(1, dict(type='mmship.PasteShips'))
train_dataloader = dict(dataset=dict(pipeline=train_pipeline))
