"""Seeded splits that keep copies of one picture together."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

from mmship.datasets.records import Record

Link = tuple[int, int]
"""The indices of two records that show the same thing."""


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


def draw(
    records: Sequence[Record],
    groups: Iterable[list[int]],
    split: str,
    share: float,
    seed: int,
    barred: Collection[int] = (),
) -> int:
    """Move whole groups, about ``share`` of the training images, from train to ``split``.

    The order is a hash of the seed and the file names, so it is the same on every machine and for
    every label format. One group always stays in train, and one moves if there are two.

    Args:
        groups: Indices of records that must stay together; only their training images count.
        barred: Indices of records whose groups must not move.

    Returns:
        How many images moved.
    """

    def rank(group: list[int]) -> bytes:
        stem = min(PurePosixPath(records[index].name).stem for index in group)
        return hashlib.sha256(f'{seed}:{split}:{stem}'.encode(errors='replace')).digest()

    pool = [kept for group in groups if (kept := [i for i in group if records[i].split == 'train'])]
    wanted = max(1, round(share * sum(map(len, pool))))
    free = sorted((group for group in pool if not any(i in barred for i in group)), key=rank)
    if len(pool) < 2 or not free:
        return 0
    chosen: list[int] = []
    for group in free[: len(pool) - 1]:
        if len(chosen) + len(group) <= wanted:
            chosen += group
    for index in (chosen := chosen or min(free, key=len)):
        records[index].split = split
    return len(chosen)
