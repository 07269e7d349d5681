Collections:
- Name: Mask R-CNN
  README: configs/mask_rcnn/README.md
Models:
- Name: mask-rcnn_r50_600e_occlusion-shipseg
  In Collection: Mask R-CNN
  Config: configs/mask_rcnn/mask-rcnn_r50_600e_occlusion-shipseg.py
- Name: mask-rcnn_r50_100e_ssdd
  In Collection: Mask R-CNN
  Config: configs/mask_rcnn/mask-rcnn_r50_100e_ssdd.py
- Name: mask-rcnn_r101_600e_occlusion-shipseg
  In Collection: Mask R-CNN
  Config: configs/mask_rcnn/mask-rcnn_r101_600e_occlusion-shipseg.py
- Name: mask-rcnn_r50_light_ssdd
  In Collection: Mask R-CNN
  Config: configs/mask_rcnn/mask-rcnn_r50_light_ssdd.py
- Name: mask-rcnn_r50_light_ship2-occluded
  In Collection: Mask R-CNN
  Config: configs/mask_rcnn/mask-rcnn_r50_light_ship2-occluded.py
