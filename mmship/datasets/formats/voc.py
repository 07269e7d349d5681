"""Pascal VOC: an XML file an image, with SSDD's polygons and rotated boxes."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, fromstring

from mmship.datasets.formats.geometry import check_inside, numbers, polygon
from mmship.datasets.formats.source import Source
from mmship.datasets.records import Instance, Record


def _parse(source: Source, file: str) -> Element:
    try:
        root = fromstring(source.read_bytes(file).lstrip())
    except ParseError as error:
        raise ValueError(f'not valid XML ({error})') from None
    for element in root.iter():
        element.tag = element.tag.rpartition('}')[2].lower()
    return root


def label_files(source: Source) -> list[str]:
    """Return the XML files whose root is ``annotation``."""
    files = []
    for file in source.files('.xml'):
        with source.findings.reading(file):
            if _parse(source, file).tag == 'annotation':
                files.append(file)
    return files


def _text(parent: Element, tag: str) -> str:
    if text := parent.findtext(tag, '').strip():
        return text
    raise ValueError(f'<{tag}> is missing')


def _corners(record: Record, item: Element) -> list[float]:
    """Return the upright box, or the one round a rotated box; empty when there is neither."""
    if (box := item.find('bndbox')) is not None:
        corners = numbers(_text(box, tag) for tag in ('xmin', 'ymin', 'xmax', 'ymax'))
    elif (box := item.find('rotated_bndbox')) is not None and item.find('segm') is None:
        xs, ys = (numbers(_text(box, f'{axis}{n}') for n in '1234') for axis in 'xy')
        # The corners of a rotated box rightly stick out when a ship lies at the border.
        check_inside(record, [sum(xs) / 4, sum(ys) / 4])
        return [
            max(min(xs), 0),
            max(min(ys), 0),
            min(max(xs), record.width),
            min(max(ys), record.height),
        ]
    else:
        return []
    check_inside(record, corners)
    return corners


def _instance(record: Record, item: Element) -> Instance:
    name, corners = _text(item, 'name'), _corners(record, item)
    points = (point.text or '' for point in item.iterfind('segm/point'))
    outline = polygon(record, (value for point in points for value in point.split(',')))
    if not outline:
        if not corners:
            raise ValueError('it has no <bndbox>, <rotated_bndbox> or <segm>')
        return Instance.from_corners(name, *corners)
    instance = Instance.from_polygons(name, [outline], record.height, record.width)
    if corners:
        instance.bbox = Instance.from_corners(name, *corners).bbox
    return instance


def read(source: Source, file: str) -> Iterator[Record]:
    """Yield the file's one record. Objects marked difficult are ships like any other."""
    root = _parse(source, file)
    name, width, height = (
        root.findtext(tag, '').strip() for tag in ('filename', 'size/width', 'size/height')
    )
    record = source.record_for(file, name, width, height)
    for number, item in enumerate(root.iterfind('object'), 1):
        with source.findings.reading(f'{file}, object {number}'):
            record.instances.append(_instance(record, item))
            if item.findtext('difficult', '').strip() == '1':
                source.findings.counted['objects marked difficult, kept as ships'].append(file)
    yield record
