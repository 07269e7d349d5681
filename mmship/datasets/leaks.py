"""Images that show the same thing, and so must not lie on both sides of a split."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations
from posixpath import basename

import numpy as np
import shapely

from mmship.datasets.findings import Findings
from mmship.datasets.records import SPLITS, Record

Link = tuple[int, int]
"""The indices of two records that show the same thing."""

_ROBOFLOW = re.compile(r'(.+)\.rf\.[0-9a-z]+\.\w+', re.IGNORECASE)
# HRSID names a crop by its scene and its first and last row and column.
_CROP = re.compile(r'(P\d+)_(\d{1,9})_(\d{1,9})_(\d{1,9})_(\d{1,9})(?!\d)')


def linked_groups(count: int, links: Iterable[Link]) -> list[list[int]]:
    """Partition ``range(count)`` into the groups that chains of links join."""
    parent = list(range(count))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    for one, other in links:
        parent[root(one)] = root(other)
    groups = defaultdict(list)
    for index in range(count):
        groups[root(index)].append(index)
    return list(groups.values())


def copy_links(records: Sequence[Record], digests: Sequence[bytes]) -> list[Link]:
    """Link identical files, and Roboflow's augmented copies of a photo (``name.rf.hash.jpg``)."""
    first: dict[Hashable, int] = {}
    links = []
    for index, (record, digest) in enumerate(zip(records, digests, strict=True)):
        photo = _ROBOFLOW.fullmatch(basename(record.name))
        for key in (digest, photo[1]) if photo else (digest,):
            if first.setdefault(key, index) != index:
                links.append((first[key], index))
    return links


def crop_links(records: Sequence[Record]) -> list[Link]:
    """Link crops of one scene that share pixels, going by HRSID's file names."""
    scenes = defaultdict(list)
    for index, record in enumerate(records):
        if crop := _CROP.match(basename(record.name)):
            scenes[crop[1]].append([index, *map(int, crop.groups()[1:])])
    links = []
    for crops in scenes.values():
        indices, top, bottom, left, right = np.array(crops).T
        # Half a pixel less, so that crops which only touch are not linked.
        boxes = shapely.box(left, top, right - 0.5, bottom - 0.5)
        pairs = indices[shapely.STRtree(boxes).query(boxes)].T.tolist()
        links += [(one, other) for one, other in pairs if one < other]
    return links


def report_leaks(
    records: Sequence[Record], copies: Iterable[Link], crops: Iterable[Link], findings: Findings
) -> None:
    """Count the held-out images that have a copy, or an overlapping crop, in an earlier split."""
    kinds = {
        'have a copy in': linked_groups(len(records), copies),
        'overlap a crop of the same scene in': [list(link) for link in crops],
    }
    for relation, groups in kinds.items():
        cases: dict[str, dict[int, str]] = defaultdict(dict)
        for group in (group for group in groups if len(group) > 1):
            example = {records[index].split: records[index].name for index in group}
            for earlier, later in combinations(SPLITS, 2):
                for index in group if earlier in example else ():
                    if records[index].split == later:
                        case = f'{records[index].name} ({example[earlier]})'
                        cases[f'{later} images that {relation} {earlier}'][index] = case
        for reason, found in cases.items():
            findings.counted[reason] += sorted(found.values())
