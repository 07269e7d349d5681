"""Keeping the splits that a source has, and drawing the missing ones from a seed."""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath
from posixpath import basename

from mmship.datasets.findings import Findings
from mmship.datasets.leaks import Link, linked_groups
from mmship.datasets.records import Record

VAL_SHARE = 0.1
TEST_SHARE = 0.2
HRSID_TEST_SHARE = 0.35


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


def apply_ssdd_split(records: Sequence[Record], findings: Findings) -> None:
    """Put the images whose numbers end in 1 or 9 in the test split, and no others."""
    for record in records:
        number = re.match(r'\d+', basename(record.name))
        if number is None:
            findings.problems.append(
                f"{record.name}: SSDD's split goes by file number, and this name has none; "
                'leave out --dataset'
            )
        elif number[0][-1] in '19':
            record.split = 'test'
        elif record.split != 'val':
            record.split = 'train'
    findings.notes.append("The test split is SSDD's official one: file numbers ending in 1 or 9.")


def _settle_given(records: Sequence[Record], findings: Findings) -> None:
    """Leave every record in a split, with a lone held-out split as the test split."""
    given = {record.split for record in records}
    moves: dict[str | None, str] = {None: 'train'}
    if given in ({'val'}, {'test'}):
        moves = dict.fromkeys(given, 'train')
        findings.notes.append(f'All images are in one split ({given.pop()}), so it is split anew.')
    elif 'val' in given and 'test' not in given:
        moves['val'] = 'test'
        findings.notes.append(
            "The source's validation split, its only held-out one, is the test split."
        )
    for record in records:
        if record.split is None and 'train' in given:
            findings.counted['labelled images in no split, put in train'].append(record.name)
        record.split = moves.get(record.split, record.split)


def complete_splits(
    records: Sequence[Record],
    copies: list[Link],
    crops: list[Link],
    seed: int,
    dataset: str | None,
    findings: Findings,
) -> None:
    """Give every record a split. Drawn splits part neither copies nor overlapping crops."""
    _settle_given(records, findings)
    same = linked_groups(len(records), copies)
    groups = linked_groups(len(records), copies + crops)
    if crops and 2 * max(map(len, groups)) > len(records):
        groups = same  # One scene is most of the data, so it has to be parted; that is reported.
    test_share = HRSID_TEST_SHARE if dataset == 'hrsid' else TEST_SHARE
    for split, share, pool in ('test', test_share, 'all'), ('val', VAL_SHARE, 'the training'):
        if any(record.split == split for record in records):
            continue
        # A copy of a test image must not choose the checkpoint.
        barred = {
            i for group in same if any(records[j].split == 'test' for j in group) for i in group
        }
        count = draw(records, groups, split, share, seed, barred)
        count = count or draw(records, same, split, share, seed, barred)
        findings.notes.append(
            f'The {split} split is drawn from {pool} images ({share:.0%}, seed {seed}).'
            if count
            else f'The {split} split is empty: there are too few different images.'
        )
        if dataset == 'hrsid' and split == 'test':
            findings.notes.append("The source lacks HRSID's official split (test2017.json).")
