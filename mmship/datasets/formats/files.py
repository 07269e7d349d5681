"""Finding a source's files, and the image that a label file means."""

import filecmp
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from pathlib import Path
from posixpath import basename, dirname

from mmship.datasets.formats.names import fold, stem, words
from mmship.datasets.images import SUFFIXES

# Pictures of labels, which often carry the name of the image that they belong to.
_LABEL_PICTURE = re.compile(
    r'(^|/)(masks?|segmentation(class|object)[^/]*|[^/]*_gt(_[^/]*)?)/|_instance_(id|color)_rgb\.'
)


def is_prepared(folder: str | Path) -> bool:
    """Tell whether a folder is one that ``prepare`` wrote."""
    return all(os.path.exists(f'{folder}/{name}') for name in ('summary.json', 'preview.jpg'))


def walk(root: Path) -> Iterator[tuple[str, str]]:
    """Yield each file's path relative to ``root`` and its full path, in a fixed order.

    Hidden files, archive litter and folders that ``prepare`` wrote are passed over. Links are
    followed, each folder once.
    """

    def fail(error: OSError) -> None:
        raise error

    seen = set()
    for folder, folders, files in os.walk(root, onerror=fail, followlinks=True):
        real, relative = os.path.realpath(folder), Path(folder).relative_to(root).as_posix()
        prefix = '' if relative == '.' else f'{relative}/'
        if real in seen or (prefix and is_prepared(folder)):
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != '.' and name != '__MACOSX')
        for name in sorted(files):
            if name[0] != '.':
                yield prefix + name, os.path.join(folder, name)


def is_image(file: str) -> bool:
    """Tell whether a file is a picture other than a mask or a drawing of labels."""
    return file.lower().endswith(SUFFIXES) and not _LABEL_PICTURE.search(file.lower())


class ImageIndex:
    """A source's images by stem, since the paths inside label files are so often stale."""

    def __init__(self, paths: dict[str, str]) -> None:
        self.paths = paths
        self._by_stem = defaultdict(list)
        for image in paths:
            self._by_stem[stem(image)].append(image)
        # Lets a source with a `0001.jpg` in each of many folders be matched in linear time.
        self._by_place = defaultdict(list)
        for name, images in self._by_stem.items():
            for image in images if len(images) > 1 else ():
                for place in self._places(fold(dirname(image))):
                    self._by_place[place, name].append(image)

    def __contains__(self, name: str) -> bool:
        return stem(name) in self._by_stem

    def identical(self, one: str, other: str) -> bool:
        """Tell whether two images are the same file or copies of it."""
        return filecmp.cmp(self.paths[one], self.paths[other], shallow=False)

    def copies(self, image: str) -> Iterator[str]:
        """Yield an image, then its copies that have the same stem."""
        yield image
        yield from (other for other in self._by_stem[stem(image)] if self.identical(image, other))

    @staticmethod
    def _places(folder: str) -> list[tuple[str, str]]:
        parts = folder.split('/')
        mirrored = '/'.join('images' if part == 'labels' else part for part in parts)
        return [('in', mirrored), ('beside', dirname(folder)), ('named', parts[-1])]

    def find(self, name: str, near: str) -> str | None:
        """Return the image with the stem of ``name``, or None.

        Among namesakes, the folders in ``name`` decide, then the likeness to the folder ``near``.

        Raises:
            ValueError: Different images fit equally well.
        """
        key = stem(name)
        found = self._by_stem.get(key, [])
        if len(found) < 2:
            return found[0] if found else None
        name, near = fold(name), fold(near)
        places = [*self._places(dirname(name))[::2], *self._places(near)]
        if len(found) > 16:
            nearby = (self._by_place.get((place, key)) for place in places[2 * ('/' not in name) :])
            found = next(filter(None, nearby), found)

        def fit(image: str) -> tuple[float, ...]:
            parts = fold(image).split('/')
            agreeing = takewhile(bool, map(eq, parts[-2::-1], name.split('/')[-2::-1]))
            folder = dirname(fold(image))
            ours, theirs = ({*path.split('/'), *words(path)} for path in (near, folder))
            return (
                sum(agreeing),
                self._places(folder)[0] == places[2],
                len(ours & theirs),
                parts[-1] == basename(name),
                bool(theirs & {'images', 'jpegimages'}),
                -len(theirs),
            )

        fits = [fit(image) for image in found]
        best = max(fits)
        first, *rivals = (image for image, value in zip(found, fits, strict=True) if value == best)
        for rival in rivals:
            if not self.identical(first, rival):
                raise ValueError(f'its image could be {first} or {rival}; rename or move one')
        return first
