"""Reading, checking and splitting a data set, and writing it as a DATA folder."""

from pathlib import Path
from typing import Any

from mmship.datasets.catalog import DATASET_NAMES
from mmship.datasets.checking import settle_classes, shorten_names, tidy_instances
from mmship.datasets.findings import Findings
from mmship.datasets.formats.layout import complete_scenes
from mmship.datasets.formats.names import stem, words
from mmship.datasets.formats.source import Source
from mmship.datasets.leaks import copy_links, crop_links, report_leaks
from mmship.datasets.prepared import check_destination, staged_folder, write_records
from mmship.datasets.reading import open_source, read_records
from mmship.datasets.records import Record, ShipSet
from mmship.datasets.splitting import apply_ssdd_split, complete_splits
from mmship.datasets.summary import write_summary
from mmship.errors import UserError


def _is_ssdd(source: Source, records: list[Record]) -> bool:
    """Recognise all of SSDD, since a drawn split would train on its official test images."""
    numbers = {f'{number:06d}' for number in range(1, 1161)}
    return (
        len(records) == len(numbers)
        and {stem(record.name) for record in records} == numbers
        and all(record.split is None for record in records)
        and any('ssdd' in words(name) for name in (source.path.name, *source.paths))
    )


def read_source(
    src: Path,
    *,
    dataset: str | None = None,
    seed: int = 42,
    format: str | None = None,
    images: Path | None = None,
) -> tuple[ShipSet, Findings]:
    """Return the checked, split records of any source, and what reading it turned up.

    Nothing is written. A prepared folder is a source too, and keeps its splits.

    Args:
        src: A folder of labels and images, or one label file.
        dataset: ``ssdd``, ``hrsid`` or ``occlusion-shipseg``, for its classes and official split.
        seed: Draws the splits that the source lacks.
        format: One of ``FORMAT_NAMES``; needed only when the source holds several.
        images: The folder of images, when they are neither in nor beside ``src``.

    Raises:
        UserError: With every problem of the source.
    """
    if dataset not in (None, *DATASET_NAMES):
        raise UserError(f'the data set {dataset!r} is not one of {", ".join(DATASET_NAMES)}')
    source = open_source(Path(src), images and Path(images), format)
    findings = source.findings
    format, records = read_records(source, format)
    findings.notes.insert(0, f'Format: {format}.')
    records.sort(key=lambda record: record.name)
    if dataset is None and _is_ssdd(source, records):
        dataset = 'ssdd'
    for record in records:
        tidy_instances(record, findings)
        if source.facts[record.name].turned:
            findings.counted['images turned upright by their EXIF tag'].append(record.name)
    classes = settle_classes(records, source.declared, dataset, findings)
    if dataset == 'ssdd':
        apply_ssdd_split(records, findings)
    findings.raise_problems()
    if not classes:
        raise UserError(f'the {format} labels in {src} hold no ship')

    complete_scenes(source, records)
    copies = copy_links(records, [source.facts[record.name].digest for record in records])
    crops = crop_links(records)
    shorten_names(records)
    complete_splits(records, copies, crops, seed, dataset, findings)
    report_leaks(records, copies, crops, findings)
    return ShipSet(classes, sorted(records, key=lambda record: record.name)), findings


def prepare(
    src: Path,
    data: Path,
    *,
    dataset: str | None = None,
    seed: int = 42,
    format: str | None = None,
    images: Path | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write ``src`` as the DATA folder ``data``, whole or not at all, and return its summary.

    ``overwrite`` replaces a prepared folder. The other arguments are those of ``read_source``.
    """
    for given in src, images:
        check_destination(Path(data), overwrite, given)
    ships, findings = read_source(src, dataset=dataset, seed=seed, format=format, images=images)
    with staged_folder(data, overwrite) as folder:
        write_records(folder, ships.classes, ships.records)
        return write_summary(folder, ships, findings)
