"""Recognising a source's format and reading all of it."""

from importlib import import_module
from pathlib import Path
from posixpath import basename, dirname, splitext

from mmship.datasets.formats import FORMAT_NAMES, yolo
from mmship.datasets.formats.layout import apply_layout
from mmship.datasets.formats.source import Source
from mmship.datasets.records import Record
from mmship.errors import UserError

_READERS = {name: import_module(f'mmship.datasets.formats.{name}') for name in FORMAT_NAMES}
_SSDD_VARIANTS = ('BBox_RBox_PSeg_SSDD', 'PSeg_SSDD', 'BBox_SSDD', 'RBox_SSDD')


def open_source(path: Path, images: Path | None = None, format_name: str | None = None) -> Source:
    """Open a source. Of official SSDD's several copies, open the one with the richest labels."""
    styles = [f'{name}_style' for name in ([format_name] if format_name else ['voc', 'coco'])]
    patterns = [
        f'{parent}{style}'
        for parent in ('', *(f'{up}{name}/' for up in ('', '*/') for name in _SSDD_VARIANTS))
        for style in styles
    ]
    chosen = next((folder for pattern in patterns for folder in sorted(path.glob(pattern))), None)
    source = Source(chosen or path, images)
    if chosen:
        source.findings.notes.append(
            f'Read {chosen.relative_to(path)}; name another folder as the source to read that one.'
        )
    return source


def _recognise(source: Source, format_name: str | None) -> tuple[str, list[str]]:
    if format_name not in (None, *FORMAT_NAMES):
        raise UserError(f'the format {format_name!r} is not one of {", ".join(FORMAT_NAMES)}')
    names = [format_name] if format_name else FORMAT_NAMES
    found = {name: files for name in names if (files := _READERS[name].label_files(source))}
    if len(found) > 1:
        found.pop('masks', None)  # HRSID ships them beside its COCO files, which hold the splits.
    if len(found) > 1:
        kinds = ', '.join(f'{name} ({files[0]})' for name, files in found.items())
        raise UserError(f'{source.path} holds several formats: {kinds}; choose one with --format')
    if not found:
        source.findings.raise_problems()
        kinds = format_name or 'COCO, VOC, YOLO, LabelMe or ISAT'
        hint = 'unpack any archive first' if source.images.paths else 'it has no images either'
        raise UserError(f'found no {kinds} labels in {source.path}; {hint}')
    name, files = found.popitem()
    if not source.images.paths and name != 'labelme':
        raise UserError(f'found labels but no images in {source.path}; name them with --images')
    return name, files


def read_records(source: Source, format_name: str | None = None) -> tuple[str, list[Record]]:
    """Return the format's name and a record for each labelled image.

    Problems go to ``source.findings``; the records are whole only if there is none.
    """
    format_name, files = _recognise(source, format_name)
    findings, labelled = source.findings, []
    for file in files:
        place = splitext(file)[0] if format_name == 'coco' else dirname(file)
        with findings.reading(file):
            labelled += [(file, place, r) for r in _READERS[format_name].read(source, file)]
    if format_name == 'yolo':
        labelled += [(r.name, '', r) for r in yolo.unlabelled(source)]
    records = apply_layout(source, labelled)

    # Official SSDD keeps further copies of its images, which are no loss.
    used = {basename(name) for name in source.facts}
    for image in source.images.paths:
        if basename(image) not in used:
            findings.skipped['images that no label file mentions'].append(image)
    if format_name in ('labelme', 'isat'):
        for file in sorted(source.json_keys.keys() - set(files)):
            if file in source.images and not source.json_keys[file] & {'shapes', 'objects'}:
                findings.problems.append(f'{file}: it holds no "shapes" or "objects"')
    return format_name, records
