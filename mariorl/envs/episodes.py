"""Where episodes start and how they ended: what passes between an engine and its user."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mariorl.config.settings import GameSettings
from mariorl.game import rewards
from mariorl.game.episode import REWARDS, Rules, Waypoint
from mariorl.game.outcomes import OUTCOMES
from mariorl.game.tapes import Tape
from mariorl.nes.jit import records

NO_WAYPOINTS = records(Waypoint, 0)


@dataclass(frozen=True)
class Start:
    """The start of an episode. Its seed decides the idle frames and which buttons stick."""

    stage: str
    seed: int
    snapshot: Any = None
    """A `Game` to go on from instead of the stage's true start. Only the fast engine takes one."""
    waypoints: range = range(0)
    """Which of the sampler's waypoints guide an episode from the true start."""


@dataclass(frozen=True)
class Result:
    """A finished episode."""

    start: Start
    outcome: str
    reward: float
    steps: int
    progress: int
    area: int
    x: int
    y: int
    idle_frames: int
    tape: Tape

    @classmethod
    def of(
        cls, start: Start, episode: Any, reward: float, steps: int, idle: int, tape: bytes
    ) -> "Result":
        """Read an `Episode` record."""
        place = (int(episode[key]) for key in ("progress", "area", "x", "y"))
        progress, area, x, y = place
        outcome = OUTCOMES[episode["outcome"]]
        played = Tape(start.stage, tape, "policy")
        return cls(start, outcome, reward, steps, progress, area, x, y, idle, played)

    @property
    def cleared(self) -> bool:
        """Whether Mario finished the stage."""
        return self.outcome == "clear"

    def info(self) -> dict[str, Any]:
        """The `info` of the episode's last step, with the keys that SB3's logger reads."""
        return {
            "episode": {"r": self.reward, "l": self.steps, "progress": self.progress},
            "is_success": self.cleared,
            "TimeLimit.truncated": False,
            "true_start": self.start.snapshot is None,
            "stage": self.start.stage,
            "outcome": self.outcome,
            "x": self.x,
            "progress": self.progress,
            "tape": self.tape,
        }


class EpisodeSampler:
    """Gives each game its next episode. This one picks stages evenly, from their true starts."""

    def __init__(self, stages: tuple[str, ...], seed: int | None = None) -> None:
        self.stages = stages
        self.random = np.random.default_rng(seed)
        self.waypoints = NO_WAYPOINTS

    def next_seed(self) -> int:
        """A fresh seed for an episode."""
        return int(self.random.integers(2**63))

    def sample(self, game: int) -> Start | None:
        """The game's next episode, or None to leave the game idle."""
        return Start(self.stages[self.random.integers(len(self.stages))], self.next_seed())

    def record(self, game: int, result: Result) -> None:
        """Hear how the game's episode ended."""


def rules_of(settings: GameSettings) -> Any:
    """A one-element array of `Rules`."""
    rules = records(Rules)
    for key in ("frame_skip", "idle_frames", "sticky", "jump_bonus", "still_penalty"):
        rules[key] = getattr(settings, key)
    rules["patience"] = settings.patience or 0
    rules["reward"] = REWARDS.index(settings.reward)
    rules["waiting_cost"] = rewards.waiting_cost(settings.gamma, settings.frame_skip)
    return rules
