"""Process settings that decide how fast a run goes on this machine."""

import ctypes
import os
import platform

import torch
from mmengine.device import get_device

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_freed_memory() -> None:
    """Make glibc reuse large blocks.

    By default it hands each freed feature map back to the kernel, which must then zero and map
    the same pages again at every training step.
    """
    if get_device() == 'cpu' and platform.libc_ver()[0] == 'glibc':
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def loader_workers() -> int:
    """Loader processes for one rank: enough to feed a GPU, few where the CPU trains."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, 'sched_getaffinity') else os.cpu_count()
    share = (cores or 1) // int(os.environ.get('LOCAL_WORLD_SIZE', 1))
    return min(max(share - 1, 1), 12) if torch.cuda.is_available() else share // 8
