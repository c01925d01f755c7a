"""SB3's actor-critic policy with a shorter forward pass, and the network that settings ask for."""

import copy
from typing import Any, cast

import torch
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.preprocessing import preprocess_obs
from torch import Tensor, nn

from mariorl import machine
from mariorl.config.settings import Settings
from mariorl.envs import observations
from mariorl.envs.choices import action_space
from mariorl.game import tiles
from mariorl.nes.state import Array
from mariorl.networks import extractors
from mariorl.networks.convolution import SparseConvNet
from mariorl.networks.custom import BUILT_IN, Custom
from mariorl.networks.graphs import Graphs, padded
from mariorl.networks.sparse import SparseTileNet

type Tensors = dict[str, Tensor]

_PIXEL_NETWORKS = {
    "nature": extractors.NatureNet,
    "classic": extractors.ClassicNet,
    "textbook": extractors.TextbookNet,
}
_SPARSE: dict[Any, Any] = {extractors.TileNet: SparseTileNet, extractors.TileConvNet: SparseConvNet}


class Policy(ActorCriticPolicy):
    """A policy over a set of actions. It has the same weights as an `ActorCriticPolicy`."""

    uses_bfloat16 = False
    """Whether training may run the extractor in bfloat16. Evaluation never does."""

    temperature = 1.0
    """What the logits are divided by. Below 1, the policy is more decisive."""

    graphs = Graphs()
    """Those of `infer`."""

    def heads(self, obs: Tensor, exact: bool = False) -> tuple[Tensor, Tensor]:
        """The log-probability of each action, and the value."""
        if self.normalize_images:  # a user's network gets what SB3 would give it
            obs = cast(Tensor, preprocess_obs(obs, self.observation_space))
        with torch.autocast(obs.device.type, torch.bfloat16, self.uses_bfloat16 and not exact):
            actor = self.pi_features_extractor(obs).float()
            shared = self.share_features_extractor
            critic = actor if shared else self.vf_features_extractor(obs).float()
        logits = self.action_net(self.mlp_extractor.forward_actor(actor))
        logits = logits if self.temperature == 1 else logits / self.temperature
        return logits.log_softmax(-1), self.value_net(self.mlp_extractor.forward_critic(critic))

    def _get_action_dist_from_latent(self, latent_pi: Tensor) -> Distribution:
        return self.action_dist.proba_distribution(self.action_net(latent_pi) / self.temperature)

    def set_training_mode(self, mode: bool) -> None:
        """SB3 calls this often, and it walks every layer."""
        if mode != self.training:
            self.train(mode)

    def infer(self, obs: Tensor, exact: bool = False) -> tuple[Array, Array]:
        """`heads` with no gradient, as arrays. It draws no random numbers."""
        extractor = self.features_extractor
        if isinstance(extractor, SparseTileNet) and extractor.takes(obs):
            return extractor.infer(obs.contiguous().numpy(), self)
        self.set_training_mode(False)
        with torch.inference_mode():
            seen = padded(obs) if self.graphs.is_on else obs
            log_probs, values = self.graphs.call(self.heads, seen, exact)
        return log_probs[: len(obs)].cpu().numpy(), values[: len(obs), 0].cpu().numpy()


def weights(network: nn.Module) -> Tensors:
    """A network's live weights, with a shared layer listed once, and any running statistics."""
    named = (*network.named_parameters(), *network.named_buffers())
    return {name: weight.detach() for name, weight in named}


def twins(student: Policy, teacher: Policy) -> list[tuple[Tensor, Tensor]]:
    """A student's live weights, each beside its like in a teacher whose network it contains."""
    own = {name.replace(".tiles.", "."): each for name, each in weights(student).items()}
    is_conv = isinstance(teacher.features_extractor, extractors.TileConvNet)
    if not (is_conv and isinstance(student.features_extractor, extractors.PlanesNet)):
        return []
    return [(own[name], each) for name, each in weights(teacher).items()]


def clone(policy: Policy) -> Policy:
    """A copy with weights of its own, and no optimiser."""
    return copy.deepcopy(policy, {id(policy.optimizer): None})


def arguments(settings: Settings, custom: Custom = BUILT_IN) -> dict[str, Any]:
    """SB3's `policy_kwargs`, naming only what an export can carry."""
    extractor: type = _PIXEL_NETWORKS.get(settings.network, extractors.PixelNet)
    options: dict[str, Any] = {}
    grids = {"side": tiles.ROWS, "rest": (tiles.GRID_SIZE, tiles.KINDS)}
    if settings.network == "custom":
        custom.check_network(settings.network)
        extractor = cast(type, custom.network)
    elif settings.network == "conv":
        extractor, options = extractors.TileConvNet, {"one": tiles.ONE, **grids}
    elif settings.obs == "tiles":
        extractor, options = extractors.TileNet, {"one": tiles.ONE}
    elif settings.screen == "foveated" and settings.network == "default":
        extractor, options = extractors.FoveatedNet, {"width": settings.width}
    elif settings.screen == "planes" and settings.network == "default":
        extractor, options = extractors.PlanesNet, {"size": tiles.RICH_SIZE, **grids}
    return {
        "features_extractor_class": extractor,
        "features_extractor_kwargs": options,
        "net_arch": [64, 64] if settings.network == "classic" else [],
        "share_features_extractor": settings.network != "textbook",
        "normalize_images": settings.network == "custom",  # our own networks scale their input
    }


def training_arguments(settings: Settings, custom: Custom) -> dict[str, Any]:
    """`arguments`, with our own kernels and without SB3's optimiser, which is slow to import."""
    chosen = arguments(settings, custom) | {"optimizer_class": lambda *_, **__: None}
    plain = chosen["features_extractor_class"]
    chosen["features_extractor_class"] = _SPARSE.get(plain, plain)
    return chosen


def build(settings: Settings, custom: Custom = BUILT_IN) -> Policy:
    """An untrained policy."""
    machine.keep_freed_memory()
    actions = action_space(settings)
    return Policy(
        observations.space(settings), actions, lambda _: 0.0, **training_arguments(settings, custom)
    )
