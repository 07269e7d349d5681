"""Registered pipeline transforms."""

from mmship.datasets.transforms.loading import LoadCachedImage, LoadCroppedMasks, LoadOutlines
from mmship.datasets.transforms.mosaic import ShipMosaic
from mmship.datasets.transforms.occlusion import RandomOcclusion
from mmship.datasets.transforms.pasting import PasteShips
from mmship.datasets.transforms.radiometry import RandomRadiometry
from mmship.datasets.transforms.weather import RandomWeather

__all__ = [
    'LoadCachedImage',
    'LoadCroppedMasks',
    'LoadOutlines',
    'PasteShips',
    'RandomOcclusion',
    'RandomRadiometry',
    'RandomWeather',
    'ShipMosaic',
]
