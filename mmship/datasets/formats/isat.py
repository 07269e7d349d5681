"""ISAT: a JSON file of layered polygons for each image."""

from collections.abc import Iterator

from mmship.datasets.formats.geometry import polygon
from mmship.datasets.formats.names import class_name
from mmship.datasets.formats.shapes import Shape, add_shapes
from mmship.datasets.formats.source import Source
from mmship.datasets.records import Record


def label_files(source: Source) -> list[str]:
    """Return the JSON files that hold ``info`` and ``objects``."""
    return [file for file, keys in source.json_keys.items() if keys >= {'info', 'objects'}]


def read(source: Source, file: str) -> Iterator[Record]:
    """Yield the file's one record."""
    content = source.read_json(file)
    info = content['info']
    record = source.record_for(file, info.get('name'), info.get('width'), info.get('height'))
    layers = []
    for number, entry in enumerate(content['objects'], 1):
        with source.findings.reading(f'{file}, object {number}'):
            outline = polygon(record, (value for point in entry['segmentation'] for value in point))
            shape = Shape(
                class_name(entry['category']),
                entry.get('group'),
                [outline] if outline else [],
                iscrowd=bool(float(entry.get('iscrowd') or 0)),
            )
            layers.append((float(entry.get('layer') or number), number, shape))
    add_shapes(record, (shape for *_, shape in sorted(layers)), file, source.findings)
    yield record
