"""Trained agents: from a run's checkpoint, or bundled with the package."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from mariorl.config.settings import Protocol, Settings
from mariorl.evaluation import playing
from mariorl.evaluation.playing import EpisodeRunner, EvalEpisode
from mariorl.evaluation.scores import Score
from mariorl.learn import policy as policies
from mariorl.learn.policy import Policy
from mariorl.nes.state import Array
from mariorl.runs import checkpoints
from mariorl.runs.folder import Run

PUBLISHED_EPISODES = 100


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
    ) -> Iterator[EvalEpisode]:
        """The protocol's episodes from number `first` on, as they end."""
        game, numbers = protocol.game(self.settings), range(first, first + protocol.episodes)
        starts = list(playing.starts(game.stages, numbers, protocol.seed))
        with closing(EpisodeRunner(game, games or len(starts))) as runner:
            for episode in runner.play(
                self.policy, starts, deterministic=protocol.deterministic,
                keep_decisions=keep_decisions,
            ):  # fmt: skip
                for decision in episode.decisions:
                    decision.value = float(self.policy.values(decision.observation[None])[0])
                yield episode


def load(run: Run, checkpoint: str = "best", name: str | None = None) -> Agent:
    """The agent in one of a run's checkpoints, on the CPU."""
    settings, stored = run.settings(), checkpoints.load(run.checkpoint(checkpoint))
    policy = policies.build(settings, settings.obs)
    stored.restore("policy", policy)
    name = name or f"{run.path} ({checkpoint.strip().lower()})"
    return Agent(name, settings, policy, stored.state.step)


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


def measure(run: Run) -> dict[str, Any]:
    """The published evaluation of a run's best weights, on seeds that training never used."""
    agent = load(run, name=run.name)
    protocol = Protocol(engine="fast", episodes=PUBLISHED_EPISODES)
    score = playing.score(playing.in_order(agent.play(protocol)))
    return summary(dict.fromkeys(agent.settings.stages, agent), protocol, score)
