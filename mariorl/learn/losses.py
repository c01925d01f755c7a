"""The losses, each a pure function of a policy and one minibatch of tensors."""

from contextlib import ExitStack
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import mse_loss, nll_loss

from mariorl.game import tiles
from mariorl.networks.extractors import PlanesNet
from mariorl.networks.policy import Policy

PPO_STATISTICS = (
    "loss", "policy_gradient_loss", "value_loss", "entropy_loss", "approx_kl", "clip_fraction",
)  # fmt: skip
_VALUE_WEIGHT = 0.002  # a student's value is only shown; it must not crowd out the actions


class Minibatch(NamedTuple):
    """Some steps of a rollout."""

    observations: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    weights: Tensor
    """How much each step counts. Steps that are seldom drawn stand for more."""


class Demonstrations(NamedTuple):
    """Actions to imitate, with the weight of that loss."""

    observations: Tensor
    actions: Tensor
    weight: Tensor


class Coefficients(NamedTuple):
    """The numbers in PPO's loss. A CUDA graph needs those that anneal as tensors."""

    clip_range: Any
    ent_coef: Any
    vf_coef: float
    normalize_advantage: bool


def ppo_loss(
    policy: Policy, batch: Minibatch, weights: Coefficients, shown: Demonstrations | None = None
) -> tuple[Tensor, Tensor]:
    """The clipped objective (Schulman and others, 2017), and the values of `PPO_STATISTICS`."""
    size = len(batch.actions)
    # Demonstrations share the minibatch's pass through the network.
    seen = torch.cat((batch.observations, shown.observations)) if shown else batch.observations
    log_probs, values = policy.heads(seen)
    imitation = shown.weight * nll_loss(log_probs[size:], shown.actions) if shown else 0.0
    log_probs, values = log_probs[:size], values[:size]
    advantages, clip = batch.advantages, weights.clip_range

    def mean(terms: Tensor) -> Tensor:
        return (terms * batch.weights).mean()

    if weights.normalize_advantage:
        spread = (advantages * batch.weights.sqrt()).std()
        advantages = (advantages - mean(advantages) / batch.weights.mean()) / (spread + 1e-8)
    log_ratio = log_probs.gather(1, batch.actions[:, None])[:, 0] - batch.log_probs
    ratio = log_ratio.exp()
    policy_loss = -mean(torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)))
    value_loss = mean((values[:, 0] - batch.returns) ** 2)
    entropy_loss = mean((log_probs.exp() * log_probs).sum(1))
    loss = policy_loss + weights.ent_coef * entropy_loss + weights.vf_coef * value_loss
    with torch.no_grad():
        change = log_ratio.expm1()
        kl, clip_fraction = mean(change - log_ratio), mean(change.abs() > clip)
        statistics = torch.stack((loss, policy_loss, value_loss, entropy_loss, kl, clip_fraction))
    return loss + imitation, statistics


def distillation_loss(
    student: Policy, observations: Tensor, teacher_log_probs: Tensor, teacher_values: Tensor,
    teacher_tiles: Tensor | None = None,
) -> tuple[Tensor, Tensor]:  # fmt: skip
    """The loss of policy distillation (Rusu and others, 2016), and its KL divergence alone.

    A student that estimates its teacher's tiles also learns from those, which tell it far more.
    """
    errors, extractor = [], student.features_extractor
    with ExitStack() as hooks:
        if teacher_tiles is not None and isinstance(extractor, PlanesNet):
            hooks.enter_context(
                extractor.reader.register_forward_hook(
                    lambda *call: errors.append(_tile_error(call[-1], teacher_tiles))
                )
            )
        log_probs, values = student.heads(observations)
    kl = (teacher_log_probs.exp() * (teacher_log_probs - log_probs)).sum(1).mean()
    return kl + _VALUE_WEIGHT * mse_loss(values[:, 0], teacher_values) + sum(errors), kl.detach()


def _tile_error(estimate: Tensor, truth: Tensor) -> Tensor:
    """Plain tiles are the first part of rich ones."""
    count = truth.shape[1]
    squares = (estimate[:, :count] - truth / tiles.ONE).square().mean(0)
    weights = squares.new_full((tiles.RICH_SIZE,), 0.2)
    weights[: tiles.ROWS * tiles.COLUMNS].fill_(0.05)  # blocks would crowd out what moves
    weights[tiles.FOOTING_BELOW : tiles.DANGER_BEHIND].fill_(0.05)
    return squares @ weights[:count]
