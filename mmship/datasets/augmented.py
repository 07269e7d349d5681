"""Training samples that depend on the seed and the epoch alone.

The sampler hands out a seed with each index. So a run repeats exactly, whatever the number of
loader workers, and a resumed run sees what an unbroken one would have seen.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from mmdet.datasets import MultiImageMixDataset
from mmengine.dataset import DefaultSampler

from mmship.registry import DATA_SAMPLERS, DATASETS


@DATA_SAMPLERS.register_module()
class SeedingSampler(DefaultSampler):
    """Yields (index, seed) pairs for :class:`AugmentedDataset`."""

    def __iter__(self) -> Iterator[tuple[int, int]]:
        seeds = np.random.default_rng([self.seed, self.epoch, self.rank])
        return zip(super().__iter__(), seeds.integers(2**32, size=len(self)).tolist(), strict=True)


@DATASETS.register_module()
class AugmentedDataset(MultiImageMixDataset):
    """Runs a pipeline that may mix images, without its base class' copy at every step."""

    def __getitem__(self, key: int | tuple[int, int]) -> dict[str, Any]:
        index, seed = key if isinstance(key, tuple) else (key, None)
        if seed is not None:
            np.random.seed(seed)
        for _ in range(self.max_refetch):
            results = self.dataset[index]
            for transform in self.pipeline:
                if hasattr(transform, 'get_indexes'):
                    others = np.atleast_1d(transform.get_indexes(self.dataset))
                    results['mix_results'] = [self.dataset[int(other)] for other in others]
                results = transform(results)
                if results is None:
                    break
                results.pop('mix_results', None)
            else:
                return results
        raise RuntimeError(f'the pipeline rejected image {index} {self.max_refetch} times')
