_base_ = 'yolov8s-seg.py'

# Four switches: None restores SPPF, no ORD and plain towers; mmship.ProtoNet is the stock network.
model = dict(
    backbone=dict(pooling=dict(type='mmship.MAF')),
    neck=dict(refine=dict(type='mmship.ORD')),
    bbox_head=dict(conv=dict(type='mmship.RFAConv'), proto=dict(type='mmship.DepthwiseProtoNet')),
)
