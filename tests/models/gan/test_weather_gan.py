import cv2
import numpy as np
import pytest
import torch

from mmship.models.gan import WeatherGAN
from mmship.models.gan.generator import Atmosphere, Texture, WeatherGenerator, render


def test_render_follows_its_equations():
    rng = np.random.default_rng(0)
    image, cover = rng.random((9, 14, 3)), rng.random((9, 14, 1))
    transmission, airlight = rng.random((3, 2)), rng.random(3)
    exposure, saturation, softness = 0.8, 0.6, 0.7

    taps = np.array([softness / 4, 1 - softness / 2, softness / 4])
    soft = cv2.sepFilter2D(image, -1, taps, taps, borderType=cv2.BORDER_REPLICATE)
    grey = soft @ [[0.114], [0.587], [0.299]]
    lit = exposure * (saturation * soft + (1 - saturation) * grey)
    share = cv2.resize(transmission, (14, 9))[..., None]
    expected = (1 - cover) * (share * lit + (1 - share) * airlight) + cover

    def batch(value):
        return torch.tensor(np.atleast_3d(value)).permute(2, 0, 1)[None]

    atmosphere = Atmosphere(*map(batch, (transmission, airlight[None, None], exposure, saturation)))
    result = render(batch(image), atmosphere, Texture(batch(softness), batch(cover)))
    torch.testing.assert_close(result, batch(expected))


def test_a_particle_has_the_shape_of_its_stamp():
    generator = WeatherGenerator(4).requires_grad_(False)
    generator.stamps.fill_(-9)
    generator.stamps[0, 0, 2:22, 5] = 9  # An upright streak, 20 pixels long.
    torch.manual_seed(0)
    cover = generator.texture(1, 301, 403).cover[0, 0].numpy()
    assert cover.shape == (301, 403)
    boxes = cv2.connectedComponentsWithStats((cover > 0.3).astype(np.uint8))[2][1:]
    assert np.median(boxes[:, 2:4], axis=0).tolist() == [1, 20]


@pytest.mark.parametrize('extreme', [-30, 30])
def test_no_weights_can_erase_a_ship(extreme):
    generator = WeatherGenerator(4).requires_grad_(False)
    for layer in generator.to_transmission, generator.to_light, generator.to_texture[-1]:
        layer.bias.fill_(extreme)
    generator.stamps.fill_(extreme)
    sea = torch.zeros(1, 3, 48, 48)
    ship = sea.clone()
    ship[..., 20:30, 10:30] = 1
    weather = generator.atmosphere(ship), generator.texture(1, 48, 48)
    trace = (render(ship, *weather) - render(sea, *weather))[0, 0]
    assert trace[21:29, 11:29].min() > 1 / 255
    trace[19:31, 9:31] = 0
    assert not trace.any()


def test_each_loss_trains_its_own_side_and_every_parameter_is_trained():
    torch.manual_seed(0)
    model = WeatherGAN(channels=4)
    clear, weather = (
        dict(
            thumbnail=torch.randint(256, (2, 3, 48, 48), dtype=torch.uint8),
            crop=torch.randint(256, (2, 3, 48, 48), dtype=torch.uint8),
            centre=torch.rand(2, 2),
        )
        for _ in range(2)
    )
    reached = {}
    for name, loss in model(clear, weather).items():
        model.zero_grad()
        loss.backward(retain_graph=True)
        reached[name] = {n for n, p in model.named_parameters() if p.grad is not None}
    names = {name for name, _ in model.named_parameters()}
    texture = {n for n in names if n.startswith(('generator.to_texture', 'generator.stamps'))}
    assert reached == dict(
        loss_texture=texture,
        loss_atmosphere={n for n in names if n.startswith('generator')} - texture,
        loss_whole_critic={n for n in names if n.startswith('whole_critic')},
        loss_detail_critic={n for n in names if n.startswith('detail_critic')},
    )
