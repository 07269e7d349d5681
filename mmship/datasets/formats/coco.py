"""COCO: one JSON file for many images."""

from collections.abc import Iterator
from posixpath import splitext
from typing import Any

from mmship.datasets.formats.geometry import check_inside, numbers, polygon, run_lengths
from mmship.datasets.formats.names import class_name, split_of
from mmship.datasets.formats.source import Source
from mmship.datasets.records import SCENES, WEATHERS, Instance, Record


def label_files(source: Source) -> list[str]:
    """Return the COCO files, training ones first, since the first sets the order of classes."""
    files = [
        file
        for file, keys in source.json_keys.items()
        if 'annotations' in keys and keys & {'images', 'categories'}
    ]
    return sorted(files, key=lambda file: split_of(file) != 'train')


def _key(identifier: Any) -> str:
    """Make 7, 7.0 and '7' one id."""
    return str(identifier).removesuffix('.0')


def _by_id(source: Source, file: str, section: str) -> dict[str, dict[str, Any]]:
    entries = {}
    for index, entry in enumerate(source.read_json(file)[section]):
        with source.findings.reading(f'{file}, {section}[{index}]'):
            key = _key(entry.get('id', f'[{index}]') if section == 'annotations' else entry['id'])
            if key in entries:
                entries[f'{key} [{index}]'] = entry
                raise ValueError(f'duplicate id {key}')
            entries[key] = entry
    return entries


def _instance(record: Record, category: str, entry: dict[str, Any]) -> Instance:
    outline, instance = entry.get('segmentation'), None
    if isinstance(outline, dict):
        instance = Instance.from_rle(category, run_lengths(record, outline))
    elif outline:
        pieces = outline if isinstance(outline[0], list) else [outline]
        if polygons := [points for piece in pieces if (points := polygon(record, piece))]:
            instance = Instance.from_polygons(category, polygons, record.height, record.width)
    if entry.get('bbox') or instance is None:
        box = numbers(entry['bbox'])
        if len(box) != 4 or min(box[2:]) < 0:
            raise ValueError(f'the box {entry["bbox"]} is not [x, y, width, height]')
        x, y, width, height = box
        check_inside(record, [x, y, x + width, y + height])
        if instance is None or not instance.area:
            instance = Instance(category, (x, y, width, height), width * height)
        elif width and height:
            instance.bbox = (x, y, width, height)
    if (area := numbers([entry.get('area') or 0])[0]) > 0:
        instance.area = area
    instance.iscrowd = any(float(entry.get(flag) or 0) for flag in ('iscrowd', 'ignore'))
    if isinstance(hidden := entry.get('occlusion'), float) and 0 <= hidden <= 1:
        instance.occlusion = hidden
    return instance


def read(source: Source, file: str) -> Iterator[Record]:
    """Yield a record for each listed image, ship-free ones included."""
    categories = {
        key: class_name(entry.get('name'))
        for key, entry in _by_id(source, file, 'categories').items()
    }
    source.declared |= {categories[k]: None for k in sorted(categories, key=lambda k: (len(k), k))}
    images, records = _by_id(source, file, 'images'), {}
    for key, entry in images.items():
        with source.findings.reading(f'{file}, image {key}'):
            image = source.images.find(entry['file_name'], splitext(file)[0])
            if image is None:
                raise ValueError(f'{entry["file_name"]} is missing')
            records[key] = record = source.record(image, entry.get('width'), entry.get('height'))
            record.scene = entry['scene'] if entry.get('scene') in SCENES else None
            record.weather = entry['weather'] if entry.get('weather') in WEATHERS else None
    for key, entry in _by_id(source, file, 'annotations').items():
        with source.findings.reading(f'{file}, annotation {key}'):
            image, category = _key(entry['image_id']), _key(entry['category_id'])
            if image not in images:
                raise ValueError(f'image_id {image} is not among the images')
            if category not in categories:
                raise ValueError(f'category_id {category} is not among the categories')
            if image in records:
                instance = _instance(records[image], categories[category], entry)
                records[image].instances.append(instance)
    yield from records.values()
