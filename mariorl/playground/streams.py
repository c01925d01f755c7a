"""What moves on the page. It asks for its pictures, so a hidden page costs nothing."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from mariorl.config.game import Protocol
from mariorl.envs.engine import Engine
from mariorl.envs.episodes import RandomStarts, Result
from mariorl.envs.fast import FastVecEnv
from mariorl.envs.observations import STATUS_BAR_LINES
from mariorl.envs.replay import Replay
from mariorl.evaluation import finding, runner
from mariorl.game import ram as at
from mariorl.game.level import Level
from mariorl.nes.state import SCREEN_HEIGHT
from mariorl.networks import policy
from mariorl.report import findings
from mariorl.runs import checkpoints
from mariorl.runs.folder import Run
from mariorl.tapes import Tape

_CROWD, _PATIENCE = 20, 600
_PICTURES_AT_ONCE = 12  # each waking of the server holds up the trainer's threads


def mark(result: Result, area: int) -> dict[str, Any]:
    """How an episode ended, and where Mario's centre then was on the map of an area."""
    place = {"x": result.x + 8, "y": result.y + 24 - STATUS_BAR_LINES}
    return {"ending": findings.ending(result)} | (place if result.area == area else {})


class Crowd:
    """Games that a run's newest weights play, each of which begins again when it ends."""

    def __init__(self, run: Run, level: Level) -> None:
        self._run, self._random = run, np.random.default_rng()
        self._agent = finding.load(run, "latest" if run.checkpoint("latest").exists() else "best")
        game = Protocol().settings(self._agent.settings, [level])
        game = game.model_copy(update={"patience": _PATIENCE})
        self._env: Any = FastVecEnv(Engine(game, _CROWD), RandomStarts([level], self._random))
        self._env.has_infos, self._seen = False, self._env.reset()
        self._games = self._env.engine.slots["game"]
        self._area = int(self._games["episode"]["area"][0])
        self._step, self._saved = self._agent.step, 0

    def _follow(self) -> None:
        with suppress(OSError):  # the run may have only its best weights
            if self._saved != (saved := self._run.checkpoint("latest").stat().st_mtime_ns):
                newest, self._saved = checkpoints.load(self._run, "latest"), saved
                newest = checkpoints.load(self._run) if newest.state.finished else newest
                newest.restore("policy", policy.weights(self._agent.policy))
                self._step = newest.state.step

    def next(self, _: int) -> str:
        """The next few pictures, by the newest weights."""
        self._follow()
        return json.dumps([self._picture() for _ in range(_PICTURES_AT_ONCE)])

    def _picture(self) -> dict[str, Any]:
        """Play a step. Each sprite is five numbers: its game, x, y, tile and attributes."""
        chances, _values = self._agent.player.act(self._seen, np.empty(0), np.empty(0))
        actions = runner.choose(chances, self._random.random(_CROWD), False)
        self._seen, _rewards, dones, infos = self._env.step(actions)
        ram, is_here = self._env.ram().astype(int), self._games["episode"]["area"] == self._area
        # The sprites are a frame behind RAM.
        left = ram[:, at.SCREEN_PAGE] * 256 + ram[:, at.SCREEN_LOW] - ram[:, at.SCROLLED]
        sprites = self._games["console"]["ppu"]["sprites"].reshape(_CROWD, -1, 4)[:, 1:]
        games, shown = np.nonzero((sprites[..., 0] < SCREEN_HEIGHT) & is_here[:, None])
        y, tile, attributes, x = sprites[games, shown].astype(int).T
        columns = games, x + left[games], y + 1 - STATUS_BAR_LINES, tile, attributes
        return {
            "step": self._step, "sprites": np.column_stack(columns).ravel().tolist(),
            "marios": (self._games["episode"]["x"] * is_here).tolist(),
            "ended": [mark(infos[game]["result"], self._area) for game in np.flatnonzero(dones)],
        }  # fmt: skip


class Controller:
    """A level that a person plays."""

    def __init__(self, level: Level) -> None:
        self._replay, self._held = Replay(Tape(level, b""), "fast"), 0
        self._film = self._replay.film(self._buttons())

    def _buttons(self) -> Iterator[int]:
        while True:
            yield self._held

    def next(self, buttons: int) -> bytes | str:
        """The next frame's pixels and then its sound, or at the end, how that came."""
        self._held = buttons & 0xFF
        if frame := next(self._film, None):
            return frame.screen.tobytes() + frame.sound.astype("<i2").tobytes()
        return json.dumps(self._replay.summary())
