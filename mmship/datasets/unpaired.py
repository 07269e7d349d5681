"""Unrelated clear and bad-weather photos, as the weather GAN sees them."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from mmship.datasets.findings import Findings
from mmship.datasets.formats.files import walk
from mmship.datasets.images import SUFFIXES, inspect_image
from mmship.datasets.records import Record
from mmship.errors import UserError
from mmship.registry import DATASETS

DOMAINS = ('clear', 'weather')
MAX_PHOTOS = 20_000  # In a folder. A photo takes 62 kB of memory.
VIEW_SIDE = 48

_WORKING_SIDE = 640
_CROPS = 8


def working_size(height: int, width: int) -> tuple[int, int]:
    """The height and width at which the GAN sees fine detail: the area of 640 x 640."""
    scale = _WORKING_SIDE / (height * width) ** 0.5
    return max(round(height * scale), VIEW_SIDE), max(round(width * scale), VIEW_SIDE)


def thumbnail(image: np.ndarray) -> Tensor:
    """Shrink a whole (H, W, 3) uint8 photo to (3, VIEW_SIDE, VIEW_SIDE)."""
    # Averaging areas is fast only at a whole ratio.
    small = cv2.resize(image, (4 * VIEW_SIDE,) * 2)
    small = cv2.resize(small, (VIEW_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    return torch.from_numpy(small).permute(2, 0, 1)


class _Views(NamedTuple):
    thumbnail: Tensor  # (3, S, S)
    crops: Tensor  # (_CROPS, 3, S, S)
    centres: Tensor  # (_CROPS, 2), x and y from -1 to 1


@DATASETS.register_module()
class UnpairedWeatherDataset(Dataset):
    """Random pairs of a photo under ``data_root/clear`` and one under ``data_root/weather``.

    Each photo is decoded once, into a thumbnail and a few crops. An item maps 'clear' and
    'weather' to a ``thumbnail``, a ``crop`` (both (3, S, S) BGR uint8) and the crop's ``centre``.

    Args:
        data_root: The folder. Sub-folders are searched, and other files passed over.
        pairs: The length of an epoch, whatever the number of photos.
    """

    def __init__(self, data_root: str | Path, pairs: int = 3200) -> None:
        self.pairs = pairs
        self.metainfo: dict = {}  # The Runner asks for it.
        files = {domain: _list_photos(Path(data_root, domain)) for domain in DOMAINS}
        findings, rng = Findings(), np.random.default_rng(0)
        self.views: dict[str, list[_Views]] = {domain: [] for domain in DOMAINS}
        for domain, photos in files.items():
            for name, path in photos:
                with findings.reading(f'{domain}/{name}'):
                    facts = inspect_image(path)
                    image = Record(name, path, facts.width, facts.height).pixels()
                    self.views[domain].append(_cut(image, rng))
        findings.raise_problems()

    def __len__(self) -> int:
        return self.pairs

    def __getitem__(self, index: int) -> dict[str, dict[str, Tensor]]:
        if index >= self.pairs:
            raise IndexError(index)
        return {domain: _draw(views) for domain, views in self.views.items()}


def _list_photos(folder: Path) -> list[tuple[str, Path]]:
    files = walk(folder) if folder.is_dir() else ()
    photos = sorted((name, Path(path)) for name, path in files if name.lower().endswith(SUFFIXES))
    if not photos:
        raise UserError(
            f'{folder} holds no photos; --data names a folder with clear/ and weather/ in it'
        )
    if len(photos) > MAX_PHOTOS:
        raise UserError(f'{folder} holds {len(photos):,} photos; the limit is {MAX_PHOTOS:,}')
    return photos


def _cut(image: np.ndarray, rng: np.random.Generator) -> _Views:
    height, width = working_size(*image.shape[:2])
    method = cv2.INTER_AREA if height < len(image) else cv2.INTER_LINEAR
    image = cv2.resize(image, (width, height), interpolation=method)
    corners = rng.integers(0, [width - VIEW_SIDE + 1, height - VIEW_SIDE + 1], (_CROPS, 2))
    crops = np.stack([image[y : y + VIEW_SIDE, x : x + VIEW_SIDE] for x, y in corners])
    centres = (2 * corners + VIEW_SIDE) / (width, height) - 1
    return _Views(
        thumbnail(image), torch.from_numpy(crops).permute(0, 3, 1, 2), torch.tensor(centres).float()
    )


def _draw(photos: list[_Views]) -> dict[str, Tensor]:
    """One photo and one of its crops, mirrored half of the time."""
    photo, crop, mirrored = (int(torch.randint(n, ())) for n in (len(photos), _CROPS, 2))
    views = photos[photo]
    axes = [2] if mirrored else []
    return dict(
        thumbnail=views.thumbnail.flip(axes),
        crop=views.crops[crop].flip(axes),
        centre=views.centres[crop] * torch.tensor([1 - 2 * mirrored, 1]),
    )
