"""The kernels behind ``mmcv.ops``. Models call ``mmcv.ops`` and never this package."""
