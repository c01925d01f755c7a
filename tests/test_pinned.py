"""The weights that one seed gives, which moving code about must not change."""

import pytest
import torch

import mariorl
from tests.support import QUICK, weights

PINNED = {
    "tiles": [-35.64486, 70.77473, 7.61835],
    "pixels": [33.32916, -33.00599, 31.48147],
}


@pytest.mark.parametrize("obs", PINNED)
def test_the_same_seed_gives_the_weights_of_the_first_release(obs):
    options = {"obs": obs, "route": True, "stage": "1-4", "steps": 2048, "precision": "float32"}
    mariorl.train(run="a", **QUICK | options, seed=3)
    trained = weights("a").double()
    directions = torch.randn(
        3, len(trained), dtype=torch.float64, generator=torch.Generator().manual_seed(0)
    )
    assert (directions @ trained).tolist() == pytest.approx(PINNED[obs], abs=1e-3)
