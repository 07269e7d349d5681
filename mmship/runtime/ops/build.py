"""Compile mmcv's own kernels from the sources in the mmcv-lite wheel."""

import os
import re
import shlex
import shutil
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

import mmcv
import torch
from torch.utils import cpp_extension

from mmship.errors import UserError
from mmship.runtime.ops.cache import MODULE_NAME, library_path
from mmship.runtime.ops.guard import OUTPUTS

SOURCES = Path(mmcv.__file__).parent / 'ops' / 'csrc'
CPU_FAMILIES = ('nms', 'roi_align', 'deform_conv', 'modulated_deform_conv')
FAMILIES = (*CPU_FAMILIES, 'focal_loss', 'ms_deform_attn')


def can_build_cuda() -> bool:
    """Tell whether this PyTorch has CUDA and has found a whole CUDA toolkit."""
    home = cpp_extension.CUDA_HOME
    if not (torch.version.cuda and home):
        return False
    headers = Path(home, 'include', 'cuda_runtime_api.h').exists()
    return headers and bool(shutil.which('nvcc', path=Path(home, 'bin')))


def build(cuda: bool) -> Path:
    """Compile the CPU kernels, and the CUDA ones if asked, and return the library's path.

    An earlier library is replaced only once the new one has been built and loaded.
    """
    _check_tools(cuda)
    target = library_path()
    target.parent.mkdir(parents=True, exist_ok=True)
    # One unit a compiler: nearly all of a unit's time goes into PyTorch's headers.
    units = {'ops.cpp': _host_source(cuda)}
    flags = ['-O2', '-w']
    if cuda:
        flags.append('-DMMCV_WITH_CUDA')
        # A minimal toolkit lacks the cuBLAS and cuSPARSE headers that come with PyTorch's wheels.
        for headers in Path(torch.__file__).parents[1].glob('nvidia/*/include'):
            flags += ['-isystem', shlex.quote(str(headers))]
        units['kernels.cu'] = _include(*(f'pytorch/cuda/{name}_cuda.cu' for name in FAMILIES))
    with TemporaryDirectory(dir=target.parent) as folder:
        for name, text in units.items():
            Path(folder, name).write_text(text)
        try:
            module = cpp_extension.load(
                MODULE_NAME,
                [os.path.join(folder, name) for name in units],
                extra_cflags=flags,
                extra_cuda_cflags=flags,
                extra_include_paths=[str(SOURCES / sub) for sub in ('', 'common', 'common/cuda')],
                build_directory=folder,
            )
        except (RuntimeError, ImportError) as error:
            log = target.with_name('build.log')
            log.write_text(str(error), encoding='utf-8')
            raise UserError(
                f"the kernels did not compile; the compiler's output is in {log}"
            ) from error
        os.replace(module.__file__, target)
    return target


def _check_tools(cuda: bool) -> None:
    # pip's ninja is not on PATH unless the environment has been activated.
    os.environ['PATH'] = os.pathsep.join([*os.get_exec_path(), sysconfig.get_path('scripts')])
    if not shutil.which('ninja'):
        raise UserError('building needs ninja: run `pip install ninja`')
    compiler = cpp_extension.get_cxx_compiler()
    if not shutil.which(compiler):
        raise UserError(f'no C++ compiler named {compiler}: run `apt-get install g++`, or set CXX')
    if cuda and not can_build_cuda():
        raise UserError('CUDA kernels need a CUDA build of PyTorch, and CUDA_HOME set to a toolkit')
    if cuda and not (torch.cuda.is_available() or os.environ.get('TORCH_CUDA_ARCH_LIST')):
        raise UserError('no GPU to build for: name one, as in TORCH_CUDA_ARCH_LIST=9.0')


def _include(*paths: str) -> str:
    return ''.join(f'#include <{path}>\n' for path in paths)


def _host_source(cuda: bool) -> str:
    """Return the C++ unit: the ops, their CPU kernels and mmcv's Python bindings for them."""
    includes = _include(
        'torch/extension.h',
        *(f'pytorch/{name}.cpp' for name in ('info', *FAMILIES)),
        *(f'pytorch/cpu/{name}.cpp' for name in CPU_FAMILIES),
    )
    names = '|'.join([*OUTPUTS, 'get_compiler_version', 'get_compiling_cuda_version'])
    bindings = re.findall(rf'm\.def\(\s*"(?:{names})",[^;]*;', _read('pybind.cpp'))
    return '\n'.join(
        [
            includes,
            _cuda_registrations() if cuda else '',
            'PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {',
            *bindings,
            f'm.attr("with_cuda") = {str(cuda).lower()};',
            '}',
        ]
    )


def _cuda_registrations() -> str:
    """Return our families' parts of the file that registers all of mmcv's CUDA kernels.

    Each part ends with its registrations. The whole file would need every kernel to link.
    """
    ours = ''.join(_read(f'{name}.cpp') for name in FAMILIES)
    parts = re.findall(r'.*?(?:REGISTER_DEVICE_IMPL[^;]*;\s*)+', _read('cuda/cudabind.cpp'), re.S)
    return ''.join(
        part
        for part in parts
        if any(f' {name}(' in ours for name in re.findall(r'DEVICE_IMPL\(\s*(\w+)', part))
    )


def _read(name: str) -> str:
    return (SOURCES / 'pytorch' / name).read_text(encoding='utf-8')
