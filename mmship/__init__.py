"""Ship detection and segmentation for OpenMMLab."""

__version__ = '0.1.0'
