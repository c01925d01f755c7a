"""Trained agents: from a run's checkpoint, or bundled with the package."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mariorl.config.game import GameSettings
from mariorl.evaluation.players import Player, PolicyPlayer
from mariorl.game.level import Level
from mariorl.nes.state import Array
from mariorl.networks import policy as policies
from mariorl.networks.custom import BUILT_IN, Custom
from mariorl.runs import checkpoints
from mariorl.runs.folder import Run
from mariorl.runs.lineage import UNKNOWN, Lineage


@dataclass(frozen=True, eq=False)
class Agent:
    """A policy, with the settings that say what it sees and does."""

    name: str
    settings: GameSettings
    policy: Any
    """A `Policy`, or a user's model."""
    player: Player
    step: int
    lineage: Lineage = UNKNOWN
    weights: str | None = None
    """The digest of one of our checkpoints."""

    def predict(
        self, observation: Array, deterministic: bool = False, **_: Any
    ) -> tuple[Array, Any]:
        """As SB3's `predict`: an action for an observation or for each of a batch, and no state."""
        return self.policy.predict(np.asarray(observation), deterministic=deterministic)[0], None


type Team = Mapping[Level, Agent]
"""Who plays each level."""


def load(
    run: Run, checkpoint: str | Path = "best", name: str | None = None, custom: Custom = BUILT_IN
) -> Agent:
    """The agent in one of a run's checkpoints, given by its name or its file, on the CPU."""
    settings, stored = run.settings(), checkpoints.load(run, checkpoint)
    policy = policies.build(settings, custom)
    policy.temperature = settings.temperature
    stored.restore("policy", policies.weights(policy))
    name = name or f"{run.path} ({str(checkpoint).strip().lower()})"
    return Agent(
        name,
        settings,
        policy,
        PolicyPlayer(policy),
        stored.state.step,
        run.lineage(),
        stored.digest,
    )
