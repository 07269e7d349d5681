"""A generator that chooses the weather and never paints the scene.

It outputs the terms of an image-formation model: the light, a smooth transmission map and a layer
of particles. None of them can move or draw a ship, so no cycle loss is needed to keep labels true.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LEAST_TRANSMISSION = 0.1  # No veil hides a ship altogether.
GREATEST_COVER = 0.8  # Nor does a particle.

_LUMA = (0.114, 0.587, 0.299)
_LATENT = 8
_STAMPS = 8
_STAMP_SIDE = 32
_STAMP_SPACING = 8
# Adam moves a parameter by about the learning rate a step, too little for a stamp's log-opacity.
_STAMP_GAIN = 10.0


class Atmosphere(NamedTuple):
    """The weather of B images. Shapes are (B, 1, 1, 1) unless given."""

    transmission: Tensor  # (B, 1, h, w), stretched over the image
    airlight: Tensor  # (B, 3, 1, 1), BGR
    exposure: Tensor
    saturation: Tensor


class Texture(NamedTuple):
    """What weather does to fine detail."""

    softness: Tensor  # (B, 1, 1, 1), the share of a 3 x 3 blur
    cover: Tensor  # (B, 1, h, w), the share of each pixel that particles hide


def _noise(like: Tensor, shape: tuple[int, ...], rng: torch.Generator | None) -> Tensor:
    return torch.randn(shape, generator=rng, device=like.device, dtype=like.dtype)


def _stretch(field: Tensor, images: Tensor) -> Tensor:
    if field.shape[2:] in ((1, 1), images.shape[2:]):
        return field
    return F.interpolate(field, images.shape[2:], mode='bilinear')


def render(images: Tensor, atmosphere: Atmosphere, texture: Texture) -> Tensor:
    """Return (B, 3, H, W) BGR images from 0 to 1 in the given weather; any size will do."""
    padded = F.pad(images, (1, 1, 1, 1), mode='replicate')
    rows = padded[:, :, 1:-1].lerp(
        padded[:, :, :-2].lerp(padded[:, :, 2:], 0.5), texture.softness / 2
    )
    soft = rows[..., 1:-1].lerp(rows[..., :-2].lerp(rows[..., 2:], 0.5), texture.softness / 2)
    grey = (images.new_tensor(_LUMA) @ soft.flatten(2)).view_as(soft[:, :1])
    dull = grey.lerp(soft, atmosphere.saturation)
    # Koschmieder's law, then white particles in front, gathered into one gain and one offset.
    transmission, cover = _stretch(atmosphere.transmission, images), _stretch(texture.cover, images)
    gain = transmission * (1 - cover)
    offset = cover.addcmul(1 - cover - gain, atmosphere.airlight)
    return offset.addcmul(dull, gain * atmosphere.exposure)


class WeatherGenerator(nn.Module):
    """Draws an :class:`Atmosphere` for a photo and a :class:`Texture`, both at random."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Conv2d(3, channels, 4, 4),
            nn.LeakyReLU(0.2),
            nn.Conv2d(channels, channels, 4, 2, 1),
            nn.LeakyReLU(0.2),
        )
        # Beside the photo's features it sees the row, noise for the photo and noise for the cell.
        self.mixer = nn.Sequential(
            nn.Conv2d(channels + 1 + _LATENT + 1, 2 * channels, 1),
            nn.LeakyReLU(0.2),
            nn.Conv2d(2 * channels, 2 * channels, 1),
            nn.LeakyReLU(0.2),
        )
        self.to_transmission = nn.Conv2d(2 * channels, 1, 1)
        self.to_light = nn.Conv2d(2 * channels, 6, 1)
        self.to_texture = nn.Sequential(
            nn.Conv2d(_LATENT, 2 * channels, 1),
            nn.LeakyReLU(0.2),
            nn.Conv2d(2 * channels, 1 + _STAMPS, 1),
        )
        # A stamp is the picture of one particle. Each starts as a faint dot at a place of its own.
        steps = torch.arange(_STAMP_SIDE) - (_STAMP_SIDE - _STAMP_SPACING) / 2
        y, x = steps - _STAMP_SPACING * torch.rand(2, _STAMPS, 1, 1)
        self.stamps = nn.Parameter((-1 - torch.hypot(y[..., None], x[:, :, None])) / _STAMP_GAIN)

    def atmosphere(self, thumbnails: Tensor, rng: torch.Generator | None = None) -> Atmosphere:
        """Draw the weather of (B, 3, S, S) whole photos from 0 to 1; S is at least 16."""
        features = self.encoder(2 * thumbnails - 1)
        count, _, height, width = features.shape
        rows = torch.linspace(-2, 2, height).to(features).view(1, 1, -1, 1)
        latent = _noise(features, (count, _LATENT, 1, 1), rng)
        patches = _noise(features, (count, 1, height, width), rng)
        extras = [extra.expand(count, -1, height, width) for extra in (rows, latent, patches)]
        features = self.mixer(torch.cat([features, *extras], 1))
        clarity = F.interpolate(self.to_transmission(features), scale_factor=4, mode='bicubic')
        light = self.to_light(features.mean((2, 3), keepdim=True))
        brightness, tint, exposure, saturation = light.split([1, 3, 1, 1], 1)
        return Atmosphere(
            transmission=LEAST_TRANSMISSION + (1 - LEAST_TRANSMISSION) * clarity.sigmoid(),
            airlight=(brightness + 0.25 * tint + 0.5).sigmoid(),
            exposure=0.4 + 0.6 * (exposure + 2).sigmoid(),
            saturation=(saturation + 1).sigmoid(),
        )

    def texture(
        self, count: int, height: int, width: int, rng: torch.Generator | None = None
    ) -> Texture:
        """Draw ``count`` textures of that size. They know nothing of the photo or its ships."""
        latent = _noise(self.stamps, (count, _LATENT, 1, 1), rng)
        softness, density = self.to_texture(latent).split([1, _STAMPS], 1)
        margin = _STAMP_SIDE - _STAMP_SPACING
        cells = [-(-(side + margin) // _STAMP_SPACING) for side in (height, width)]
        chance = _noise(self.stamps, (count, _STAMPS, *cells), rng)
        particles = (6 * (chance + density - 2.7)).sigmoid()
        # Printing the stamps is a transposed convolution. This form of it is several times faster.
        blocks = F.pixel_unshuffle((_STAMP_GAIN * self.stamps).sigmoid(), _STAMP_SPACING)
        kernel = blocks.transpose(0, 1).flip(2, 3)
        depth = F.pixel_shuffle(F.conv2d(particles, kernel), _STAMP_SPACING)
        return Texture(softness.sigmoid(), GREATEST_COVER * depth[..., :height, :width].tanh())
