"""The configs and weights that ship in the package, by short name."""

from pathlib import Path

import mmship
from mmship.errors import UserError

PACKAGE = Path(mmship.__file__).parent
# A Python that starts in a checkout imports mmship from there, whichever copy is installed.
CONFIGS = (PACKAGE / '.mim' if (PACKAGE / '.mim').is_dir() else PACKAGE.parent) / 'configs'
WEIGHTS = PACKAGE / 'weights'

SHORT_NAMES = {
    'msa-det': 'msa_det/msa-det_grid_100e_ssdd.py',
    'msa-det-topk': 'msa_det/msa-det_topk_100e_ssdd.py',
    'yolo11n': 'yolo11/yolo11_n_100e_ssdd.py',
    'yolo11s': 'yolo11/yolo11_s_100e_ssdd.py',
    'maf-ordnet': 'maf_ordnet/maf-ordnet_600e_occlusion-shipseg.py',
    'yolov8s-seg': 'yolo_seg/yolov8-seg_s_600e_occlusion-shipseg.py',
    'yolo11s-seg': 'yolo_seg/yolo11-seg_s_600e_occlusion-shipseg.py',
    'yolo11n+msc': 'msa_det/msa-det_msc_100e_ssdd.py',
    'yolo11n+ssa': 'msa_det/msa-det_ssa_100e_ssdd.py',
    'yolo11n+asff': 'msa_det/msa-det_asff_100e_ssdd.py',
    'yolo11n+msc+ssa': 'msa_det/msa-det_msc-ssa_100e_ssdd.py',
    'yolo11n+msc+asff': 'msa_det/msa-det_msc-asff_100e_ssdd.py',
    'yolo11n+ssa+asff': 'msa_det/msa-det_ssa-asff_100e_ssdd.py',
    'yolov8s-seg+maf': 'maf_ordnet/maf-ordnet_maf_600e_occlusion-shipseg.py',
    'yolov8s-seg+ord': 'maf_ordnet/maf-ordnet_ord_600e_occlusion-shipseg.py',
    'yolov8s-seg+maf+ord': 'maf_ordnet/maf-ordnet_maf-ord_600e_occlusion-shipseg.py',
    'yolov8s-seg+head': 'maf_ordnet/maf-ordnet_head_600e_occlusion-shipseg.py',
    'mask-rcnn-r50': 'mask_rcnn/mask-rcnn_r50_600e_occlusion-shipseg.py',
    'mask-rcnn-r101': 'mask_rcnn/mask-rcnn_r101_600e_occlusion-shipseg.py',
    'cascade-mask-rcnn-r101': 'cascade_rcnn/cascade-mask-rcnn_r101_600e_occlusion-shipseg.py',
    'condinst': 'condinst/condinst_r50_600e_occlusion-shipseg.py',
    'boxinst': 'boxinst/boxinst_r50_600e_occlusion-shipseg.py',
    'solov2': 'solov2/solov2_r50_600e_occlusion-shipseg.py',
    'yolact': 'yolact/yolact_r50_600e_occlusion-shipseg.py',
    'mask2former': 'mask2former/mask2former_r50_600e_occlusion-shipseg.py',
    'fcos': 'fcos/fcos_r50_100e_ssdd.py',
    'yolov8n': 'yolov8/yolov8_n_100e_ssdd.py',
    'yolov9t': 'yolov9/yolov9_t_100e_ssdd.py',
    'yolov10n': 'yolov10/yolov10_n_100e_ssdd.py',
    'yolo12n': 'yolo12/yolo12_n_100e_ssdd.py',
    'rtdetr-l': 'rtdetr/rtdetr_l_100e_ssdd.py',
    'patchdct': 'patchdct/patchdct_r101_600e_occlusion-shipseg.py',
    'weather-gan': 'weather_gan/weather-gan.py',
}


def shipped_configs() -> dict[str, Path]:
    """Every config by its short name, if it has one, and by its file's stem."""
    named = {name: CONFIGS / path for name, path in SHORT_NAMES.items()}
    return named | {path.stem: path for path in sorted(CONFIGS.glob('[!_]*/*.py'))}


def shipped_weights() -> dict[str, Path]:
    """Every weights file by name."""
    return {path.stem: path for path in sorted(WEIGHTS.glob('*.safetensors'))}


def _find(wanted: str | Path, shipped: dict[str, Path], kind: str) -> Path:
    if Path(wanted).is_file():
        return Path(wanted)
    if str(wanted) not in shipped:
        raise UserError(f'{wanted} is neither a file nor the name of {kind}; see `mmship models`')
    return shipped[str(wanted)]


def find_config(config: str | Path) -> Path:
    """The file that a path or a name stands for."""
    return _find(config, shipped_configs(), 'a config')


def find_weights(model: str | Path) -> Path:
    """The file that a path or a name stands for."""
    return _find(model, shipped_weights(), 'shipped weights')
