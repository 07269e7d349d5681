Collections:
- Name: YOLO-seg
  README: configs/yolo_seg/README.md
Models:
- Name: yolo11-seg_s_600e_occlusion-shipseg
  In Collection: YOLO-seg
  Config: configs/yolo_seg/yolo11-seg_s_600e_occlusion-shipseg.py
- Name: yolo11-seg_s_600e_ship2-occluded
  In Collection: YOLO-seg
  Config: configs/yolo_seg/yolo11-seg_s_600e_ship2-occluded.py
- Name: yolov8-seg_s_600e_occlusion-shipseg
  In Collection: YOLO-seg
  Config: configs/yolo_seg/yolov8-seg_s_600e_occlusion-shipseg.py
- Name: yolov8-seg_s_600e_ship2-occluded
  In Collection: YOLO-seg
  Config: configs/yolo_seg/yolov8-seg_s_600e_ship2-occluded.py
