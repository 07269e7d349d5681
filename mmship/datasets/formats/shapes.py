"""Turning the shapes of a drawing tool (LabelMe, ISAT) into instances."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pycocotools import mask as coco_mask

from mmship.datasets.findings import Findings
from mmship.datasets.records import Instance, Polygons, Record, Rle, to_rle

_HOLES = ('__background__', '_background_')


class Shape(NamedTuple):
    """One drawn shape. ``region`` is empty if it encloses nothing; ``group`` may be None or ''."""

    label: str
    group: Any
    region: Polygons | Rle
    is_box: bool = False
    iscrowd: bool = False


def _paint(record: Record, shapes: list[Shape]) -> Instance:
    """Make one instance of its parts, and of the holes cut after the first of them."""
    size, label = (record.height, record.width), shapes[0].label
    parts = [shape for shape in shapes if shape.label == label]
    boxes_only = all(part.is_box for part in parts)
    if all(isinstance(part.region, list) for part in parts) and (boxes_only or parts == shapes):
        polygons = [points for part in parts for points in part.region if isinstance(points, list)]
        instance = Instance.from_polygons(label, polygons, *size)
        if boxes_only:
            instance.segmentation, instance.area = None, instance.bbox[2] * instance.bbox[3]
    else:
        mask = coco_mask.decode(to_rle(shapes[0].region, *size))
        for shape in shapes[1:]:
            mask[coco_mask.decode(to_rle(shape.region, *size)).view(bool)] = shape.label == label
        instance = Instance.from_mask(label, mask)
    instance.iscrowd = any(part.iscrowd for part in parts)
    return instance


def add_shapes(record: Record, shapes: Iterable[Shape], file: str, findings: Findings) -> None:
    """Give ``record`` an instance for each label and group, and one for each ungrouped shape.

    Shapes come lowest layer first. A background shape cuts a hole in its own group if it shares
    one with a ship, and else in every ship under it. An ``__ignore__`` shape is no object.
    """
    size = record.height, record.width
    groups: dict[tuple[str, str | int], list[Shape]] = {}
    for index, shape in enumerate(shapes):
        group = index if shape.group in (None, '') else str(shape.group)
        if shape.label == '__ignore__':
            findings.skipped['__ignore__ regions'].append(file)
        elif not shape.region:
            findings.skipped['points and lines, which enclose nothing'].append(file)
        elif shape.label in _HOLES:
            hole = to_rle(shape.region, *size)
            own = [parts for key, parts in groups.items() if key[1] == group]
            for parts in own or groups.values():
                ship = [to_rle(p.region, *size) for p in parts if p.label not in _HOLES]
                if coco_mask.area(coco_mask.merge([coco_mask.merge(ship), hole], intersect=True)):
                    parts.append(shape)
        else:
            groups.setdefault((shape.label, group), []).append(shape)
    record.instances += [_paint(record, parts) for parts in groups.values()]
