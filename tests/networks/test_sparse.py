"""Our kernels for the tile network, against torch's."""

import numpy as np
import pytest
import torch

from mariorl.networks import policy
from tests.support import settings


@pytest.fixture(params=["default", "conv"])
def network(request):
    torch.manual_seed(0)
    made = policy.build(settings(obs="tiles", network=request.param))
    for weight in made.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return made


@pytest.fixture
def tiles(network):
    random, shape = np.random.default_rng(0), (37, *network.observation_space.shape)
    density = np.linspace(0, 1, 37)[:, None]  # from an empty observation to a full one
    values = random.integers(-512, 512, shape) * (random.random(shape) < density)
    return torch.from_numpy(values.astype(np.int16))


def test_inference(network, tiles):
    log_probs, values = network.heads(tiles.float())  # floats take torch's path
    ours = network.infer(tiles)
    assert np.allclose(ours[0], log_probs.detach(), atol=1e-4)
    assert np.allclose(ours[1], values.detach()[:, 0], atol=1e-4)


def test_gradients(network, tiles):
    def gradients(observations):
        log_probs, values = network.heads(observations)
        return torch.autograd.grad((log_probs[:, :1] * values).mean(), network.parameters())

    for ours, plain in zip(gradients(tiles), gradients(tiles.float()), strict=True):
        assert (ours - plain).norm() < plain.norm() / 10_000


def test_in_bfloat16_it_learns_about_the_same(network, tiles):
    def gradient():
        log_probs, values = network.heads(tiles)
        each = torch.autograd.grad((log_probs[:, :1] * values).mean(), network.parameters())
        return torch.cat([part.flatten() for part in each])

    exact, network.uses_bfloat16 = gradient(), True
    assert 0 < (gradient() - exact).norm() < exact.norm() / 4
