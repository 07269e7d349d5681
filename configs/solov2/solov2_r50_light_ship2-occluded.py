# For small images: the head of upstream's light SOLOv2, on grids half as fine. The head costs the
# same at any image size.
_base_ = [
    '../_base_/models/solov2.py',
    '../_base_/datasets/ship2-occluded.py',
    '../_base_/schedules/resnet_600e.py',
]
model = dict(
    mask_head=dict(
        stacked_convs=2,
        feat_channels=256,
        num_grids=[20, 18, 12, 8, 6],
        scale_ranges=((1, 28), (14, 56), (28, 112), (56, 224), (112, 2048)),
        mask_feature_head=dict(out_channels=128),
    )
)
