"""The contents of ``mmcv._ext`` where mmcv was installed without it."""

from functools import partial
from types import ModuleType
from typing import Any

from mmship.errors import UserError
from mmship.runtime.ops import plain, vision
from mmship.runtime.ops.cache import load_built
from mmship.runtime.ops.guard import OUTPUTS, Kernel, guarded

# mmcv has these on CUDA only.
CUDA_ONLY = ('sigmoid_focal_loss', 'ms_deform_attn')


def provider(name: str, device: str, built: ModuleType | None) -> ModuleType | None:
    """Return the module whose kernel ``name`` serves a type of device, or None if none does."""
    if built and name in OUTPUTS:
        if device == 'cuda' and built.with_cuda:
            return built
        if device == 'cpu' and not name.startswith(CUDA_ONLY):
            return built
    return next((module for module in (vision, plain) if hasattr(module, name)), None)


def populate(module: ModuleType) -> None:
    """Give the empty ``module`` every kernel that ``mmcv.ops`` asks for on import."""
    built = load_built()
    kernels = {name: guarded(name, partial(_dispatch, name, built)) for name in OUTPUTS}
    vars(module).update(
        kernels,
        built=built,
        get_compiler_version=built.get_compiler_version if built else lambda: 'n/a',
        get_compiling_cuda_version=built.get_compiling_cuda_version if built else lambda: 'n/a',
        __getattr__=_absent,
    )


def _dispatch(name: str, built: ModuleType | None, *args: Any, **options: Any) -> Any:
    source = provider(name, args[0].device.type, built)
    if source is None:
        raise UserError(f"the op {name} needs mmcv's own kernels: run `mmship build-ops`")
    return getattr(source, name)(*args, **options)


def _absent(name: str) -> Kernel:
    """Stand in for any other kernel: mmcv checks on import that all of them exist."""
    if name.startswith('_'):
        raise AttributeError(name)

    def refuse(*args: Any, **options: Any) -> None:
        raise UserError(
            f'the op {name} is in neither torchvision nor `mmship build-ops`: '
            'install a fully compiled mmcv 2.0, which mmship then uses'
        )

    return refuse
