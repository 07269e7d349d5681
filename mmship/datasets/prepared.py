"""The DATA folder that ``mmship prepare`` writes and every other command reads.

``annotations/{train,val,test}.json`` are COCO files whose ``info.mmship_format`` is the format's
version and whose file names are relative to ``images/``.
"""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from mmship.datasets.images import upright
from mmship.datasets.records import SPLITS, Instance, Record, ShipSet
from mmship.errors import UserError

FORMAT_VERSION = 1


def annotation_file(data: Path, split: str) -> Path:
    """Return the COCO file of one split."""
    return Path(data) / 'annotations' / f'{split}.json'


def _load(data: Path, split: str) -> dict[str, Any]:
    try:
        coco = json.loads(annotation_file(data, split).read_bytes())
        version = int(coco['info']['mmship_format'])
    except (OSError, ValueError, KeyError, TypeError):
        raise UserError(
            f'{data} is not a prepared data set (annotations/{split}.json is missing or not '
            "mmship's); make one with `mmship prepare SRC DATA`"
        ) from None
    if version > FORMAT_VERSION:
        raise UserError(
            f'{data} has data format {version} and this mmship reads up to {FORMAT_VERSION}; '
            'upgrade mmship'
        )
    return coco


def _class_names(coco: dict[str, Any]) -> tuple[str, ...]:
    return tuple(entry['name'] for entry in sorted(coco['categories'], key=lambda c: c['id']))


def read_classes(data: Path) -> tuple[str, ...]:
    """Return the class names in label order.

    Raises:
        UserError: ``data`` is not a prepared folder, or has a newer format.
    """
    return _class_names(_load(data, 'val'))


def read_prepared(data: Path, splits: Sequence[str] = SPLITS) -> ShipSet:
    """Read a DATA folder's records, in file order. Images stay on disk, as paths."""
    classes = read_classes(data)
    records: list[Record] = []
    for split in splits:
        coco = _load(data, split)
        names = {entry['id']: entry['name'] for entry in coco['categories']}
        by_id = {
            image['id']: Record(
                image['file_name'],
                Path(data) / 'images' / image['file_name'],
                image['width'],
                image['height'],
                split=split,
                scene=image.get('scene'),
                weather=image.get('weather'),
            )
            for image in coco['images']
        }
        for entry in coco['annotations']:
            by_id[entry['image_id']].instances.append(
                Instance(
                    names[entry['category_id']],
                    tuple(entry['bbox']),
                    entry['area'],
                    entry.get('segmentation'),
                    bool(entry['iscrowd']),
                    entry.get('occlusion'),
                )
            )
        records.extend(by_id.values())
    return ShipSet(classes, records)


def check_destination(data: Path, overwrite: bool = False, source: Path | None = None) -> None:
    """Raise UserError unless writing ``data`` loses nothing and leaves ``source`` as it is."""
    if source is not None:
        one, other = Path(data).resolve(), Path(source).resolve()
        if one.is_relative_to(other) or other.is_relative_to(one):
            raise UserError(f'{data} overlaps the source {source}; write to a separate folder')
    if not data.exists() or (data.is_dir() and not any(data.iterdir())):
        return
    if not overwrite:
        raise UserError(f'{data} already exists; name a new folder, or pass --overwrite')
    try:
        read_classes(data)
    except UserError as error:
        raise UserError(f'only a prepared data set is overwritten: {error}') from None


@contextmanager
def staged_folder(data: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield an empty folder that becomes ``data`` if the block ends well, and else vanishes."""
    data = Path(data)
    check_destination(data, overwrite)
    data = data.resolve()
    data.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f'.{data.name}.partial-', dir=data.parent) as scratch:
        new, old = Path(scratch, 'new'), Path(scratch, 'old')
        new.mkdir()
        yield new
        check_destination(data, overwrite)
        try:
            if data.exists():
                data.rename(old)
            new.rename(data)
        finally:
            if old.exists() and not data.exists():
                old.rename(data)


class _CocoStream:
    """One split's COCO file, written an entry at a time."""

    def __init__(self, path: Path, classes: Sequence[str], stack: ExitStack) -> None:
        self.category_ids = {name: index for index, name in enumerate(classes, 1)}
        self.counts = {'images': 0, 'annotations': 0}
        self.files = {
            'images': stack.enter_context(path.open('w', encoding='ascii')),
            'annotations': stack.enter_context(
                tempfile.TemporaryFile('w+', encoding='ascii', dir=path.parent)  # noqa: SIM115
            ),
        }
        info = json.dumps({'mmship_format': FORMAT_VERSION})
        categories = json.dumps([{'id': i, 'name': n} for n, i in self.category_ids.items()])
        self.files['images'].write(f'{{"info": {info},\n"categories": {categories},\n"images": [')

    def _append(self, section: str, **fields: Any) -> int:
        self.counts[section] += 1
        index = self.counts[section]
        entry = {'id': index} | {key: value for key, value in fields.items() if value is not None}
        self.files[section].write(('\n' if index == 1 else ',\n') + _ENCODER.encode(entry))
        return index

    def add(self, record: Record) -> None:
        image_id = self._append(
            'images',
            file_name=record.name,
            width=record.width,
            height=record.height,
            scene=record.scene,
            weather=record.weather,
        )
        for instance in record.instances:
            self._append(
                'annotations',
                image_id=image_id,
                category_id=self.category_ids[instance.category],
                bbox=instance.bbox,
                area=instance.area,
                iscrowd=int(instance.iscrowd),
                occlusion=instance.occlusion,
                segmentation=instance.segmentation,
            )

    def finish(self) -> None:
        whole, annotations = self.files['images'], self.files['annotations']
        whole.write('],\n"annotations": [')
        annotations.seek(0)
        shutil.copyfileobj(annotations, whole)
        whole.write(']}\n')


_ENCODER = json.JSONEncoder(
    separators=(',', ':'), allow_nan=False, default=lambda numpy_value: numpy_value.tolist()
)


def write_records(folder: Path, classes: Sequence[str], records: Iterable[Record]) -> None:
    """Fill an empty folder (see ``staged_folder``), holding one record at a time."""
    images = folder / 'images'
    images.mkdir()
    (folder / 'annotations').mkdir()
    with ExitStack() as stack:
        streams = {s: _CocoStream(annotation_file(folder, s), classes, stack) for s in SPLITS}
        for record in records:
            if record.split not in streams:
                raise ValueError(f'{record.name}: split is {record.split!r}, not one of {SPLITS}')
            target = images / record.name
            if '..' in record.name.split('/') or not target.is_relative_to(images):
                raise UserError(f'{record.name}: an image name must stay inside the data set')
            if '/' in record.name:
                target.parent.mkdir(parents=True, exist_ok=True)
            with target.open('xb') as file:
                file.write(upright(record.encoded()))
            streams[record.split].add(record)
        for stream in streams.values():
            stream.finish()


def write_prepared(
    data: Path, classes: Sequence[str], records: Iterable[Record], overwrite: bool = False
) -> None:
    """Write a DATA folder, whole or not at all.

    Args:
        data: The folder to make. It may exist only if it is empty, or with ``overwrite``.
        classes: Class names in label order.
        records: Each with a split and a name of its own; a generator keeps memory flat.
        overwrite: Replace ``data`` if it is a prepared folder. No other folder is replaced.
    """
    with staged_folder(data, overwrite) as folder:
        write_records(folder, classes, records)
