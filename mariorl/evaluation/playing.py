"""Playing numbered episodes with a policy. Each depends on its seed and number alone."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from mariorl import machine
from mariorl.config import seeds
from mariorl.config.seeds import Stream
from mariorl.config.settings import GameSettings
from mariorl.envs.engines import make_vec_env
from mariorl.envs.episodes import EpisodeSampler, Result, Start
from mariorl.evaluation.scores import Score
from mariorl.game.stages import ALL
from mariorl.learn.policy import Policy
from mariorl.nes.state import Array

_FAST_GAMES = 100


@dataclass(frozen=True)
class Decision:
    """What a policy saw and thought at one step."""

    observation: Array
    probabilities: Array
    value: float
    action: int


@dataclass
class EvalEpisode:
    """An episode in play, and then its result."""

    number: int
    random: np.random.Generator
    decisions: list[Decision] = field(default_factory=list)
    result: Result = field(init=False)


def starts(
    stages: Iterable[str], numbers: range, seed: int, stream: Stream = Stream.PUBLISHED, *keys: int
) -> Iterator[tuple[int, Start]]:
    """The numbered episodes of each stage."""
    for stage in stages:
        for number in numbers:
            yield number, Start(stage, seeds.derive(seed, stream, *keys, ALL.index(stage), number))


class _Queue(EpisodeSampler):
    """Deals each episode once, so that quick deaths count no more often than long clears."""

    def __init__(self, waiting: Iterable[tuple[int, Start]]) -> None:
        super().__init__(())
        self._waiting = iter(waiting)
        self.playing: dict[int, EvalEpisode] = {}
        self.finished: list[EvalEpisode] = []

    def sample(self, game: int) -> Start | None:
        for number, start in self._waiting:
            self.playing[game] = EvalEpisode(number, np.random.default_rng(start.seed))
            return start
        return None

    def record(self, game: int, result: Result) -> None:
        self.finished.append(self.playing.pop(game))
        self.finished[-1].result = result


def make_eval_env(settings: GameSettings, episodes: int) -> VecEnv:
    """Games on which to `play` so many episodes."""
    games = _FAST_GAMES if settings.engine == "fast" else min(2 * machine.cores(), 32)
    return make_vec_env(settings, min(games, episodes), _Queue(()))


def play(
    policy: Policy,
    env: VecEnv,
    episodes: Iterable[tuple[int, Start]],
    *,
    deterministic: bool = False,
    keep_decisions: bool = False,
    go_on: Callable[[], bool] = lambda: True,
) -> Iterator[EvalEpisode]:
    """Yield each episode as it ends, until all have or `go_on` says to stop."""
    queue = env.unwrapped.sampler = _Queue(episodes)  # type: ignore[attr-defined]
    observations, actions = np.asarray(env.reset()), np.zeros(env.num_envs, np.int64)
    while queue.playing and go_on():
        active = list(queue.playing)
        for game, chances, value in zip(
            active, *policy.action_probs(observations[active]), strict=True
        ):
            played = queue.playing[game]
            sampled = chances[:-1].cumsum().searchsorted(played.random.random(), "right")
            actions[game] = action = int(chances.argmax() if deterministic else sampled)
            if keep_decisions:
                seen = observations[game].copy()
                played.decisions.append(Decision(seen, chances, float(value), action))
        observations = np.asarray(env.step(actions)[0])
        while queue.finished:
            yield queue.finished.pop(0)


def score(episodes: Iterable[EvalEpisode]) -> Score:
    """The episodes, summed up."""
    return Score([played.result for played in episodes])


def in_order(episodes: Iterable[EvalEpisode]) -> list[EvalEpisode]:
    """By stage and number, which is the same however many games ran at once."""
    return sorted(episodes, key=lambda played: (played.result.start.stage, played.number))
