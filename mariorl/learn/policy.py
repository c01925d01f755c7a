"""SB3's actor-critic policy with a shorter forward pass, and the network that settings ask for."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor

from mariorl.config.settings import Settings
from mariorl.envs import observations
from mariorl.game import tiles
from mariorl.learn import networks
from mariorl.nes.state import Array

_PIXEL_NETWORKS = {
    "default": networks.PixelNet,
    "nature": networks.NatureNet,
    "classic": networks.ClassicNet,
    "textbook": networks.TextbookNet,
}


class Policy(ActorCriticPolicy):
    """A policy over a set of actions. It has the same weights as an `ActorCriticPolicy`."""

    uses_bfloat16 = False
    """Whether training may run the extractor in bfloat16. Evaluation never does."""

    def heads(self, obs: Tensor, exact: bool = False) -> tuple[Tensor, Tensor]:
        """The log-probability of each action, and the value."""
        with torch.autocast(obs.device.type, torch.bfloat16, self.uses_bfloat16 and not exact):
            actor = self.pi_features_extractor(obs).float()
            shared = self.share_features_extractor
            critic = actor if shared else self.vf_features_extractor(obs).float()
        logits = self.action_net(self.mlp_extractor.forward_actor(actor))
        return logits.log_softmax(-1), self.value_net(self.mlp_extractor.forward_critic(critic))

    def second_opinion(self, log_probs: Tensor) -> Tensor:
        """What a rollout samples its actions from. A student replaces this, to take its turn."""
        return log_probs

    def forward(self, obs: Tensor, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        log_probs, values = self.heads(obs)
        log_probs = self.second_opinion(log_probs)
        # Gumbel noise makes the largest a sample, with no wait for the device.
        scores = (
            log_probs
            if deterministic
            else log_probs - torch.empty_like(log_probs).exponential_().log()
        )
        actions = scores.argmax(-1, keepdim=True)
        return actions[:, 0], values, log_probs.gather(1, actions)[:, 0]

    def set_training_mode(self, mode: bool) -> None:
        """SB3 calls this often, and it walks every layer."""
        if mode != self.training:
            self.train(mode)

    def action_probs(self, obs: Array) -> tuple[Array, Array]:
        """Each action's probability and the value, in float32, drawing no random numbers."""
        with torch.no_grad():
            log_probs, values = self.heads(torch.as_tensor(obs, device=self.device), exact=True)
        return log_probs.exp().cpu().numpy().astype(np.float64), values[:, 0].cpu().numpy()


def arguments(settings: Settings, obs: str) -> dict[str, Any]:
    """SB3's `policy_kwargs` for one kind of observation."""
    is_tiles = obs == "tiles"
    network = "default" if is_tiles else settings.network
    return {
        "features_extractor_class": networks.TileNet if is_tiles else _PIXEL_NETWORKS[network],
        "features_extractor_kwargs": {"one": tiles.ONE} if is_tiles else {},
        "net_arch": [64, 64] if network == "classic" else [],
        "share_features_extractor": network != "textbook",
        "normalize_images": False,
    }


def build(settings: Settings, obs: str) -> Policy:
    """An untrained policy, with no optimiser, which alone takes a second to import."""
    return Policy(
        observations.space(obs),
        spaces.Discrete(len(settings.buttons)),
        lambda _: 0.0,
        optimizer_class=lambda *_, **__: None,  # type: ignore[arg-type]
        **arguments(settings, obs),
    )
