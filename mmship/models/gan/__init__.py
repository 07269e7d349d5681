"""The GAN that learns a kind of weather from unpaired photos."""

from mmship.models.gan.weather_gan import WeatherGAN

__all__ = ['WeatherGAN']
