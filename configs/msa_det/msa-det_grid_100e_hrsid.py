_base_ = [
    '../_base_/models/msa-det.py',
    '../_base_/datasets/hrsid.py',
    '../_base_/schedules/adam_100e.py',
]
