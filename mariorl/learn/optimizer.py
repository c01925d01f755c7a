"""The optimiser: Muon (Jordan and others, 2024) for the hidden layers, and Adam for the rest.

It is no subclass of torch's `Optimizer`, whose first use imports the whole of torch's compiler.
"""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from mariorl.config.settings import Settings
from mariorl.errors import RunError
from mariorl.networks.graphs import side_by_side
from mariorl.networks.policy import Policy

# The odd quintics that bring singular values from 0.006 to 1 closest to 1, one after another, found
# by the Remez algorithm as in "The Polar Express" (Amsel and others, 2025).
_NEWTON_SCHULZ = ((8.2568, -24.2653, 17.9589), (3.855, -2.8784, 0.5544), (3.0425, -2.2795, 0.4864))
_HEADROOM = 1.02  # they are steep above 1, which rounding must not reach
_MOMENTUM = 0.9
_ADAM_SIZE = 0.2  # a Muon update is scaled to this root mean square, about that of Adam's
_ADAM: Any = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-5, "weight_decay": 0.0}


def check_finite(*numbers: float) -> None:
    """End training before weights that have blown up can be saved."""
    if not all(map(math.isfinite, numbers)):
        raise RunError("the loss became NaN, which a lower learning_rate should prevent")


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with its singular values moved close to 1, by Newton-Schulz iteration.

    Each iteration multiplies by a polynomial of the small Gram matrix. So the iterations run on
    that alone, and the large matrix is multiplied once, by their product.
    """
    is_wide = len(matrix) <= matrix.shape[1]
    gram = matrix @ matrix.T if is_wide else matrix.T @ matrix
    norm_squared = _HEADROOM * gram.trace() + 1e-24
    gram /= norm_squared
    product = None
    for left, (a, b, c) in zip(reversed(range(len(_NEWTON_SCHULZ))), _NEWTON_SCHULZ, strict=True):
        factor = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        factor.diagonal().add_(a)
        product = factor * norm_squared.rsqrt() if product is None else factor @ product
        gram = factor @ gram @ factor if left else gram
    assert product is not None
    return product @ matrix if is_wide else matrix @ product


def _as_stored(weight: Tensor) -> Tensor:
    """A view of a layer's weights as a matrix whose rows are contiguous in memory."""
    return weight.flatten(1) if weight.is_contiguous() else weight.T


class Optimizer:
    """Adam, which hands the weights in `orthogonal` to Muon. Each group keeps its own rate."""

    def __init__(
        self, groups: list[dict[str, Any]], orthogonal: Iterable[Tensor], weight_decay: float
    ) -> None:
        self.param_groups, self._orthogonal, self._decay = groups, set(orthogonal), weight_decay
        self.weights: list[Tensor] = [weight for group in groups for weight in group["params"]]
        self._state = {weight: {"exp_avg": torch.zeros_like(weight)} for weight in self.weights}
        for weight, state in self._state.items():
            if weight not in self._orthogonal:
                state |= {"exp_avg_sq": torch.zeros_like(weight), "step": weight.new_zeros(())}
        for group in groups:
            group["initial_lr"] = group["lr"]
            if self.weights[0].is_cuda:  # a CUDA graph would keep a plain number for ever
                group["live_lr"] = self.weights[0].new_tensor(group["lr"])

    def tensors(self) -> dict[str, Tensor]:
        """The live state."""
        states = enumerate(self._state.values())
        return {f"{i}.{key}": tensor for i, state in states for key, tensor in state.items()}

    def scale_rates(self, factor: float) -> None:
        """Set each group's learning rate to a share of its first one."""
        for group in self.param_groups:
            group["lr"] = group["initial_lr"] * factor
            if "live_lr" in group:
                group["live_lr"].fill_(group["lr"])

    def step(self, max_grad_norm: float | None = None) -> None:
        """Take one step down the weights' gradients, which are first clipped to a norm."""
        with torch.no_grad():
            for weight in self.weights:  # a user's network may have a layer that it never calls
                weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
            if max_grad_norm:
                foreach = self.weights[0].is_cpu or None  # on a GPU torch chooses; MPS has none
                torch.nn.utils.clip_grad_norm_(self.weights, max_grad_norm, foreach=foreach)
            for group in self.param_groups:
                rate, own = group.get("live_lr", group["lr"]), group["params"]
                side_by_side([partial(self._muon, w, rate) for w in own if w in self._orthogonal])
                self._adam([w for w in own if w not in self._orthogonal], rate)
        for weight in self.weights:
            weight.grad = None

    def _muon(self, weight: Tensor, rate: float | Tensor) -> None:
        assert weight.grad is not None
        momentum = self._state[weight]["exp_avg"].lerp_(weight.grad, 1 - _MOMENTUM)
        nesterov = _as_stored(weight.grad.lerp_(momentum, _MOMENTUM))
        if self._decay:
            weight.mul_(1 - rate * self._decay)
        size = _ADAM_SIZE * max(nesterov.shape) ** 0.5
        if isinstance(rate, Tensor):
            _as_stored(weight).addcmul_(orthogonalised(nesterov), rate, value=-size)
        else:
            _as_stored(weight).add_(orthogonalised(nesterov), alpha=-rate * size)

    def _adam(self, weights: list[Tensor], rate: Any) -> None:
        means, squares, steps = (
            [self._state[weight][key] for weight in weights]
            for key in ("exp_avg", "exp_avg_sq", "step")
        )
        gradients: Any = [weight.grad for weight in weights]
        torch._foreach_add_(steps, 1)
        torch._fused_adam_(
            weights, gradients, means, squares, [], steps, lr=rate, amsgrad=False, maximize=False,
            **_ADAM,
        )  # fmt: skip


def build(policy: Policy, settings: Settings, rate: float) -> Optimizer:
    """An optimiser with a group for what only the critic uses, and one for the rest."""
    critic: list[nn.Module] = [policy.value_net, policy.mlp_extractor.value_net]
    if not policy.share_features_extractor:
        critic.append(policy.vf_features_extractor)
    critics = [weight for module in critic for weight in module.parameters()]
    others = [
        weight
        for weight in policy.parameters()
        if weight.requires_grad and weight not in set(critics)
    ]
    groups = [
        {"params": others, "lr": rate},
        {"params": critics, "lr": settings.critic_learning_rate or rate},
    ]
    heads = {policy.action_net.weight, policy.value_net.weight}
    hidden = [weight for weight in policy.parameters() if weight.ndim > 1 and weight not in heads]
    return Optimizer(groups, hidden if settings.optimizer == "muon" else [], settings.weight_decay)
