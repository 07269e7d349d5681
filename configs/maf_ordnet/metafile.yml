Collections:
- Name: MAF-ORDNet
  README: configs/maf_ordnet/README.md
Models:
- Name: maf-ordnet_600e_hrsid
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_600e_hrsid.py
- Name: maf-ordnet_600e_occlusion-shipseg
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_600e_occlusion-shipseg.py
- Name: maf-ordnet_600e_ship2-occluded
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_600e_ship2-occluded.py
- Name: maf-ordnet_600e_ssdd
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_600e_ssdd.py
- Name: maf-ordnet_crop-4e_ship2-occluded
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_crop-4e_ship2-occluded.py
- Name: maf-ordnet_tune_ship2-occluded
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_tune_ship2-occluded.py
  Weights: mmship/weights/maf-ordnet.safetensors
  Results:
  - {Task: Instance Segmentation, Dataset: Ship2, Metrics: {mask AP: 56.6}}
  - {Task: Instance Segmentation, Dataset: Ship2-Occluded, Metrics: {mask AP: 42.3}}
- Name: maf-ordnet_demo
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_demo.py
- Name: maf-ordnet_maf_600e_occlusion-shipseg
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_maf_600e_occlusion-shipseg.py
- Name: maf-ordnet_ord_600e_occlusion-shipseg
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_ord_600e_occlusion-shipseg.py
- Name: maf-ordnet_maf-ord_600e_occlusion-shipseg
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_maf-ord_600e_occlusion-shipseg.py
- Name: maf-ordnet_head_600e_occlusion-shipseg
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_head_600e_occlusion-shipseg.py
- Name: maf-ordnet_maf-after-sppf_600e_occlusion-shipseg
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_maf-after-sppf_600e_occlusion-shipseg.py
- Name: maf-ordnet_ord-attention_600e_occlusion-shipseg
  In Collection: MAF-ORDNet
  Config: configs/maf_ordnet/maf-ordnet_ord-attention_600e_occlusion-shipseg.py
