"""What is put right in the records of every format before they are split and written."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from posixpath import basename, commonpath, relpath

from mmship.datasets.catalog import OCCLUSION_SHIPSEG_CLASSES, SHIP, class_key
from mmship.datasets.findings import Findings
from mmship.datasets.formats.names import fold
from mmship.datasets.records import Instance, Record


def tidy_instances(record: Record, findings: Findings) -> None:
    """Clip boxes to the image, and drop empty and repeated instances."""
    kept: dict[tuple[object, ...], list[Instance]] = {}
    for instance in record.instances:
        x, y, width, height = instance.bbox
        left, top = max(x, 0.0), max(y, 0.0)
        right, bottom = min(x + width, record.width), min(y + height, record.height)
        if right <= left or bottom <= top or instance.area <= 0:
            findings.skipped['shapes with no area inside the image'].append(record.name)
            continue
        overshoot = max(-x, -y, x + width - right, y + height - bottom)
        if overshoot > 0:
            instance.bbox = (left, top, right - left, bottom - top)
            if instance.segmentation is None:
                instance.area = (right - left) * (bottom - top)
            if overshoot > 0.01:
                findings.counted['boxes clipped to the image'].append(record.name)
        key = instance.category, instance.bbox, instance.area
        if instance in kept.setdefault(key, []):
            findings.skipped['repeats of a label in the same image'].append(record.name)
        else:
            kept[key].append(instance)
    wanted = {id(instance) for group in kept.values() for instance in group}
    record.instances = [instance for instance in record.instances if id(instance) in wanted]


def _natural(name: str) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r'(\d+)', name)]


def settle_classes(
    records: Sequence[Record], declared: Iterable[str], dataset: str | None, findings: Findings
) -> tuple[str, ...]:
    """Return the classes in use, in the source's order if any, and spell each one way."""
    used = Counter(instance.category for record in records for instance in record.instances)
    declared = list(declared)
    commonest: dict[str, str] = {}
    for name, _ in used.most_common():
        commonest.setdefault(class_key(name), ' '.join(name.split()))
    order = [*declared, *sorted(commonest.values(), key=_natural)]
    names = {key: commonest[key] for name in order if (key := class_key(name)) in commonest}
    if unused := [name for name in declared if class_key(name) not in names]:
        findings.skipped['classes with no instance'] += unused
    if '' in names:
        bare = (r.name for r in records for i in r.instances if not class_key(i.category))
        findings.problems += [f'{name}: a label has no class name' for name in bare]

    classes = tuple(names.values())
    types = {class_key(name): name for name in OCCLUSION_SHIPSEG_CLASSES}
    if dataset == 'occlusion-shipseg' and names.keys() <= types.keys():
        names, classes = types, OCCLUSION_SHIPSEG_CLASSES
    elif len(classes) == 1 and (dataset or classes == ('class 0',)):
        names, classes = dict.fromkeys(names, SHIP[0]), SHIP
    elif dataset and classes:
        expected = OCCLUSION_SHIPSEG_CLASSES if dataset == 'occlusion-shipseg' else SHIP
        findings.problems.append(
            f'{dataset} has the classes {list(expected)}, but the labels have {list(classes)}; '
            'leave out --dataset to keep them'
        )
    spelling = {name: names[class_key(name)] for name in used}
    for old, new in spelling.items():
        if old != new:
            findings.notes.append(f'The class {old!r} is named {new!r}.')
    for record in records:
        for instance in record.instances:
            instance.category = spelling[instance.category]
    return classes


def shorten_names(records: Sequence[Record]) -> None:
    """Name images by their file names alone, keeping folders only if two would share a name."""
    if len({fold(basename(record.name)) for record in records}) == len(records):
        for record in records:
            record.name = basename(record.name)
    elif root := commonpath([record.name for record in records]):
        for record in records:
            record.name = relpath(record.name, root)
