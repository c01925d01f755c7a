"""Behaviour cloning: a small network learns to clear 1-1 from a dataset, and never plays to learn.

First: mariorl dataset --pretrained --obs tiles --episodes 200 --only-clears --out dataset
"""

import minari
import numpy as np
import torch
from torch import nn

import mariorl


def main(folder: str = "dataset", updates: int = 3000, episodes: int = 50) -> dict:
    dataset = minari.MinariDataset(f"{folder}/data")
    seen = torch.from_numpy(np.concatenate([each.observations[:-1] for each in dataset]))
    actions = torch.from_numpy(np.concatenate([each.actions for each in dataset]))
    torch.manual_seed(0)
    network = nn.Sequential(
        nn.Linear(seen.shape[1], 128), nn.ReLU(), nn.Linear(128, int(dataset.action_space.n))
    )
    optimizer = torch.optim.Adam(network.parameters(), 1e-3)
    for rows in torch.randint(len(seen), (updates, 256)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(seen[rows] / 256), actions[rows]).backward()
        optimizer.step()

    def act(observation: np.ndarray, info: dict) -> int:
        logits = network(torch.from_numpy(observation) / 256)
        return int(torch.distributions.Categorical(logits=2 * logits).sample())

    game = {"obs": "tiles", "rich_tiles": True, "actions": "complex"}  # as the agent's was
    return mariorl.evaluate(act, stage="1-1", episodes=episodes, **game)


if __name__ == "__main__":
    print(f"It clears {main()['clear_rate']:.0%}.")
