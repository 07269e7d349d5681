"""What the names of files and folders say."""

import re
import unicodedata
from functools import lru_cache
from posixpath import basename, splitext

from mmship.datasets.images import SUFFIXES
from mmship.datasets.records import SCENES

_SPLIT_WORDS = {
    'train': 'train',
    'training': 'train',
    'val': 'val',
    'valid': 'val',
    'validation': 'val',
    'test': 'test',
    'testing': 'test',
}


def fold(text: str) -> str:
    """Return a path as compared: Windows' slashes and case, and macOS' accents, do not count."""
    return unicodedata.normalize('NFC', text.replace('\\', '/')).casefold()


def class_name(value: object) -> str:
    """Return a JSON value as a class name; null gives the empty name, which is refused later."""
    return '' if value is None else str(value).strip()


def stem(path: str) -> str:
    """Return the folded file name without label and image suffixes; other dots stay."""
    name = basename(fold(path))
    for suffixes in (('.xml', '.json', '.txt'), SUFFIXES):
        if name.endswith(suffixes):
            name = splitext(name)[0]
    return name


@lru_cache(maxsize=4096)
def words(path: str) -> frozenset[str]:
    """Return the runs of letters in a path, folded: ``train2017`` holds the word ``train``."""
    return frozenset(re.findall(r'[^\W\d_]+', fold(path)))


@lru_cache(maxsize=4096)
def split_of(path: str) -> str | None:
    """Return the split that the last telling part of a path names; ``train_test`` names none."""
    for part in reversed(path.split('/')):
        if found := {_SPLIT_WORDS[word] for word in words(part) if word in _SPLIT_WORDS}:
            return found.pop() if len(found) == 1 else None
    return None


def scene_of(path: str) -> str | None:
    """Return the scene that the last telling part of a path names."""
    for part in reversed(path.split('/')):
        if found := words(part).intersection(SCENES):
            return next(iter(found)) if len(found) == 1 else None
    return None


def names_a_list(file: str) -> bool:
    """Tell whether a file is named as a list of images is: ``val.txt``, ``test_inshore.txt``."""
    found = words(stem(file))
    return bool(found) and found <= {*_SPLIT_WORDS, *SCENES, 'trainval'}
