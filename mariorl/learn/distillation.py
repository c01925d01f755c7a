"""Policy distillation: a pixel policy learns the action probabilities of tile teachers.

The student also plays rollouts itself, and is then told what the teacher would have done. That is
DAgger (Ross and others, 2011): it learns what to do after its own mistakes.
"""

from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from mariorl.config.settings import Settings
from mariorl.game.stages import KNOWN
from mariorl.learn import losses, sparse
from mariorl.learn.average import WeightAverage
from mariorl.learn.optimizer import Optimizer, check_finite
from mariorl.learn.policy import Policy
from mariorl.learn.rollouts import Rollouts
from mariorl.nes.state import Array

RATE_BESIDE_PPO_S = 0.8
_BATCHES_BESIDE_PPO_S = 2  # the student's minibatches for each of PPO's
_PIECE = 512  # rows at a time on a CPU; more would need fresh pages of memory for each layer
# Until the schedules have come so far, the student gets one rollout in so many.
_ROUNDS = {0.55: 16, 0.75: 4, float("inf"): 2}
_CATCHING_UP = 0.75  # of the budget, after which the student learns from every rollout

type Teacher = Callable[[Tensor, Array], tuple[Array, Array]]
"""From tiles and their stages' numbers to the log-probability of each action, and the value."""


def frozen_teachers(policies: Mapping[str, Policy]) -> Teacher:
    """A teacher that asks each stage's own policy. They all have the student's actions."""
    places = np.zeros(len(KNOWN), np.int64)
    places[[KNOWN.index(stage) for stage in policies]] = range(len(policies))
    weights = zip(*map(sparse.weight_arrays, policies.values()), strict=True)
    together = sparse.TilePolicies([np.stack(each) for each in weights])
    return lambda seen, stages: together.infer(seen.numpy(), places[stages])


def schedule(turn: int, annealed: float, spent: float) -> tuple[bool, bool]:
    """Beside a teacher that is learning: whether the student learns from a rollout, and plays it.

    A step costs the student several times what it costs the teacher, and a poor teacher is worth
    little of that. But a run that has spent most of its budget is waiting for its student.
    """
    rounds = next(rounds for limit, rounds in _ROUNDS.items() if annealed < limit)
    is_its_turn = turn % rounds == rounds - 1
    return is_its_turn or spent >= _CATCHING_UP, is_its_turn and annealed >= min(_ROUNDS)


class Distiller:
    """A student with its optimiser, its average and its teacher."""

    def __init__(
        self, settings: Settings, teacher: Teacher, student: Policy, optimizer: Optimizer,
        rollouts: Rollouts,
    ) -> None:  # fmt: skip
        """The rollouts hold the same moments as tiles and as pixels."""
        self._teacher, self._rollouts, self._sharpness = teacher, rollouts, settings.sharpness
        self.student, self.optimizer = student, optimizer
        self._batch_size, self._epochs = settings.batch_size, settings.n_epochs
        if not settings.frozen_teachers:
            self._batch_size, self._epochs = max(self._batch_size // _BATCHES_BESIDE_PPO_S, 2), 1
        self._average = None
        if settings.average:
            self._average = WeightAverage(student, settings.average_rate, settings.sharpness)
        self.agent = self._average.policy if self._average else student

    def act(self, rows: slice) -> tuple[Array, Array]:
        """The agent's play. After a snapshot, the teacher plays until the frames show motion."""
        log_probs, values = self.agent.infer(self._rollouts.stacks(rows))
        if len(blind := np.flatnonzero(self._rollouts.lacks_past(rows))):
            taught, _ = self._teacher(*self._rollouts.labelled(rows.start + blind))
            log_probs[blind] = self._sharpness * taught
        return log_probs, values

    def update(
        self, random: np.random.Generator, keep_going: Callable[[], bool]
    ) -> dict[str, float]:
        """Learn from the rollout, for one minibatch at least."""
        stored, divergences, device = self._rollouts, [], self.student.device
        whole = slice(0, stored.actions.size)
        labels = self._teacher(*stored.labelled(whole))
        if not len(usable := np.flatnonzero(~stored.lacks_past(whole))):
            return {}
        # Minibatches have one size, so a few rows are left out or are used twice.
        shape = max(round(len(usable) / self._batch_size), 1), self._batch_size
        orders = [np.resize(random.permutation(usable), shape) for _ in range(self._epochs)]
        self.student.set_training_mode(True)
        for rows in np.concatenate(orders):
            chosen = (torch.from_numpy(label[rows]).to(device) for label in labels)
            divergences.append(self._descend(stored.stacks(rows), *chosen))
            if not keep_going():
                break
        check_finite(mean := torch.stack(divergences).mean().item())
        if self._average:
            self._average.follow()
        return {"student_kl": mean}

    def _descend(self, *minibatch: Tensor) -> Tensor:
        """One step on frames and their labels; returns the KL divergence before it."""
        size, divergences = len(minibatch[0]), []
        pieces = (each.split(_PIECE if each.is_cpu else size) for each in minibatch)
        for frames, log_probs, values in zip(*pieces, strict=True):
            loss, kl = losses.distillation_loss(self.student, frames, log_probs, values)
            (loss * (len(frames) / size)).backward()
            divergences.append(kl * (len(frames) / size))
        self.optimizer.step()
        return torch.stack(divergences).sum()
