"""Ship detection and segmentation for OpenMMLab."""

from mmship.runtime.imports import install_hooks

__version__ = '0.1.0'

install_hooks()
