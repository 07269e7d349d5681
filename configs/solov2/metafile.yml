Collections:
- Name: SOLOv2
  README: configs/solov2/README.md
Models:
- Name: solov2_r50_600e_occlusion-shipseg
  In Collection: SOLOv2
  Config: configs/solov2/solov2_r50_600e_occlusion-shipseg.py
- Name: solov2_r50_light_ship2-occluded
  In Collection: SOLOv2
  Config: configs/solov2/solov2_r50_light_ship2-occluded.py
