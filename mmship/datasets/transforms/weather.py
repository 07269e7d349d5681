"""Fog, rain and snow as a pipeline transform."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform

from mmship.datasets.synthesis.weather import WEATHERS
from mmship.errors import UserError
from mmship.registry import TRANSFORMS


class PhotoTransform(BaseTransform):
    """What simulations on photos share: a probability, a seeded generator and 8-bit pixels."""

    def __init__(self, prob: float) -> None:
        if not 0 <= prob <= 1:
            raise UserError(f'{type(self).__name__}: prob must be from 0 to 1, not {prob}')
        self.prob = prob

    @staticmethod
    def generator() -> np.random.Generator:
        """Return a generator seeded from ``np.random``, which MMEngine seeds in each worker."""
        return np.random.default_rng(np.random.randint(2**31, size=2))

    def photo(self, results: dict[str, Any]) -> np.ndarray:
        """Return ``img`` as contiguous (H, W, 3) ``uint8``; floats are taken to span 0 to 255."""
        image = results['img']
        if image.shape[2:] != (3,) or not (image.dtype == np.uint8 or image.dtype.kind == 'f'):
            raise UserError(
                f'{type(self).__name__} needs an 8-bit colour image, not {image.dtype} of shape '
                f"{image.shape}; load it with color_type='color'"
            )
        if image.dtype != np.uint8:
            image = np.rint(image.clip(0, 255))
        return np.ascontiguousarray(image, np.uint8)


@TRANSFORMS.register_module()
class RandomWeather(PhotoTransform):
    """Add fog, rain or snow to a clear photo. Labels are neither read nor changed.

    Required keys: ``img`` (BGR, 0 to 255); ``weather`` if present, as only clear photos change.
    Modified keys: ``img``.
    Added keys: ``weather``, the kind applied or else ``'clear'``.

    Args:
        prob: The chance that a photo is changed.
        kinds: Those to choose from, evenly.
    """

    def __init__(self, prob: float = 0.2, kinds: Sequence[str] = tuple(WEATHERS)) -> None:
        super().__init__(prob)
        self.kinds = (kinds,) if isinstance(kinds, str) else tuple(kinds)
        if not self.kinds or set(self.kinds) - WEATHERS.keys():
            raise UserError(f'RandomWeather: kinds must be among {list(WEATHERS)}, not {kinds}')

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        rng = self.generator()
        if results.setdefault('weather', 'clear') == 'clear' and rng.random() < self.prob:
            kind = self.kinds[rng.integers(len(self.kinds))]
            image = WEATHERS[kind](self.photo(results), rng)
            results.update(img=image.astype(results['img'].dtype, copy=False), weather=kind)
        return results

    def __repr__(self) -> str:
        return f'{type(self).__name__}(prob={self.prob}, kinds={self.kinds})'
