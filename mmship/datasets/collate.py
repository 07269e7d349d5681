"""Batches that cross from a loader's worker in two pieces, and not in one for each tensor.

PyTorch opens a socket and maps a file for every tensor that crosses. A batch of detection samples
has five an image, which keeps the training process busy for longer than a GPU's step takes.
"""

import io
import pickle
from collections.abc import Sequence
from typing import Any

import torch
from mmengine.dataset import pseudo_collate
from torch import Tensor
from torch.utils.data import default_collate, get_worker_info


class _ArrayPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if type(value) is Tensor and value.dtype != torch.bfloat16:  # NumPy has no bf16.
            return torch.from_numpy, (value.detach().numpy(),)
        return NotImplemented


class _ByValue(list):
    """Arrives as a plain list, with its tensors copied rather than shared."""

    def __reduce__(self) -> tuple:
        stream = io.BytesIO()
        _ArrayPickler(stream).dump(list(self))
        return pickle.loads, (stream.getvalue(),)


def compact_collate(samples: Sequence) -> Any:
    """What MMEngine's ``pseudo_collate`` returns."""
    batch = pseudo_collate(samples)
    if get_worker_info() is None or not isinstance(batch, dict):
        return batch
    images = batch.get('inputs')
    if isinstance(images, list) and all(
        isinstance(x, Tensor) and (x.shape, x.dtype) == (images[0].shape, images[0].dtype)
        for x in images
    ):
        batch['inputs'] = list(default_collate(images))  # Views of one shared block.
    if isinstance(batch.get('data_samples'), list):
        batch['data_samples'] = _ByValue(batch['data_samples'])
    return batch
