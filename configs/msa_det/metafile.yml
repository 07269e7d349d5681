Collections:
- Name: MSA-DET
  README: configs/msa_det/README.md
Models:
- Name: msa-det_grid_100e_hrsid
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_grid_100e_hrsid.py
- Name: msa-det_grid_100e_ssdd
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_grid_100e_ssdd.py
- Name: msa-det_grid_crop-40e_ssdd
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_grid_crop-40e_ssdd.py
- Name: msa-det_grid_demo
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_grid_demo.py
- Name: msa-det_grid_harbour_ssdd
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_grid_harbour_ssdd.py
  Weights: mmship/weights/msa-det.safetensors
  Results:
  - {Task: Object Detection, Dataset: SSDD, Metrics: {box AP: 67.2}}
- Name: msa-det_grid_paste_ssdd
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_grid_paste_ssdd.py
- Name: msa-det_topk_100e_hrsid
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_topk_100e_hrsid.py
- Name: msa-det_topk_100e_ssdd
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_topk_100e_ssdd.py
- Name: msa-det_msc_100e_ssdd
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_msc_100e_ssdd.py
- Name: msa-det_ssa_100e_ssdd
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_ssa_100e_ssdd.py
- Name: msa-det_asff_100e_ssdd
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_asff_100e_ssdd.py
- Name: msa-det_msc-ssa_100e_ssdd
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_msc-ssa_100e_ssdd.py
- Name: msa-det_msc-asff_100e_ssdd
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_msc-asff_100e_ssdd.py
- Name: msa-det_ssa-asff_100e_ssdd
  In Collection: MSA-DET
  Config: configs/msa_det/msa-det_ssa-asff_100e_ssdd.py
