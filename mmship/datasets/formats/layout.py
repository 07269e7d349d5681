"""The splits and scenes that a source gives by its folders, file names and lists."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from posixpath import basename, dirname, join, normpath

from mmship.datasets.formats.names import fold, names_a_list, scene_of, split_of
from mmship.datasets.formats.source import Source
from mmship.datasets.records import SCENES, SPLITS, Record


@dataclass(slots=True)
class _Entry:
    record: Record
    file: str
    rank: tuple[bool, bool]
    splits: set[str] = field(default_factory=set)


def _merge(source: Source, labelled: Sequence[tuple[str, str, Record]]) -> dict[str, _Entry]:
    """Return an entry for each image, under the path of every copy that was labelled.

    SSDD and HRSID label an image up to three times: among all, in its split, and in its scene.
    """
    entries: dict[str, _Entry] = {}
    namesakes: dict[tuple[str, bytes], list[_Entry]] = defaultdict(list)
    for file, place, record in labelled:
        folder = dirname(record.name)
        split, scene = split_of(place) or split_of(folder), scene_of(place) or scene_of(folder)
        record.scene = record.scene or scene
        rank = not scene_of(place), bool(split_of(place))
        copies = namesakes[basename(record.name), source.facts[record.name].digest]
        fitting = (e for e in copies if not split or not e.splits or split in e.splits)
        entry = entries.get(record.name) or next(fitting, None)
        if entry is None:
            copies.append(entry := _Entry(record, file, rank))
        elif record.instances != entry.record.instances:
            if rank == entry.rank:
                source.findings.problems.append(
                    f'{file}: {record.name} is also labelled, differently, by {entry.file}'
                )
            else:
                reason = "labels that differ from those in the image's split file, which are kept"
                source.findings.skipped[reason].append(record.name)
        scene = record.scene or entry.record.scene
        if rank > entry.rank:
            entry.record, entry.file, entry.rank = record, file, rank
        entry.record.scene = scene
        entry.splits |= {split} if split else set()
        entries[record.name] = entry
    return entries


def _listed(source: Source, file: str) -> Iterator[str]:
    """Yield the images that a text file lists by stem, name or path."""
    with source.findings.reading(file):
        lines = list(filter(None, source.read_lines(file)))
        images = [source.images.find(line, file.removesuffix('.txt')) for line in lines]
        if lines and not any(images):
            raise ValueError(f'this list names none of the images; its first line is {lines[0]!r}')
        for line, image in zip(lines, images, strict=True):
            if image:
                yield image
            else:
                source.findings.skipped['listed images that are absent'].append(f'{file}: {line}')


def _yaml_splits(source: Source) -> Iterator[tuple[str, str]]:
    """Yield images and splits from YOLO's data file, whose paths may be right only at the end."""
    file, content = source.data_yaml
    places = defaultdict(list)
    for image in source.images.paths if content else ():
        folder = fold(image)
        while folder := dirname(folder):
            places[folder].append(image)
    lists = {fold(name): name for name in source.files('.txt')} if content else {}
    for split in SPLITS:
        paths = content.get(split) or []
        for path in paths if isinstance(paths, list) else [paths]:
            parts = normpath(fold(f'{content.get("path", ".")}/{path}')).split('/')
            tails = (join(fold(dirname(file)), *parts[start:]) for start in range(len(parts)))
            # A stale `test/images` must not shrink to a plain `images`, which is another folder.
            named = split_of('/'.join(parts[-2:]))
            known = (tail for tail in tails if tail in places or tail in lists)
            tail = next((tail for tail in known if named in (None, split_of(tail))), '')
            for image in _listed(source, lists[tail]) if tail in lists else places.get(tail, ()):
                yield image, split


def apply_layout(source: Source, labelled: Sequence[tuple[str, str, Record]]) -> list[Record]:
    """Return each image once, with the split and scene that the source gives it, if any.

    Args:
        labelled: The label file, the part of its path that may name a split, and the record.
    """
    entries = _merge(source, labelled)
    unique = list({id(entry): entry for entry in entries.values()}.values())

    def entry_of(image: str) -> _Entry | None:
        return next(
            (entries[copy] for copy in source.images.copies(image) if copy in entries), None
        )

    lists = [f for f in source.files('.txt') if names_a_list(f) and f not in source.images]
    lists = [file for file in lists if 'imagesets/main/' in file.lower()] or lists

    listed = list(_yaml_splits(source))
    for file in lists:
        split, scene = split_of(basename(file)), scene_of(basename(file))
        for image in _listed(source, file) if split or scene else ():
            if split and not scene:
                listed.append((image, split))
            elif entry := entry_of(image):
                entry.record.scene = scene
    given = defaultdict(set)
    for image, split in listed:
        if entry := entry_of(image):
            given[id(entry)].add(split)
    for entry in unique:
        entry.splits = given.get(id(entry), entry.splits)

    # A held-out split that only repeats training images (`val: images/train`) holds nothing out.
    held_out = {s for e in unique if 'train' not in e.splits for s in e.splits}
    if all(entry.splits != {'train'} for entry in unique):
        repeats = {'val', 'test'} - held_out
        for entry in unique:
            entry.splits -= repeats
    for entry in unique:
        entry.record.split = max(entry.splits, key=SPLITS.index, default=None)
        if len(entry.splits) > 1:
            reason = 'images listed in two splits, kept in the later of train, val and test'
            source.findings.counted[reason].append(entry.record.name)
    return [entry.record for entry in unique]


def complete_scenes(source: Source, records: Sequence[Record]) -> None:
    """When only one scene is listed, give the other to the rest of the list's split."""
    lists = [file for file in source.files('.txt', '.json') if names_a_list(file)]
    lists = [file for file in lists if scene_of(basename(file))]
    scenes = {record.scene for record in records} - {None}
    if len(lists) == 1 and len(scenes) == 1:
        (other,), split = set(SCENES) - scenes, split_of(basename(lists[0]))
        for record in records:
            if split in (None, record.split):
                record.scene = record.scene or other
