"""Registries of scope ``mmship``, so that ``mmship.X`` resolves from any OpenMMLab config."""

from mmengine import registry as root
from mmengine.config.utils import MODULE2PACKAGE
from mmengine.registry import Registry

# Lets a config inherit ours with `_base_ = 'mmship::...'`.
MODULE2PACKAGE['mmship'] = 'mmship'


def _child(parent: Registry, *locations: str) -> Registry:
    return Registry(parent.name, parent=parent, scope='mmship', locations=list(locations))


MODELS = _child(root.MODELS, 'mmship.models')
TASK_UTILS = _child(root.TASK_UTILS, 'mmship.models')
DATASETS = _child(root.DATASETS, 'mmship.datasets.ships')
TRANSFORMS = _child(root.TRANSFORMS, 'mmship.datasets.transforms')
METRICS = _child(root.METRICS, 'mmship.evaluation.metric')
