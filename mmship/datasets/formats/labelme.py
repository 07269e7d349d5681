"""LabelMe: a JSON file of shapes for each image, which it may also hold."""

import base64
import io
import math
from collections.abc import Iterator
from posixpath import splitext
from typing import Any

import numpy as np
from PIL import Image

from mmship.datasets.formats.geometry import check_inside, numbers, polygon
from mmship.datasets.formats.names import class_name
from mmship.datasets.formats.shapes import Shape, add_shapes
from mmship.datasets.formats.source import Source
from mmship.datasets.images import inspect_image
from mmship.datasets.records import Instance, Polygons, Record, Rle


def label_files(source: Source) -> list[str]:
    """Return the JSON files that hold ``shapes``."""
    return [file for file, keys in source.json_keys.items() if 'shapes' in keys]


def _patch(record: Record, corners: list[float], encoded: str) -> Rle:
    """Place the small picture that a ``mask`` shape holds."""
    content = base64.b64decode(encoded)
    inspect_image(content)
    check_inside(record, corners)
    canvas = Image.new('L', (record.width, record.height))
    canvas.paste(Image.open(io.BytesIO(content)).convert('L'), (int(corners[0]), int(corners[1])))
    rle = Instance.from_mask('', np.asarray(canvas)).segmentation
    assert isinstance(rle, dict)
    return rle


def _region(record: Record, kind: str, entry: dict[str, Any]) -> Polygons | Rle:
    points = numbers(value for point in entry['points'] for value in point)
    xs, ys = points[0::2], points[1::2]
    if kind == 'mask':
        return _patch(record, points, entry['mask'])
    if kind in ('point', 'points', 'line', 'linestrip') or len(xs) < 2:
        return []
    if kind == 'rectangle':
        points = [min(xs), min(ys), max(xs), min(ys), max(xs), max(ys), min(xs), max(ys)]
    elif kind == 'circle':
        check_inside(record, points)
        radius, turn = math.dist(points[:2], points[2:]), np.linspace(0, math.tau, 64, False)
        ring = np.stack([np.cos(turn), np.sin(turn)], axis=1) * radius + points[:2]
        points = ring.clip(0, (record.width, record.height)).round(2).ravel().tolist()
    elif kind not in ('polygon', 'rotation', 'oriented_rectangle'):
        raise ValueError(f'the shape type {kind!r} is unknown')
    return [outline] if (outline := polygon(record, points)) else []


def read(source: Source, file: str) -> Iterator[Record]:
    """Yield the file's one record."""
    content = source.read_json(file)
    name = content.get('imagePath') or ''
    size = content.get('imageWidth'), content.get('imageHeight')
    if content.get('imageData') and file not in source.images:
        image = base64.b64decode(content['imageData'])
        suffix = '.png' if image.startswith(b'\x89PNG') else '.jpg'
        record = source.record(splitext(file)[0] + suffix, *size, embedded=image)
    else:
        record = source.record_for(file, name, *size)
    shapes = []
    for number, entry in enumerate(content['shapes'], 1):
        with source.findings.reading(f'{file}, shape {number}'):
            kind = entry.get('shape_type') or 'polygon'
            label, region = class_name(entry['label']), _region(record, kind, entry)
            shapes.append(Shape(label, entry.get('group_id'), region, kind == 'rectangle'))
    add_shapes(record, shapes, file, source.findings)
    yield record
