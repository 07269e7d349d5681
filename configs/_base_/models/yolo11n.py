model = dict(
    type='mmdet.SingleStageDetector',
    data_preprocessor=dict(type='mmship.ShipDataPreprocessor'),
    backbone=dict(type='mmship.YOLOBackbone', arch='yolo11', widen_factor=0.25, deepen_factor=0.5),
    neck=dict(
        type='mmship.YOLOPAFPN',
        in_channels=[128, 128, 256],
        out_channels=[64, 128, 256],
        blocks=[
            dict(type='mmship.C3k2'),
            dict(type='mmship.C3k2'),
            dict(type='mmship.C3k2', c3k=True),
        ],
    ),
    bbox_head=dict(type='mmship.YOLOHead', num_classes=1, in_channels=[64, 128, 256]),
    train_cfg=dict(assigner=dict(type='mmship.SparseTaskAlignedAssigner')),
    test_cfg=dict(
        score_thr=0.001, nms_pre=3000, nms=dict(type='nms', iou_threshold=0.7), max_per_img=300
    ),
)
