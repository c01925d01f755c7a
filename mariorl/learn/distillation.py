"""Policy distillation: a pixel policy learns the action probabilities of tile teachers.

The student also plays rollouts itself, and is then told what the teacher would have done. That is
DAgger (Ross and others, 2011): it learns what to do after its own mistakes.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mariorl.learn import losses
from mariorl.learn.labels import Teacher
from mariorl.learn.learner import KeepGoing, Learner
from mariorl.learn.optimizer import check_finite
from mariorl.learn.rollouts import Rollouts
from mariorl.learn.stubbornness import without_pushing
from mariorl.learn.transfers import send
from mariorl.nes.state import Array
from mariorl.networks.policy import Policy, twins

_PIECE = 512  # rows at a time on a CPU; more would need fresh pages of memory for each layer
_PIECE_BYTES = 5_000_000  # the same for pictures, whose size differs


class Distiller(Learner):
    """A student, which plays every rollout and learns from a teacher."""

    part = "student"

    def __init__(self, teacher: Teacher, *others: Any) -> None:
        super().__init__(*others, support_multi_env=True)
        self._teacher = teacher

    def start_as(self, teacher: Policy) -> None:
        """Copy as much of a teacher as the student has a place for."""
        for student in (self.policy, self.agent):
            for own, taught in twins(student, teacher):
                own.copy_(taught)

    @property
    def _left(self) -> float:
        return self.schedule.share_left(self.schedule.present)

    def act(self, rollouts: Rollouts, rows: slice) -> tuple[Array, Array]:
        """The agent's play. After a snapshot, the teacher plays until the frames show motion."""
        log_probs, values = self.agent.infer(rollouts.stacks(rows))
        if len(blind := np.flatnonzero(rollouts.lacks_past(rows))):
            taught, _ = self._teacher(*rollouts.labelled(rows.start + blind))
            log_probs[blind] = taught / self.agent.temperature
        return log_probs, values

    def update(self, rollouts: Rollouts, keep_going: KeepGoing) -> dict[str, float]:
        divergences: list[Tensor] = []
        size = self.settings.batch_size
        whole = slice(0, rollouts.actions.size)
        seen, levels = rollouts.labelled(whole)
        log_probs, values = self._teacher(seen, levels)
        if not self.settings.frozen_teachers:
            played = rollouts.actions.ravel(), rollouts.penalties.ravel()
            log_probs = without_pushing(log_probs, *played, self.settings)
        labels = send(log_probs, self.device), send(values, self.device), seen
        if not len(usable := np.flatnonzero(~rollouts.lacks_past(whole))):
            return {}
        # Minibatches have one size, so a few rows are left out or are used twice.
        shape = max(round(len(usable) / size), 1), size
        orders = [
            np.resize(self.random.permutation(usable), shape) for _ in range(self.settings.n_epochs)
        ]
        self._set_rates()
        self.policy.set_training_mode(True)
        for rows in np.concatenate(orders):
            there = send(rows, self.device)
            chosen = (label.index_select(0, there) for label in labels)
            divergences += self._graphs.call(self._descend, rollouts.stacks(rows), *chosen)
            if not keep_going():
                break
        check_finite(mean := torch.stack(divergences).mean().item())
        self.average.follow()
        return {"student_kl": mean}

    def _descend(self, *minibatch: Tensor) -> tuple[Tensor]:
        """One step on frames and their labels; returns the KL divergence before it."""
        size, divergences = len(minibatch[0]), []
        rows = min(_PIECE, _PIECE_BYTES // minibatch[0][0].numel())
        pieces = (each.split(rows if each.is_cpu else size) for each in minibatch)
        for frames, *labels in zip(*pieces, strict=True):
            loss, kl = losses.distillation_loss(self.policy, frames, *labels)
            (loss * (len(frames) / size)).backward()
            divergences.append(kl * (len(frames) / size))
        self.optimizer.step()
        return (torch.stack(divergences).sum(),)
