"""Trained agents: from a run's checkpoint, or bundled with the package."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from mariorl.config.settings import Protocol, Settings
from mariorl.learn import hardware
from mariorl.learn import policy as policies
from mariorl.learn.policy import Policy
from mariorl.nes.state import Array
from mariorl.runs import checkpoints, evaluation
from mariorl.runs.evaluation import Played
from mariorl.runs.folder import Run
from mariorl.runs.scores import Score


@dataclass(frozen=True)
class Agent:
    """A policy, with the settings that say what it sees and does."""

    name: str
    settings: Settings
    policy: Policy
    step: int

    def predict(
        self, observation: Array, deterministic: bool = False, **_: Any
    ) -> tuple[Array, Any]:
        """As SB3's `predict`: an action for an observation or for each of a batch, and no state."""
        return self.policy.predict(np.asarray(observation), deterministic=deterministic)

    def play(
        self,
        protocol: Protocol,
        first: int = 0,
        keep_decisions: bool = False,
        games: int | None = None,
    ) -> Iterator[Played]:
        """The protocol's episodes from number `first` on, as they end."""
        game, numbers = protocol.game(self.settings), range(first, first + protocol.episodes)
        starts = list(evaluation.starts(game.stages, numbers, protocol.seed))
        options = {"deterministic": protocol.deterministic, "keep_decisions": keep_decisions}
        with hardware.one_thread(), closing(evaluation.arena(game, games or len(starts))) as env:
            yield from evaluation.play(self.policy, env, starts, **options)  # type: ignore[arg-type]


def load(run: Run, checkpoint: str = "best", name: str | None = None) -> Agent:
    """The agent in one of a run's checkpoints, on the CPU."""
    settings, stored = run.settings(), checkpoints.load(run.checkpoint(checkpoint))
    policy = policies.build(settings, settings.obs)
    stored.restore("policy", policy)
    name = name or f"{run.path} ({checkpoint.strip().lower()})"
    return Agent(name, settings, policy, stored.standing.step)


def summary(agents: dict[str, Agent], protocol: Protocol, score: Score) -> dict[str, Any]:
    """What `eval --json` prints, for a score and the agent that played each stage."""

    def describe(part: Score, players: list[Agent]) -> dict[str, Any]:
        used = protocol.model_dump(exclude={"stage", "episodes"})
        used["obs"] = "+".join(sorted({agent.settings.obs for agent in players}))
        used["standard"] = not protocol.departures
        names = ", ".join(dict.fromkeys(agent.name for agent in players))
        step = max(agent.step for agent in players)
        return part.summary() | {"step": step, "agent": names, "protocol": used}

    stages = {stage: describe(part, [agents[stage]]) for stage, part in score.by_stage().items()}
    total = describe(score, list(agents.values()))
    return total | ({"stages": stages} if len(stages) > 1 else {"stage": next(iter(stages))})
