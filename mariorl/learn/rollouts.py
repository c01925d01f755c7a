"""Rollout storage. It is allocated once, and the fast engine writes straight into it."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from mariorl.config.settings import Settings
from mariorl.envs import kernels, observations
from mariorl.envs.engine import Buffers
from mariorl.envs.observations import STACK
from mariorl.envs.stacking import FrameRing
from mariorl.game.outcomes import UNFINISHED
from mariorl.learn.losses import Minibatch
from mariorl.learn.transfers import Mirror, send
from mariorl.nes.jit import records
from mariorl.nes.state import Array

_LEAST_PRIORITY = 0.2  # of the mean, so that no step's weight is very large


class Rollouts:
    """The steps of all games between two updates, in place of SB3's `RolloutBuffer`.

    Arrays are indexed by time and then by game, and a row is an index into both at once. Those that
    hold observations have one more entry in time, for the observation after the last step.
    """

    def __init__(self, settings: Settings, device: torch.device) -> None:
        """The fast engine gives tiles and single frames. nes-py gives whole observations."""
        n_steps, n_envs, space = settings.n_steps, settings.n_envs, observations.space(settings)
        self._device, self._games, self._first = device, n_envs, 0
        has_frames = settings.engine == "fast" and settings.obs == "pixels"
        self._sees_frames = has_frames and not settings.teacher
        shape, kind = space.shape, space.dtype
        if has_frames:
            has_teacher = settings.teacher or settings.frozen_teachers
            shape, kind = (observations.tile_count(settings) * has_teacher,), np.dtype(np.int16)
        self._observations = Mirror(np.zeros((n_steps + 1, n_envs, *shape), kind), device)
        self.observations = self._observations.array
        self._ring = FrameRing(
            settings if has_frames else settings.as_tiles(), n_steps + STACK, n_envs
        )
        self._frames = Mirror(self._ring.frames, device)
        self._steps = records(kernels.Step, (n_steps + 1) * n_envs).reshape(-1, n_envs)
        self.steps = self._steps[1:]
        """What each action came to, as `kernels.Step` records."""
        self.actions = np.zeros((n_steps, n_envs), np.int64)
        self.log_probs, self.values, self.advantages, self.returns = np.zeros(
            (4, n_steps, n_envs), np.float32
        )
        self.penalties = np.zeros((n_steps, n_envs), np.float32)
        """Taken off an action's advantage alone. As a reward, it would make dying pay."""
        *_, self._no_frames, self.rams = Buffers.allocate(n_envs, with_rams=settings.custom_reward)

    def reset(self) -> None:
        """Start the next rollout from the last observations of this one."""
        self._first += len(self.steps)
        self._observations.at(0)[:], self._steps[0] = self.observations[-1], self._steps[-1]

    def buffers(self, time: int, draws: bool) -> Buffers:
        """Where the engine puts the observations at a time, and the step that led to them."""
        place = (self._first + time) % self._ring.times
        frames = self._frames.at(place) if draws else self._no_frames
        return Buffers(self._steps[time], self._observations.at(time), frames, self.rams)

    def rows_at(self, time: int) -> slice:
        """The rows of all games at one time."""
        return slice(time * self._games, (time + 1) * self._games)

    def seen(self, rows: Array | slice) -> Tensor:
        """The observations that PPO's policy sees in some rows."""
        return self.stacks(rows) if self._sees_frames else self._observations.rows(rows)

    def labelled(self, rows: Array | slice) -> tuple[Tensor, Array]:
        """What a teacher needs of some rows: their tiles, and their levels' indices."""
        return self._observations.rows(rows), self._steps.reshape(-1)["seen_level"][rows]

    def lacks_past(self, rows: Array | slice) -> Array:
        """Which of some rows are so soon after a snapshot that their stack cannot show motion."""
        steps = self._steps.reshape(-1)
        lacking: Array = steps["is_practice"][rows] & (steps["age"][rows] < STACK - 1)
        return lacking

    def stacks(self, rows: Array | slice) -> Tensor:
        """The stacked frames of some rows, with zeros before an episode's start."""
        numbers = np.arange(rows.start, rows.stop) if isinstance(rows, slice) else rows
        times, games = np.divmod(numbers, self._games)
        places = self._ring.rows(self._first + times, games, self._steps["age"][times, games])
        return self._frames.rows(places).view(len(games), *self._ring.shape)

    def true_start_endings(self) -> Array:
        """The steps that ended an episode which was not practice, oldest first."""
        steps = self.steps
        endings: Array = steps[(steps["outcome"] != UNFINISHED) & steps["totals"]["true_start"]]
        return endings

    def compute_advantages(self, last_values: Array, gamma: float, gae_lambda: float) -> None:
        """Generalised advantage estimation (Schulman and others, 2016)."""
        discounts = gamma * (self.steps["outcome"] == UNFINISHED)
        following = np.vstack((self.values[1:], last_values))
        advantages = self.steps["reward"] + discounts * following - self.values
        for time in reversed(range(len(advantages) - 1)):
            advantages[time] += gae_lambda * discounts[time] * advantages[time + 1]
        self.advantages[:] = advantages - self.penalties
        self.returns[:] = advantages + self.values

    def prioritised(self, random: np.random.Generator, share: float) -> tuple[Array, Array]:
        """A share of the rows in a random order, and weights that keep their mean unbiased.

        Both of PPO's gradients grow with a step's advantage, and most steps have almost none. This
        is priority sampling (Duffield and others, 2007), which always takes the largest.
        """
        sizes = np.abs(self.advantages - self.advantages.mean()).ravel()
        sizes += _LEAST_PRIORITY * sizes.mean() + 1e-8
        priorities, count = sizes / (1 - random.random(len(sizes))), int(share * len(sizes))
        order = np.argpartition(-priorities, count)
        rows = random.permutation(order[:count])
        return rows, np.maximum(priorities[order[count]] / sizes[rows], 1) * share

    def minibatches(
        self, random: np.random.Generator, size: int, epochs: int, share: float = 1.0
    ) -> Iterator[Minibatch]:
        """What PPO's loss needs, on the device, of a share of the rows in each epoch."""
        columns = self.actions, self.log_probs, self.advantages, self.returns
        for _ in range(epochs):
            if 2 <= share * self.actions.size < self.actions.size:
                order, weights = self.prioritised(random, share)
            else:
                order, weights = random.permutation(self.actions.size), np.ones(self.actions.size)
            for part in np.array_split(np.arange(len(order)), max(round(len(order) / size), 1)):
                rows = order[part]
                chosen = *(column.take(rows) for column in columns), np.float32(weights[part])
                yield Minibatch(self.seen(rows), *(send(each, self._device) for each in chosen))
