"""HRSID's instance pictures: ``NAME_instance_id_RGB.png``, a colour a ship on black."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmship.datasets.formats.source import Source
from mmship.datasets.images import inspect_image
from mmship.datasets.records import Instance, Record

_ENDING = '_instance_id_rgb.png'
MAX_COLOURS = 2000


def label_files(source: Source) -> list[str]:
    """Return the instance pictures."""
    return source.files(_ENDING)


def read(source: Source, file: str) -> Iterator[Record]:
    """Yield the picture's one record."""
    path = Path(source.paths[file])
    width, height, *_ = inspect_image(path)
    record = source.record_for(file[: -len(_ENDING)], None, width, height)
    pixels = Record(file, path, width, height).pixels()
    ids = np.asfortranarray(pixels @ np.array([1, 1 << 8, 1 << 16], np.int32))
    colours = np.unique(ids[ids != 0])
    if len(colours) > MAX_COLOURS:
        raise ValueError(f'{len(colours)} colours are over the limit of {MAX_COLOURS} ships a mask')
    record.instances = [Instance.from_mask('ship', ids == colour) for colour in colours]
    yield record
