"""Where episodes start and how they ended: what passes between an engine and its user."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mariorl.config.game import GameSettings
from mariorl.config.recipe import VariedStarts
from mariorl.envs.kernels import Game
from mariorl.game import frames, rewards
from mariorl.game.episode import REWARDS, Rules, Waypoint
from mariorl.game.level import Level
from mariorl.game.outcomes import OUTCOMES
from mariorl.nes.jit import records
from mariorl.nes.state import Array
from mariorl.tapes import Tape

NO_WAYPOINTS = records(Waypoint, 0)


def true_starts(levels: Sequence[Level]) -> Array:
    """A `Game` one frame short of each level's start."""
    games: Array = records(Game, len(levels))
    for game, level in zip(games, levels, strict=True):
        game["console"], game["at_boot"] = frames.boot(level), True
    games["episode"]["level"] = range(len(levels))
    return games


class Start(NamedTuple):
    """An episode from a level's true start. Its seed decides idle frames and sticky buttons."""

    level: Level
    seed: int
    number: int = 0


type NextStart = Callable[[int], Start | None]
"""Gives a game of a `VecEnv` its next episode, or None to leave the game idle."""


@dataclass
class RandomStarts:
    """A `NextStart` that picks levels evenly."""

    levels: Sequence[Level]
    random: np.random.Generator

    def __call__(self, game: int) -> Start | None:
        level = self.levels[int(self.random.integers(len(self.levels)))]
        return Start(level, int(self.random.integers(2**63)))


def reseed(starts: NextStart, seed: int | None) -> None:
    """Do what a `VecEnv`'s `seed` asks for."""
    if seed is not None and isinstance(starts, RandomStarts):
        starts.random = np.random.default_rng(seed)


class StartTable(NamedTuple):
    """The starts that an engine's games take in turn, with a row for each game."""

    snapshots: Array
    """`Game` records."""
    choices: Array
    """Indices into `snapshots`."""
    seeds: Array


NO_STARTS = StartTable(records(Game, 0), *np.zeros((2, 0, 0), np.int64))


class Decision(NamedTuple):
    """What a policy saw and thought at one step."""

    observation: Array
    probabilities: Array
    action: int
    value: float
    reward: float = 0.0


@dataclass(frozen=True)
class Result:
    """A finished episode or playthrough."""

    start: Start
    outcome: str
    reward: float
    progress: int
    tape: Tape
    steps: int = 0
    idle_frames: int = 0
    area: int = 0
    x: int = 0
    y: int = 0
    deaths: tuple[int, ...] = ()
    """In each stage of a playthrough."""
    stages: int = 0
    """How many a playthrough cleared."""
    decisions: Sequence[Decision] = ()
    """One for each step, if they were asked for."""

    @classmethod
    def of(
        cls, start: Start, episode: Any, reward: float, steps: int, idle: int, tape: bytes
    ) -> "Result":
        """Read an `Episode` record."""
        progress, area, x, y = (int(episode[key]) for key in ("progress", "area", "x", "y"))
        outcome, played = OUTCOMES[episode["outcome"]], Tape(start.level, tape, "policy")
        return cls(start, outcome, reward, progress, played, steps, idle, area, x, y)

    @property
    def cleared(self) -> bool:
        """Whether Mario finished."""
        return self.outcome == "clear"

    @property
    def merit(self) -> tuple[bool, int]:
        """Highest for the quickest clear, or with none, for the furthest failure."""
        return self.cleared, -self.steps if self.cleared else self.progress

    def info(self) -> dict[str, Any]:
        """The `info` of the episode's last step."""
        told = ending_info(self.start.level, self.outcome, self.reward, self.steps, self.progress)
        return told | {"TimeLimit.truncated": False, "x": self.x, "tape": self.tape, "result": self}


def ending_info(
    level: Level, outcome: str, reward: float, steps: int, progress: int, true_start: bool = True
) -> dict[str, Any]:
    """What an ending is told by, with the keys that SB3's logger reads."""
    place, cleared = {"progress": progress, "stage": level.name}, outcome == "clear"
    return place | {
        "episode": {"r": reward, "l": steps, "covered": level.covered(progress, cleared), **place},
        "is_success": cleared, "true_start": true_start, "outcome": outcome,
    }  # fmt: skip


def rules_of(settings: GameSettings, varied: VariedStarts | None = None) -> Any:
    """A one-element array of `Rules`. They write to RAM only with `varied` starts."""
    rules = records(Rules)
    for key in ("frame_skip", "max_pool", "idle_frames", "sticky", "jump_bonus", "still_penalty"):
        rules[key] = getattr(settings, key)
    rules["foveated"] = settings.screen == "foveated"
    rules["patience"] = settings.patience or 0
    rules["reward"] = REWARDS.index(settings.reward)
    rules["pixel_reward"] = settings.progress_reward / 100
    rules["clear_reward"], rules["failure_penalty"] = (
        settings.clear_reward,
        settings.failure_penalty,
    )
    rules["waiting_cost"] = waiting = settings.waiting_cost / settings.frame_skip
    discount = settings.gamma ** (1 / settings.frame_skip)
    rules["stalling_cost"] = rewards.stalling_cost(
        waiting, settings.failure_penalty, discount, settings.patience
    )
    if varied:
        rules["varied_starts"], rules["big_starts"] = varied.varied_starts, varied.big_starts
    return rules
