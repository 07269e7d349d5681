"""Applies a trained weather GAN to photos."""

import zlib
from pathlib import Path

import cv2
import numpy as np
import torch

from mmship.datasets.unpaired import thumbnail, working_size
from mmship.errors import UserError
from mmship.models.gan import WeatherGAN
from mmship.models.gan.generator import WeatherGenerator, render
from mmship.runtime.host import keep_freed_memory
from mmship.runtime.weights import load_model


class LearntWeather:
    """A trained generator with the signature of the physical models, such as ``fog``."""

    def __init__(self, generator: WeatherGenerator) -> None:
        self.generator = generator

    @torch.inference_mode()
    def __call__(self, image: np.ndarray, rng: np.random.Generator | None = None) -> np.ndarray:
        """Return an (H, W, 3) BGR uint8 photo, of any size, in the learnt weather.

        ``rng`` draws the weather. Without it the photo does, so it always gets the same.
        """
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise UserError(f'expected (H, W, 3) uint8 pixels, not {image.shape} {image.dtype}')
        small = thumbnail(image)
        seed = zlib.crc32(small.numpy().tobytes()) if rng is None else int(rng.integers(2**32))
        noise = torch.Generator().manual_seed(seed)
        atmosphere = self.generator.atmosphere(small[None] / 255, noise)
        texture = self.generator.texture(1, *working_size(*image.shape[:2]), rng=noise)
        planes = torch.from_numpy(np.stack(cv2.split(image)))[None]
        result = render(planes / 255, atmosphere, texture)[0].numpy()
        return cv2.merge([cv2.convertScaleAbs(plane, alpha=255) for plane in result])


def load_weather_gan(path: str | Path) -> LearntWeather:
    """Load the ``best.safetensors`` that ``mmship train weather-gan`` wrote."""
    model, _ = load_model(path)
    if not isinstance(model, WeatherGAN):
        raise UserError(f'{path} is not a weather GAN; train one with `mmship train weather-gan`')
    keep_freed_memory()  # Otherwise mapping fresh pages takes longer than the rendering.
    return LearntWeather(model.generator)
