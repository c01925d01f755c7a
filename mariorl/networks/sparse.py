"""The tile network with our sparse kernels in place of torch's, wherever it runs on the CPU."""

from typing import Any

import numba
import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from mariorl.game.tiles import ONE
from mariorl.nes.state import Array
from mariorl.networks import kernels
from mariorl.networks.extractors import TileNet


def _room(width: int, dtype: type = np.float32) -> Array:
    """A row of scratch space for each thread."""
    return np.empty((numba.get_num_threads(), width), dtype)


def store_by_input(network: nn.Module) -> None:
    """Lay each input's weights side by side, as our kernels need, and as torch is quicker with."""
    for layer in network.modules():
        if isinstance(layer, nn.Linear):
            layer.weight.data = layer.weight.data.T.contiguous().T


class _SparseLinear(torch.autograd.Function):
    """A linear layer whose integer inputs are mostly zero, and need no gradient."""

    @staticmethod
    def forward(context: Any, tiles: Tensor, weight: Tensor, bias: Tensor, scale: float) -> Tensor:
        inputs, out = tiles.contiguous().numpy(), torch.empty(len(tiles), len(bias))
        context.inputs, context.scale = inputs, scale
        found = _room(inputs.shape[1], np.uint32)
        arrays = weight.detach().numpy().T, bias.detach().numpy()
        kernels.linear(len(found), inputs, scale, *arrays, found, out.numpy())
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor, None]:
        columns = context.inputs.shape[1]
        out, scaled = torch.empty(columns, gradient.shape[1]), gradient.contiguous() * context.scale
        order = kernels.task_order(columns)
        kernels.weight_gradient(len(order), context.inputs, scaled.numpy(), order, out.numpy())
        return None, out.T, gradient.sum(0), None


class SparseTileNet(TileNet):
    """`TileNet`, with the same weights under the same names."""

    def __init__(self, space: spaces.Box, one: int) -> None:
        super().__init__(space, one)
        self._viewed = 0
        store_by_input(self)

    @staticmethod
    def takes(observations: Tensor) -> bool:
        """Whether the kernels can read these. SB3's own methods pass floats."""
        return observations.is_cpu and observations.dtype == torch.int16

    def forward(self, observations: Tensor) -> Tensor:
        if not self.takes(observations):
            return super().forward(observations)
        first, *others = self.layers
        features: Tensor = _SparseLinear.apply(observations, first.weight, first.bias, self.scale)
        for layer in others:
            features = layer(features)
        return features

    def infer(self, tiles: Array, policy: Any) -> tuple[Array, Array]:
        """Log-probabilities and values from one kernel, since torch's overhead would cost more."""
        address = policy.action_net.bias.data_ptr()
        if self._viewed != address:  # the weights have been copied or moved
            self._viewed = address
            self._alone = TilePolicies([array[None] for array in weight_arrays(policy)])
        return self._alone.infer(tiles, np.zeros(len(tiles), np.int64), policy.temperature)


def weight_arrays(policy: Any) -> list[Array]:
    """Views of a tile policy's weights, which follow them as they learn."""
    first, norm, _, second, _ = policy.features_extractor.layers
    return [
        array.T if layer in (first, second) else array
        for layer in (first, norm, second, policy.action_net, policy.value_net)
        for array in (layer.weight.detach().numpy(), layer.bias.detach().numpy())
    ]


class TilePolicies:
    """Tile policies, of which each row of a batch can ask its own."""

    def __init__(self, weights: list[Array]) -> None:
        """`weights` are as `weight_arrays` gives them, with a first axis for the policy."""
        (_, inputs, hidden), (_, self._actions, features) = weights[0].shape, weights[6].shape
        self._arrays = [*weights, _room(inputs, np.uint32), _room(hidden), _room(features)]

    def infer(self, tiles: Array, policies: Array, temperature: float = 1.0) -> tuple[Array, Array]:
        """The log-probability of each action, and the value."""
        log_probs = np.empty((len(tiles), self._actions), np.float32)
        values = np.empty((len(tiles), 1), np.float32)
        order = policies.argsort(kind="stable")  # so that a policy's weights stay in the cache
        arrays = *self._arrays, log_probs, values
        kernels.tile_policies(
            len(self._arrays[-1]), tiles, policies, order, 1 / ONE, temperature, *arrays
        )
        return log_probs, values[:, 0]
