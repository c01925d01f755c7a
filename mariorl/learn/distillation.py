"""Policy distillation: a pixel policy learns the action probabilities of a tile teacher."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from mariorl.config.settings import Settings
from mariorl.learn import hardware, losses, optimizer, policy
from mariorl.learn.optimizer import check_finite

_RATE_BESIDE_PPO_S = 0.8

type Teacher = Callable[[Tensor], tuple[Tensor, Tensor]]
"""From tiles to the log-probability of each action, and the value."""


class Distiller:
    """A student and its optimiser."""

    def __init__(self, settings: Settings, teacher: Teacher, device: torch.device) -> None:
        self._teacher = teacher
        self.policy = policy.build(settings, "pixels").to(device)
        self.policy.uses_bfloat16 = hardware.uses_bfloat16(settings.precision, device)
        rate = _RATE_BESIDE_PPO_S * settings.learning_rate
        self.optimizer = optimizer.build(self.policy, settings, rate)

    def update(
        self, minibatches: Iterable[tuple[Tensor, Tensor]], keep_going: Callable[[], bool]
    ) -> dict[str, float]:
        """Learn from minibatches of the same moments as tiles and as pixels."""
        divergences = []
        for tiles, pixels in minibatches:
            with torch.no_grad():
                labels = self._teacher(tiles)
            loss, kl = losses.distillation_loss(self.policy, pixels, *labels)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            divergences.append(kl)
            if not keep_going():
                break
        check_finite(mean := torch.stack(divergences).mean().item())
        return {"student_kl": mean}
