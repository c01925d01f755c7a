"""The optimiser: Adam, with Muon's orthogonalised momentum for the hidden layers."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from mariorl.config.settings import Settings
from mariorl.errors import RunError
from mariorl.learn.policy import Policy

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Keller Jordan's coefficients
_ITERATIONS = 4
_MOMENTUM = 0.9
_ADAM_SIZE = 0.2  # a Muon update is scaled to this root mean square, about that of Adam's


def check_finite(*numbers: float) -> None:
    """End training before weights that have blown up can be saved."""
    if not all(map(math.isfinite, numbers)):
        raise RunError("the loss became NaN, which a lower learning_rate should prevent")


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values moved close to 1."""
    wide = matrix if len(matrix) <= matrix.shape[1] else matrix.T
    wide = wide / (wide.norm() + 1e-12)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(_ITERATIONS):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=b, alpha=c), wide, beta=a)
    return wide if len(matrix) <= matrix.shape[1] else wide.T


class Optimizer(torch.optim.Adam):
    """Adam, which hands the weights in `orthogonal` to Muon. Each group keeps its own rate."""

    def __init__(self, groups: Any, orthogonal: Iterable[Tensor], dtype: torch.dtype) -> None:
        super().__init__(groups, eps=1e-5, fused=True)
        self._orthogonal, self._dtype = set(orthogonal), dtype
        for group in self.param_groups:
            group["initial_lr"] = group["lr"]
            for weight in group["params"]:  # made now, so that a checkpoint can always fill it
                state = self.state[weight]
                state["exp_avg"] = torch.zeros_like(weight)
                if weight not in self._orthogonal:
                    state["exp_avg_sq"], state["step"] = (
                        torch.zeros_like(weight),
                        weight.new_zeros(()),
                    )

    def tensors(self) -> dict[str, Tensor]:
        """The live state."""
        states = enumerate(self.state.values())
        return {f"{i}.{key}": tensor for i, state in states for key, tensor in state.items()}

    def scale_rates(self, factor: float) -> None:
        """Set each group's learning rate to a share of its first one."""
        for group in self.param_groups:
            group["lr"] = group["initial_lr"] * factor

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight in self._orthogonal:
                    self._muon(weight, group["lr"])
        super().step()

    def _muon(self, weight: Tensor, rate: float) -> None:
        gradient, weight.grad = weight.grad, None  # so that Adam passes it by
        assert gradient is not None
        momentum = self.state[weight]["exp_avg"].lerp_(gradient, 1 - _MOMENTUM)
        ahead = gradient.lerp_(momentum, _MOMENTUM).flatten(1).to(self._dtype)
        size = _ADAM_SIZE * max(ahead.shape) ** 0.5
        weight.add_(orthogonalised(ahead).reshape(weight.shape), alpha=-rate * size)


def build(policy: Policy, settings: Settings, rate: float) -> Optimizer:
    """An optimiser with a group for what only the critic uses, and one for the rest."""
    critic: list[nn.Module] = [policy.value_net, policy.mlp_extractor.value_net]
    if not policy.share_features_extractor:
        critic.append(policy.vf_features_extractor)
    critics = [weight for module in critic for weight in module.parameters()]
    others = [weight for weight in policy.parameters() if weight not in set(critics)]
    groups = [
        {"params": others, "lr": rate},
        {"params": critics, "lr": settings.critic_learning_rate or rate},
    ]
    heads = {policy.action_net.weight, policy.value_net.weight}
    hidden = [weight for weight in policy.parameters() if weight.ndim > 1 and weight not in heads]
    dtype = torch.bfloat16 if policy.uses_bfloat16 else torch.float32
    return Optimizer(groups, hidden if settings.optimizer == "muon" else [], dtype)
