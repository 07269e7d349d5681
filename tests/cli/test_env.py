import os
import subprocess
import sys

import torch

from mmship.cli import main


def test_env_names_the_versions_and_the_kernels_that_really_run(capsys):
    from mmcv.ops import nms

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        nms(torch.tensor([[0, 0, 1, 1.0]]), torch.ones(1), 0.5)
    ran_torchvision = any(event.name == 'torchvision::nms' for event in profile.events())
    assert main(['env']) == 0
    rows = [line.split()[:2] for line in capsys.readouterr().out.splitlines()]
    assert ['torch', torch.__version__] in rows
    assert ['NMS', 'torchvision' if ran_torchvision else 'mmcv'] in rows


def test_a_missing_libgl_gets_one_line_with_the_cure(tmp_path):
    message = 'libGL.so.1: cannot open shared object file: No such file or directory'
    (tmp_path / 'cv2.py').write_text(f'raise ImportError({message!r})')
    done = subprocess.run(
        [sys.executable, '-m', 'mmship', 'env'],
        env={**os.environ, 'PYTHONPATH': str(tmp_path)},
        capture_output=True,
        text=True,
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert 'apt-get install libgl1' in line
