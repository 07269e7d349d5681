Collections:
- Name: YOLO11
  README: configs/yolo11/README.md
Models:
- Name: yolo11_n_100e_hrsid
  In Collection: YOLO11
  Config: configs/yolo11/yolo11_n_100e_hrsid.py
- Name: yolo11_n_100e_ssdd
  In Collection: YOLO11
  Config: configs/yolo11/yolo11_n_100e_ssdd.py
  Results:
  - {Task: Object Detection, Dataset: SSDD, Metrics: {box AP: 69.4}}
- Name: yolo11_s_100e_ssdd
  In Collection: YOLO11
  Config: configs/yolo11/yolo11_s_100e_ssdd.py
