"""Playing a rollout into its storage. On the fast engine, no game or episode costs any Python."""

from collections.abc import Iterator, Mapping, Sequence
from inspect import signature
from time import perf_counter
from typing import Any, overload

import numpy as np

from mariorl.config.settings import Settings
from mariorl.envs.engine import Buffers
from mariorl.envs.episodes import StartTable, ending_info
from mariorl.envs.fast import FastVecEnv
from mariorl.envs.observations import STACK
from mariorl.errors import InputError
from mariorl.game.level import Level
from mariorl.game.outcomes import OUTCOMES, UNFINISHED
from mariorl.learn.learner import Learner
from mariorl.learn.rollouts import Rollouts
from mariorl.learn.stubbornness import Stubbornness
from mariorl.nes.state import Array
from mariorl.networks.custom import Reward


class Infos(Sequence[dict[str, Any]]):
    """SB3's `infos` for some `Step` records. Each is built only if a callback asks for it."""

    def __init__(self, steps: Array, levels: Sequence[Level]) -> None:
        self._steps, self._levels = steps, levels

    def __len__(self) -> int:
        return len(self._steps)

    @overload
    def __getitem__(self, index: int) -> dict[str, Any]: ...
    @overload
    def __getitem__(self, index: slice) -> "Infos": ...
    def __getitem__(self, index: int | slice) -> "dict[str, Any] | Infos":
        if isinstance(index, slice):
            return Infos(self._steps[index], self._levels)
        *_, outcome, level, progress, totals = self._steps[index].item()
        if outcome == UNFINISHED:
            return {}
        _, true_start, _, _, steps, reward = totals
        level = self._levels[level]
        return ending_info(level, OUTCOMES[outcome], reward, steps, progress, true_start)


def locals_at(rollouts: Rollouts, time: int, levels: Sequence[Level]) -> dict[str, Any]:
    """What SB3 gives its callbacks after a step."""
    step = rollouts.steps[time]
    return {
        "actions": rollouts.actions[time], "rewards": step["reward"],
        "dones": step["outcome"] != UNFINISHED, "infos": Infos(step, levels),
    }  # fmt: skip


class Collector:
    """Steps the fast engine straight into a rollout."""

    def __init__(
        self, env: Any, settings: Settings, random: np.random.Generator, reward: Reward | None
    ) -> None:
        self._env, self._random, self._reward = env, random, reward
        self._wanted = list(signature(reward).parameters)[3:] if reward else []
        self.slots: Array = env.engine.slots if isinstance(env, FastVecEnv) else np.empty(0)
        """The fast engine's live records of its games."""
        self._stubborn = Stubbornness(settings, self.slots) if len(self.slots) else None
        self.acting_seconds = 0.0
        """The time spent in the learner's network so far."""

    def shelve(self, levels: Mapping[int, Level]) -> None:
        """Replace some of the engine's levels."""
        for index, level in levels.items():
            self._env.engine.shelve(index, level)

    def pay(self, settings: Settings) -> None:
        """Go on with the reward of some settings."""
        self._env.engine.set_rules(settings, settings)

    def play(
        self, learner: Learner, starts: StartTable, dropped: Array, rollouts: Rollouts
    ) -> Iterator[int]:
        """Restart the `dropped` games and play a rollout, yielding each step's time after it."""
        draws, games = learner.draws, np.arange(len(dropped))
        rollouts.reset()
        self._restart(dropped, starts, rollouts.buffers(0, draws))
        # The largest of the log-probabilities plus Gumbel noise is a sample from them.
        noise = self._random.gumbel(size=(*rollouts.actions.shape, self._env.action_space.n))
        for time, actions in enumerate(rollouts.actions):
            began = perf_counter()
            log_probs, rollouts.values[time] = learner.act(rollouts, rollouts.rows_at(time))
            self.acting_seconds += perf_counter() - began
            luck = self._stubborn.noise(noise[time]) if self._stubborn else noise[time]
            actions[:] = (log_probs + luck).argmax(1)
            rollouts.log_probs[time] = log_probs[games, actions]
            is_stacked_next = time >= len(rollouts.actions) - STACK  # the next rollout may draw
            before = self._env.ram() if self._reward else None
            self._step(actions, starts, rollouts.buffers(time + 1, draws or is_stacked_next))
            if before is not None:
                self._change_rewards(before, rollouts, time)
            rollouts.penalties[time] = self._stubborn.penalties() if self._stubborn else 0
            yield time

    def _restart(self, which: Array, starts: StartTable, out: Buffers) -> None:
        self._env.engine.restart(which, starts, out)

    def _step(self, actions: Array, starts: StartTable, out: Buffers) -> None:
        self._env.engine.step(actions, starts, out)

    def _change_rewards(self, before: Array, rollouts: Rollouts, time: int) -> None:
        """RAM is given as signed numbers, so that a difference does not wrap round."""
        assert self._reward
        built_in, more = rollouts.steps[time]["reward"], {}
        if "observations" in self._wanted:
            more["observations"] = rollouts.seen(rollouts.rows_at(time + 1)).cpu().numpy().copy()
        if "dones" in self._wanted:
            more["dones"] = rollouts.steps[time]["outcome"] != UNFINISHED
        rams = before.astype(np.int32), rollouts.rams.astype(np.int32)
        rewards = np.asarray(self._reward(*rams, built_in.copy(), **more), float)
        if rewards.shape != built_in.shape or not np.isfinite(rewards).all():
            raise InputError(
                f"the reward function returned an array of shape {rewards.shape}, or a NaN: "
                f"return a finite number for each of the {len(built_in)} games"
            )
        built_in[:] = rewards


class NesPyCollector(Collector):
    """Copies the steps of nes-py's `VecEnv`, whose games draw their own true starts."""

    def _restart(self, which: Array, starts: StartTable, out: Buffers) -> None:
        if which.any():
            out.tiles[:] = self._env.reset()

    def _step(self, actions: Array, starts: StartTable, out: Buffers) -> None:
        out.tiles[:], out.steps["reward"], dones, infos = self._env.step(actions)
        out.steps["outcome"] = UNFINISHED
        for game in np.flatnonzero(dones):
            step, result = out.steps[game], infos[game]["result"]
            step["outcome"], step["progress"] = OUTCOMES.index(result.outcome), result.progress
            step["level"] = self._env.settings.levels.index(result.start.level)
            step["totals"] = 0, True, 0, result.idle_frames, result.steps, result.reward
