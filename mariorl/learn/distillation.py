"""Policy distillation: a pixel policy learns the action probabilities of a tile teacher.

The student also plays rollouts itself, and is then told what the teacher would have done. That is
DAgger (Ross and others, 2011): it learns what to do after its own mistakes.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from mariorl.config.settings import Settings
from mariorl.learn import hardware, losses, optimizer, policy
from mariorl.learn.average import WeightAverage
from mariorl.learn.optimizer import check_finite
from mariorl.learn.rollouts import Rollouts
from mariorl.nes.state import Array

_RATE_BESIDE_PPO_S = 0.8
_BATCHES = 16  # in a rollout
_TRUSTED = 0.55  # how far the schedules must have come before the teacher is worth much time
_EARLY_ROUND = 16  # rollouts, of which the student learns from one until then

type Teacher = Callable[[Tensor], tuple[Array, Array]]
"""From tiles to the log-probability of each action, and the value. It may be learning or frozen."""


class Distiller:
    """A student, its optimiser and its average."""

    def __init__(self, settings: Settings, teacher: Teacher, device: torch.device) -> None:
        self._teacher, self._device = teacher, device
        self.student = policy.build(settings, "pixels").to(device)
        self.student.uses_bfloat16 = hardware.uses_bfloat16(settings.precision, device)
        rate = _RATE_BESIDE_PPO_S * settings.learning_rate
        self.optimizer = optimizer.build(self.student, settings, rate)
        self._average = None
        if settings.average:
            self._average = WeightAverage(self.student, settings.average_rate, settings.sharpness)
        self.agent = self._average.policy if self._average else self.student

    @staticmethod
    def schedule(turn: int, annealed: float) -> tuple[bool, bool]:
        """Whether the student learns from a rollout, and whether it plays it.

        A step costs the student about eight times what it costs the teacher.
        """
        if annealed < _TRUSTED:
            return turn % _EARLY_ROUND == _EARLY_ROUND - 1, False
        return turn % 2 == 1, turn % 2 == 1

    def update(
        self, rollouts: Rollouts, random: np.random.Generator, keep_going: Callable[[], bool]
    ) -> dict[str, float]:
        """Learn from a rollout that holds the same moments as tiles and as pixels."""
        divergences = []
        for rows in rollouts.shuffled(random, -(-rollouts.actions.size // _BATCHES)):
            labels = self._teacher(rollouts.seen(rows))
            log_probs, values = (torch.from_numpy(label).to(self._device) for label in labels)
            loss, kl = losses.distillation_loss(
                self.student, rollouts.stacks(rows), log_probs, values
            )
            self.optimizer.descend(loss)
            divergences.append(kl)
            if not keep_going():
                break
        check_finite(mean := torch.stack(divergences).mean().item())
        if self._average:
            self._average.follow()
        return {"student_kl": mean}
