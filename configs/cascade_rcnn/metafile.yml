Collections:
- Name: Cascade Mask R-CNN
  README: configs/cascade_rcnn/README.md
Models:
- Name: cascade-mask-rcnn_r101_600e_occlusion-shipseg
  In Collection: Cascade Mask R-CNN
  Config: configs/cascade_rcnn/cascade-mask-rcnn_r101_600e_occlusion-shipseg.py
- Name: cascade-mask-rcnn_r50_light_ship2-occluded
  In Collection: Cascade Mask R-CNN
  Config: configs/cascade_rcnn/cascade-mask-rcnn_r50_light_ship2-occluded.py
