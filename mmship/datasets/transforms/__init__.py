"""Registered pipeline transforms."""

from mmship.datasets.transforms.loading import LoadCachedImage, LoadCroppedMasks
from mmship.datasets.transforms.mosaic import ShipMosaic
from mmship.datasets.transforms.occlusion import RandomOcclusion
from mmship.datasets.transforms.weather import RandomWeather

__all__ = ['LoadCachedImage', 'LoadCroppedMasks', 'RandomOcclusion', 'RandomWeather', 'ShipMosaic']
