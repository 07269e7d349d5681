"""One-sided, unpaired training of the weather generator against two critics."""

from itertools import pairwise
from typing import Any

import torch
from mmengine.model import BaseModel
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from mmship.models.gan.generator import Atmosphere, Texture, WeatherGenerator, render
from mmship.registry import MODELS


class Critic(nn.Module):
    """Scores (B, 3, S, S) pictures from 0 to 1 as real weather: (B,) logits.

    With ``detail``, it sees what differs from the mean colour, amplified. Without, it also
    sees the row, since weather differs between sky and sea.
    """

    def __init__(self, channels: int, detail: bool) -> None:
        super().__init__()
        self.detail = detail
        widths = [3 if detail else 4, channels, 2 * channels, 2 * channels]
        self.features = nn.Sequential()
        for before, after in pairwise(widths):
            self.features.extend([nn.Conv2d(before, after, 4, 2, 1), nn.LeakyReLU(0.2)])
        self.verdict = nn.Sequential(
            nn.Linear(widths[-1], 4 * channels), nn.LeakyReLU(0.2), nn.Linear(4 * channels, 1)
        )

    def prepare(self, pictures: Tensor) -> Tensor:
        """Return the critic's input, in whose units its slope is penalised."""
        if self.detail:
            return 16 * (pictures - pictures.mean((2, 3), keepdim=True))
        rows = torch.linspace(-1, 1, pictures.shape[2]).to(pictures).view(-1, 1)
        return torch.cat([4 * (pictures - 0.5), rows.expand_as(pictures[:, :1])], 1)

    def forward(self, prepared: Tensor) -> Tensor:
        return self.verdict(self.features(prepared).mean((2, 3)))[:, 0]


@MODELS.register_module()
class WeatherGAN(BaseModel):
    """Learns to put clear photos into the weather of other, unrelated photos.

    One critic judges thumbnails of whole photos and trains the atmosphere. The other judges crops
    at full detail and trains the texture. Each loss reaches only its own side's parameters, so one
    optimiser takes one step on their sum, and any optimiser wrapper or number of ranks will do.

    Args:
        channels: The width of the first layer of every network.
        r1: The weight of the penalty on a critic's slope at real photos.
    """

    def __init__(self, channels: int = 16, r1: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.generator = WeatherGenerator(channels)
        self.whole_critic = Critic(channels, detail=False)
        self.detail_critic = Critic(channels, detail=True)
        self.r1 = r1

    def forward(
        self, clear: dict[str, Tensor], weather: dict[str, Tensor], mode: str = 'loss'
    ) -> dict[str, Tensor]:
        """Return the losses of a batch from ``UnpairedWeatherDataset``.

        ``clear`` and ``weather`` each hold ``thumbnail`` and ``crop`` ((B, 3, S, S) uint8) and the
        crop's ``centre`` ((B, 2), x and y from -1 to 1).
        """
        if mode != 'loss':
            raise ValueError('WeatherGAN has only a loss; apply it with load_weather_gan')
        thumbnails, crops = clear['thumbnail'] / 255, clear['crop'] / 255
        atmosphere = self.generator.atmosphere(thumbnails)
        texture = self.generator.texture(len(crops), *crops.shape[2:])

        # In a thumbnail, blur is lost and particles merge into a veil.
        veil = texture.cover.detach().mean((2, 3), keepdim=True)
        whole = render(thumbnails, atmosphere, Texture(torch.zeros_like(veil), veil))
        fixed = Atmosphere(*(term.detach() for term in atmosphere))
        centres = clear['centre'][:, None, None]
        local = F.grid_sample(fixed.transmission, centres, 'bilinear', 'border', False)
        detail = render(crops, fixed._replace(transmission=local), texture)

        fooling, judging = zip(
            self._contest(self.whole_critic, whole, weather['thumbnail'] / 255),
            self._contest(self.detail_critic, detail, weather['crop'] / 255),
            strict=True,
        )
        return dict(
            loss_atmosphere=fooling[0],
            loss_texture=fooling[1],
            loss_whole_critic=judging[0],
            loss_detail_critic=judging[1],
        )

    def _contest(self, critic: Critic, fake: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Return the generator's non-saturating loss, and the critic's logistic loss with R1."""
        fake, real = critic.prepare(fake), critic.prepare(real).requires_grad_()
        frozen = {name: parameter.detach() for name, parameter in critic.named_parameters()}
        fooling = F.softplus(-functional_call(critic, frozen, fake)).mean()
        on_real = critic(real)
        [slope] = torch.autograd.grad(on_real.sum(), real, create_graph=True)
        judging = F.softplus(critic(fake.detach())) + F.softplus(-on_real)
        return fooling, (judging + self.r1 / 2 * slope.square().sum((1, 2, 3))).mean()
