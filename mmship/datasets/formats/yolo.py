"""YOLO: a text file an image, with a box or a polygon a line, in shares of the image's size."""

from collections.abc import Iterator
from posixpath import basename, dirname

from mmship.datasets.formats.geometry import check_inside, numbers, polygon
from mmship.datasets.formats.names import names_a_list, words
from mmship.datasets.formats.source import Source
from mmship.datasets.records import Instance, Record

_NAME_FILES = ('classes.txt', 'classification.txt', 'labels.txt', 'obj.names', 'classes.names')


def label_files(source: Source) -> list[str]:
    """Return the text files that are named after an image, or hold numbers and lie among such."""
    texts = source.files('.txt')
    matched = {file for file in texts if file in source.images}
    folders = {dirname(file) for file in matched}

    def orphan(file: str) -> bool:
        folder = dirname(file)
        if names_a_list(file) or not (folder in folders or 'labels' in words(folder)):
            return False
        with source.findings.reading(file):
            fields = source.read_bytes(file).removeprefix(b'\xef\xbb\xbf').split(maxsplit=5)
            return len(fields) >= 5 and fields[0].isdigit() and b'.' in fields[1]
        return False

    return [file for file in texts if file in matched or orphan(file)]


def class_names(source: Source) -> dict[int, str]:
    """Return the names by class number, from the data file or a list; empty when there is none."""
    file, content = source.data_yaml
    names = content.get('names')
    if not names:
        file = next((file for file in source.paths if basename(file).lower() in _NAME_FILES), '')
    with source.findings.reading(file):
        if 'kpt_shape' in content:
            raise ValueError('these are keypoint labels; export boxes or polygons')
        if file and not names:
            names = list(filter(None, source.read_lines(file)))
        if isinstance(names, dict):
            return dict(sorted((int(number), name.strip()) for number, name in names.items()))
        listed = names.split(',') if isinstance(names, str) else names or []
        return {number: name.strip() for number, name in enumerate(listed)}
    return {}


def _instance(record: Record, names: dict[int, str], line: str) -> Instance:
    number, *shares = numbers(line.split())
    if number < 0 or not number.is_integer() or (names and number not in names):
        raise ValueError(f'class {number:g} is not among the class numbers {list(names) or ""}')
    name = names.get(int(number), f'class {number:g}')
    if len(shares) < 4 or len(shares) % 2:
        raise ValueError(
            f'{len(shares)} numbers follow the class; a box has 4, and a polygon 2 for each point'
        )
    if max(shares) > 2:
        raise ValueError(f'{max(shares):g} lies outside {record.name}; coordinates run from 0 to 1')
    values = shares.copy()
    values[0::2] = [round(share * record.width, 3) for share in shares[0::2]]
    values[1::2] = [round(share * record.height, 3) for share in shares[1::2]]
    if len(values) > 4:
        return Instance.from_polygons(name, [polygon(record, values)], record.height, record.width)
    x, y, width, height = values
    corners = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    check_inside(record, corners)
    return Instance.from_corners(name, *corners)


def read(source: Source, file: str) -> Iterator[Record]:
    """Yield the file's one record."""
    if source.numbered_classes is None:
        source.numbered_classes = class_names(source)
        source.declared |= dict.fromkeys(source.numbered_classes.values())
    record = source.record_for(file)
    lines = source.read_lines(file)
    if not any(lines):
        source.findings.counted['empty label files, read as no ships'].append(file)
    for number, line in enumerate(lines, 1):
        if line and line[0] != '#':
            with source.findings.reading(f'{file}, line {number}'):
                record.instances.append(_instance(record, source.numbered_classes, line))
    yield record


def unlabelled(source: Source) -> Iterator[Record]:
    """Yield the ship-free images that have no label file.

    A folder in which no image has one is taken to be unlabelled, unless it is named as backgrounds.
    """
    labelled = set(source.mentioned)
    folders = {dirname(image) for image in labelled}
    ship_free = {'background', 'backgrounds', 'negative', 'negatives'}
    for image in source.images.paths:
        if image not in labelled and (
            dirname(image) in folders or words(dirname(image)) & ship_free
        ):
            with source.findings.reading('image without labels'):
                yield source.record(image)
                source.findings.counted['images with no label file, read as no ships'].append(image)
