"""The one loop in which players play numbered episodes. Each depends on its seed alone."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mariorl import machine
from mariorl.config import seeds
from mariorl.config.game import GameSettings
from mariorl.config.seeds import Stream
from mariorl.envs.episodes import Decision, Result, Start
from mariorl.envs.factory import make_vec_env
from mariorl.envs.playthroughs import PlaythroughVecEnv
from mariorl.evaluation.players import Informed, Player
from mariorl.game.level import Level
from mariorl.nes.state import Array


def starts(
    levels: Iterable[Level],
    numbers: range,
    seed: int,
    stream: Stream = Stream.PUBLISHED,
    *keys: int,
) -> list[Start]:
    """The numbered episodes of each level."""
    return [
        Start(level, seeds.derive(seed, stream, *keys, level.key, number), number)
        for level in levels
        for number in numbers
    ]


def choose(probabilities: Array, draws: Array, deterministic: bool) -> Array:
    """An action for each row: the likeliest, or the one on which a draw from 0 to 1 falls."""
    edges = probabilities.cumsum(1)
    sampled = (edges[:, :-1] <= draws[:, None] * edges[:, -1:]).sum(1)
    chosen: Array = probabilities.argmax(1) if deterministic else sampled
    return chosen


class Runner:
    """Games on either engine, or playthroughs of the whole game."""

    def __init__(
        self,
        settings: GameSettings,
        games: int,
        is_game: bool = False,
        most_steps: int | None = None,
    ) -> None:
        self._waiting: Iterator[Start] = iter(())
        self._randoms: dict[int, np.random.Generator] = {}  # of the games that are playing
        if is_game:
            self.env: Any = PlaythroughVecEnv(settings, games, self._next_start)
        else:
            games = games if settings.engine == "fast" else min(games, 2 * machine.cores(), 32)
            self.env = make_vec_env(settings, games, self._next_start)
        self.env.unwrapped.has_infos, self.env.unwrapped.most_steps = False, most_steps
        self._state, self._is_first = np.empty(games, object), np.zeros(games, bool)

    def _next_start(self, game: int) -> Start | None:
        """Each episode is given out once, so that quick deaths count no more often than clears."""
        self._randoms.pop(game, None)
        if start := next(self._waiting, None):
            self._randoms[game] = np.random.default_rng(start.seed)
            self._state[game], self._is_first[game] = start.seed, True
        return start

    def play(
        self, player: Player, episodes: Sequence[Start], deterministic: bool = False,
        keep_decisions: bool = False, keep_going: Callable[[float], object] = lambda done: True,
    ) -> Iterator[Result]:  # fmt: skip
        """Yield the results in order. `keep_going` hears how many are done, and can stop it."""
        self._waiting, yielded = iter(episodes), 0
        ended: dict[Start, Result] = {}
        decisions: dict[int, list[Decision]] = defaultdict(list)
        observations, actions = self.env.reset(), np.zeros(self.env.num_envs, np.int64)
        while self._randoms and keep_going(yielded + len(ended) + self.env.under_way) is not False:
            games = np.fromiter(self._randoms, int)
            seen, state = observations[games], self._state[games]
            if isinstance(player, Informed):
                player.hear(self.env.unwrapped.infos())
            probabilities, values = player.act(seen, state, self._is_first[games])
            self._state[games], self._is_first[games] = state, False
            draws = np.array([random.random() for random in self._randoms.values()])
            actions[games] = choose(probabilities, draws, deterministic)
            observations, rewards, dones, infos = self.env.step(actions)
            for row, game in enumerate(games.tolist()) if keep_decisions else ():
                thought = probabilities[row], int(actions[game]), float(values[row])
                decisions[game].append(Decision(seen[row].copy(), *thought, float(rewards[game])))
            for game in np.flatnonzero(dones).tolist():
                result = infos[game]["result"]
                ended[result.start] = replace(result, decisions=decisions.pop(game, ()))
            while ended and episodes[yielded] in ended:
                yield ended.pop(episodes[yielded])
                yielded += 1

    def close(self) -> None:
        """End the games."""
        self.env.close()
