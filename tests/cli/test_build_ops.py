"""Failures of ``mmship build-ops``. .ci/run makes a real build and runs every test on it."""

import pytest
import torch

from mmship.cli import main
from mmship.runtime.ops.cache import library_path


@pytest.fixture(autouse=True)
def scratch_environment(tmp_path, monkeypatch):
    monkeypatch.setenv('MMSHIP_CACHE', str(tmp_path))


def test_without_a_compiler(monkeypatch, capsys):
    monkeypatch.setenv('CXX', 'absent-compiler')
    assert main(['build-ops']) == 1
    assert 'apt-get install g++' in capsys.readouterr().err


def test_cuda_kernels_on_a_cpu_only_pytorch(monkeypatch, capsys):
    monkeypatch.setattr(torch.version, 'cuda', None)
    assert main(['build-ops', '--cuda']) == 1
    assert 'CUDA build of PyTorch' in capsys.readouterr().err


def test_a_failed_build_leaves_a_log_and_the_earlier_library(tmp_path, monkeypatch, capsys):
    compiler = tmp_path / 'g++'
    compiler.write_text(
        '#!/bin/sh\ncase "$*" in *ops.cpp*) echo no space left; exit 1;; esac\necho 12.2.0\n'
    )
    compiler.chmod(0o755)
    monkeypatch.setenv('CXX', str(compiler))
    library = library_path()
    library.parent.mkdir(parents=True)
    library.write_text('earlier')
    assert main(['build-ops', '--no-cuda']) == 1
    log = library.with_name('build.log')
    assert str(log) in capsys.readouterr().err
    assert 'no space left' in log.read_text()
    assert library.read_text() == 'earlier'
    assert set(library.parent.iterdir()) == {library, log}
