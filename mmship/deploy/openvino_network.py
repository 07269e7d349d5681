"""Runs an exported model with OpenVINO, in bf16 where the processor has it."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mmship.deploy.quiet import import_quietly
from mmship.deploy.spec import METADATA_KEY, Spec
from mmship.errors import UserError

ov = import_quietly('openvino')
# One for the process. Each core swaps in a stack for signal handlers, and once cores are freed out
# of order, the next signal crashes the process.
CORE = ov.Core()
# Its first conversions of an array deadlock if two threads make them at once.
np.asarray(ov.Tensor(np.zeros(1, np.uint8), shared_memory=True).data)

# A model compiled for one shape is a quarter faster than one compiled for any.
SHAPES_KEPT = 12
MAX_STREAMS = 8


def read_exported(path: Path) -> tuple[Any, Spec]:
    """Read an ONNX or OpenVINO file that ``mmship export`` wrote."""
    if path.suffix == '.xml' and not path.with_suffix('.bin').is_file():
        raise UserError(f'{path} needs its weights, {path.with_suffix(".bin").name}, beside it')
    try:
        model = CORE.read_model(path)
    except RuntimeError:
        raise UserError(f'{path} is damaged, or is not an ONNX or OpenVINO model') from None
    key = ['framework', METADATA_KEY]
    text = model.get_rt_info(key).astype(str) if model.has_rt_info(key) else ''
    return model, Spec.from_json(text, path)


class _Slot:
    """The model for one shape, and its idle requests. Other shapes go on while it compiles."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.compiled: Any = None
        self.idle: list[Any] = []


class OpenVINONetwork:
    """Maps a padded (H, W, 3) uint8 image to the model's outputs. Threads may share it.

    Args:
        model: An OpenVINO model whose height and width are free.
        threads: Cores to use.
        options: More of OpenVINO's properties, such as ``CACHE_DIR``.
    """

    def __init__(self, model: Any, threads: int, **options: str) -> None:
        self.model, self.threads, self.options = model, threads, options
        self.workers = min(threads, MAX_STREAMS)
        self._lock = threading.Lock()
        self._slot = lru_cache(SHAPES_KEPT)(lambda shape, streams: _Slot())

    def _compile(self, shape: tuple[int, ...], streams: int) -> Any:
        with self._lock:
            model = self.model.clone()
        model.reshape([1, *shape])
        options = dict(NUM_STREAMS=streams, INFERENCE_NUM_THREADS=self.threads, **self.options)
        # Pinned threads would share their cores with any other process that pins.
        return CORE.compile_model(model, 'CPU', dict(options, ENABLE_CPU_PINNING=False))

    def __call__(self, image: np.ndarray, alone: bool = True, thr: float = 0) -> list[np.ndarray]:
        """An image that comes ``alone`` gets every core; otherwise each worker has its share."""
        key = image.shape, 1 if alone else self.workers
        with self._lock:
            slot = self._slot(*key)
        with slot.lock:
            if slot.compiled is None:
                slot.compiled = self._compile(*key)
            request = slot.idle.pop() if slot.idle else slot.compiled.create_infer_request()
        outputs = request.infer([image[None]], share_inputs=True).to_tuple()
        slot.idle.append(request)
        return [output[0] for output in outputs]
