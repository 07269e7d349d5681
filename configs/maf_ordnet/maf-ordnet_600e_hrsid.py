_base_ = [
    '../_base_/models/maf-ordnet.py',
    '../_base_/datasets/hrsid_masks.py',
    '../_base_/schedules/adam_600e.py',
]
