"""Stock PPO with a network of your own, over the tile observation."""

from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

import mariorl


class TileConvolution(BaseFeaturesExtractor):
    """Reads the 7 grids of 12x12 cells that begin the observation. A covered cell is 256."""

    def __init__(self, space: spaces.Box) -> None:
        super().__init__(space, features_dim=16 * 10 * 10)
        self.layers = nn.Sequential(nn.Conv2d(7, 16, 3), nn.ReLU(), nn.Flatten())

    def forward(self, observations: Tensor) -> Tensor:
        return self.layers(observations[:, : 7 * 144].reshape(-1, 7, 12, 12) / 256)


def main(steps: int = 20_000) -> PPO:
    env = mariorl.make_vec_env(16, obs="tiles", seed=0)
    network = {"features_extractor_class": TileConvolution}
    return PPO("MlpPolicy", env, n_steps=32, n_epochs=2, policy_kwargs=network, verbose=1).learn(
        steps
    )


if __name__ == "__main__":
    main()
