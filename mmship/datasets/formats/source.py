"""The folder being read, and the services that all readers share."""

import json
import os
from functools import cached_property
from pathlib import Path
from posixpath import basename, dirname, splitext
from typing import Any

import yaml

from mmship.datasets.findings import Findings
from mmship.datasets.formats.files import ImageIndex, is_image, is_prepared, walk
from mmship.datasets.formats.names import stem
from mmship.datasets.images import ImageFacts, inspect_image
from mmship.datasets.records import Record
from mmship.errors import UserError

MAX_LABEL_BYTES = 2**30


class Source:
    """A user's data set on disk. Files are named by their paths relative to it.

    Args:
        path: A folder, or one label file.
        images: The folder of images. By default they are looked for in ``path`` and, if it has
            none, in an ``images`` or ``JPEGImages`` folder beside it.

    Attributes:
        declared: Class names that the source lists, in its order.
        numbered_classes: YOLO's class names by number, once they have been read.
        facts: What is known of each image that a record was made for, by the record's name.
        mentioned: The images that a record was asked for, usable or not.
    """

    def __init__(self, path: Path, images: Path | None = None) -> None:
        for given in filter(None, (path, images)):
            if not given.exists():
                raise UserError(f'{given} does not exist')
        self.path = path = Path(os.path.abspath(path))
        root = path if path.is_dir() else path.parent
        found = dict(walk(root))
        self.paths = found if path.is_dir() else {path.name: str(path)}
        pictures = {file: full for file, full in found.items() if is_image(file)}
        if is_prepared(root):
            images = images or root / 'images'
        if not (images or pictures):
            beside = (root.parent / name for name in ('images', 'JPEGImages'))
            images = next(filter(Path.is_dir, beside), None)
        if images:
            pictures = {f'images/{file}': full for file, full in walk(images) if is_image(file)}
        self.images = ImageIndex(pictures)
        self.findings = Findings()
        self.declared: dict[str, None] = {}
        self.numbered_classes: dict[int, str] | None = None
        self.facts: dict[str, ImageFacts] = {}
        self.mentioned: set[str] = set()
        self._last_json: tuple[str, Any] = ('', None)

    def files(self, *suffixes: str) -> list[str]:
        """Return the files that end in one of the lower-case ``suffixes``, in any case."""
        return [file for file in self.paths if file.lower().endswith(suffixes)]

    def read_bytes(self, file: str) -> bytes:
        """Return a label file's content, refusing one over the size limit unread."""
        if os.path.getsize(self.paths[file]) > MAX_LABEL_BYTES:
            raise ValueError(f'the file is over the limit of {MAX_LABEL_BYTES >> 20} MiB')
        with open(self.paths[file], 'rb') as stream:
            return stream.read()

    def read_lines(self, file: str) -> list[str]:
        """Return a UTF-8 text file's lines, stripped."""
        return [line.strip() for line in self.read_bytes(file).decode('utf-8-sig').splitlines()]

    def read_json(self, file: str) -> Any:
        """Return a parsed JSON file."""
        if self._last_json[0] != file:
            try:
                self._last_json = file, json.loads(self.read_bytes(file))
            except json.JSONDecodeError as error:
                raise ValueError(f'not valid JSON ({error})') from None
        return self._last_json[1]

    @cached_property
    def json_keys(self) -> dict[str, set[str]]:
        """For each JSON file that parses, which of the keys that tell formats apart it has."""
        telling = {'images', 'annotations', 'categories', 'shapes', 'objects', 'info'}
        keys = {}
        for file in self.files('.json'):
            with self.findings.reading(file):
                content = self.read_json(file)
                keys[file] = telling.intersection(content if isinstance(content, dict) else ())
        return keys

    @cached_property
    def data_yaml(self) -> tuple[str, dict[str, Any]]:
        """The name and content of the YOLO data file, with every scalar as text; or empty ones."""
        files = self.files('.yaml', '.yml')
        for file in sorted(files, key=lambda f: (f.count('/'), basename(f) != 'data.yaml')):
            with self.findings.reading(file):
                try:
                    content = yaml.load(self.read_bytes(file), yaml.BaseLoader)
                except yaml.YAMLError as error:
                    raise ValueError(' '.join(f'not valid YAML ({error})'.split())) from None
                if isinstance(content, dict) and 'names' in content:
                    return file, content
        return '', {}

    def record(
        self, name: str, width: Any = 0, height: Any = 0, embedded: bytes | None = None
    ) -> Record:
        """Return an empty record for an image that has been checked against its stated size.

        Args:
            name: A key of ``images.paths``, or any name for an ``embedded`` image file.
            width: As the labels state it; 0 or None when they do not.
            height: Likewise.

        Raises:
            ValueError: The image is unusable, or has another size.
        """
        image = embedded or Path(self.images.paths[name])
        self.mentioned.add(name)
        if name not in self.facts:
            try:
                self.facts[name] = inspect_image(image)
            except (ValueError, OSError) as error:
                raise ValueError(f'{name}: {error}') from None
        facts = self.facts[name]
        stated = float(width or 0), float(height or 0)
        if all(stated) and stated != (facts.width, facts.height):
            raise ValueError(
                f'the labels are for a {stated[0]:g}x{stated[1]:g} image, but {name} is '
                f'{facts.width}x{facts.height}' + ' after its EXIF rotation' * facts.turned
            )
        return Record(name, image, facts.width, facts.height)

    def record_for(
        self, file: str, stated_name: str | None = None, width: Any = 0, height: Any = 0
    ) -> Record:
        """Return the record of a one-image label file: by its own stem, else by the stated name."""
        stated = basename((stated_name or '').replace('\\', '/'))
        own = stated if stem(stated) == stem(file) else basename(file)
        for name in filter(None, (own, stated)):
            if image := self.images.find(name, dirname(file)):
                return self.record(image, width, height)
        raise ValueError(f'its image {stated or splitext(own)[0]} is missing')
