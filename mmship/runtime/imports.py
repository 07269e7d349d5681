"""Import hooks that fit mmship into OpenMMLab, in any import order, without importing it."""

import os
import re
import sys
import warnings
from collections.abc import Callable
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace
from typing import Any

EXTENSION = 'mmcv._ext'


class ExtensionFinder(Loader):
    """Supply ``mmcv._ext``. It is asked last, so a compiled mmcv outranks it."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, origin='mmship') if name == EXTENSION else None

    def exec_module(self, module: ModuleType) -> None:
        from mmship.runtime.ops.extension import populate

        populate(module)


class AfterImport(Loader):
    """Call ``action`` with the module ``name`` as soon as that has been imported."""

    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self.name, self.action = name, action
        self.searching = False

    def install(self) -> None:
        if self.name in sys.modules:
            self.action(sys.modules[self.name])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self.name or self.searching:
            return None
        self.searching = True
        try:
            spec = find_spec(name)
        finally:
            self.searching = False
        if spec and spec.loader:
            self.loader, spec.loader = spec.loader, self
        return spec

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self.loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.action(module)


def _allow_config_prefix(config: ModuleType) -> None:
    """Let a config inherit ours with ``_base_ = 'mmship::...'``."""
    sys.modules['mmengine.config.utils'].MODULE2PACKAGE['mmship'] = 'mmship'
    # MMEngine reloads it for each prefix, and a user can do nothing about that.
    warnings.filterwarnings('ignore', 'pkg_resources is deprecated')
    # MMEngine looks beside the package's metadata, where an editable install has no files.
    locate, here = config.get_installed_path, os.path.dirname(os.path.dirname(__file__))
    vars(config)['get_installed_path'] = lambda name: here if name == 'mmship' else locate(name)


def _allow_our_weights(checkpoint: ModuleType) -> None:
    """Let a local safetensors file, or the name of shipped weights, stand for a checkpoint."""
    from mmship.runtime.zoo import shipped_weights

    def load_from_mmship(filename: str, map_location: Any) -> dict[str, Any]:
        from mmship.runtime.weights_loader import load_as_checkpoint

        return load_as_checkpoint(filename, map_location)

    patterns = [r'(?!.*://).*\.safetensors', *map(re.escape, shipped_weights())]
    checkpoint.CheckpointLoader.register_scheme(f'({"|".join(patterns)})$', load_from_mmship)


def _guard_compiled_mmcv(module: ModuleType) -> None:
    """Keep a user's own kernels in use, but never hand them a layout that they misread."""
    if hasattr(module, '__file__'):
        from mmship.runtime.ops.guard import guard_module

        guard_module(module)


def _replace_find_loader(module: ModuleType) -> None:
    """It asks whether mmcv has kernels with ``pkgutil.find_loader``, which Python has dropped."""
    vars(module)['pkgutil'] = SimpleNamespace(find_loader=find_spec)


def install_hooks() -> None:
    """Add the hooks to this interpreter."""
    sys.meta_path.append(ExtensionFinder())
    AfterImport('mmengine.config.config', _allow_config_prefix).install()
    AfterImport('mmengine.runner.checkpoint', _allow_our_weights).install()
    for name in ('mmengine.utils.dl_utils.misc', 'mmcv.utils.ext_loader'):
        AfterImport(name, _replace_find_loader).install()
    AfterImport(EXTENSION, _guard_compiled_mmcv).install()
