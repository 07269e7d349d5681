"""Import order, each case in an interpreter of its own and outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

import mmship


@pytest.fixture
def python(tmp_path):
    def run(code):
        done = subprocess.run(
            [sys.executable, '-c', code], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()[-1]

    return run


def test_mmdet_imports_without_mmship_being_imported_first(python):
    code = """
import sys
assert 'mmship' not in sys.modules
import mmdet.apis, mmcv.ops, torch
print(mmcv.ops.nms(torch.tensor([[0, 0, 9, 9.]] * 2), torch.tensor([.1, .2]), .5)[1].tolist())
"""
    assert python(code) == '[1]'


def test_openmmlab_can_ask_whether_mmcv_has_kernels(python):
    code = """
import mmdet.apis
from mmcv.utils.ext_loader import check_ops_exist
from mmengine.utils.dl_utils import mmcv_full_available
print(check_ops_exist(), mmcv_full_available())
"""
    assert python(code) == 'True True'


def test_help_imports_nothing_heavy(python):
    code = """
import sys, mmship.cli
mmship.cli.build_parser()
print(sorted({'torch', 'numpy', 'mmengine', 'cv2'} & set(sys.modules)))
"""
    assert python(code) == '[]'


@pytest.mark.parametrize('imports', ['mmship, mmengine', 'mmengine, mmship'])
def test_a_config_inherits_ours_and_mmdets(python, tmp_path, imports):

    configs = Path(mmship.__file__).parent / '.mim' / 'configs'
    ours = min(configs.glob('msa_det/*.py')).relative_to(configs).as_posix()
    (tmp_path / 'ours.py').write_text(f"_base_ = 'mmship::{ours}'")
    (tmp_path / 'theirs.py').write_text("_base_ = 'mmdet::_base_/default_runtime.py'")
    code = f"""
import {imports}
load = mmengine.Config.fromfile
print(load('ours.py').model._scope_, load('theirs.py').default_scope)
"""
    assert python(code) == 'mmship mmdet'


@pytest.mark.parametrize('imports', ['mmship, mmcv._ext', 'mmcv._ext, mmship'])
def test_the_users_own_mmcv_stays_in_use_and_gets_contiguous_fp32(python, tmp_path, imports):
    (tmp_path / '_ext.py').write_text('def nms(boxes): return boxes.is_contiguous(), boxes.dtype')
    code = f"""
import mmcv, torch
mmcv.__path__.insert(0, '.')
import {imports}
from mmship.apis.env import ops_in_use
print(ops_in_use('cpu')['NMS'], *mmcv._ext.nms(torch.ones(4, 3).bfloat16().T))
"""
    assert python(code) == 'mmcv (installed) True torch.float32'
