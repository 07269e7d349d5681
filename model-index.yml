Import:
  - configs/msa_det/metafile.yml
  - configs/yolo11/metafile.yml
  - configs/maf_ordnet/metafile.yml
  - configs/yolo_seg/metafile.yml
  - configs/weather_gan/metafile.yml
