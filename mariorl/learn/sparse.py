"""The tile network with our sparse kernels in place of torch's, wherever it runs on the CPU."""

from typing import Any

import numba
import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from mariorl.learn import kernels
from mariorl.learn.networks import TileNet
from mariorl.nes.state import Array


def _room(width: int, dtype: type = np.float32) -> Array:
    """A row of scratch space for each thread."""
    return np.empty((numba.get_num_threads(), width), dtype)


class _SparseLinear(torch.autograd.Function):
    """A linear layer whose integer inputs are mostly zero, and need no gradient."""

    @staticmethod
    def forward(context: Any, tiles: Tensor, weight: Tensor, bias: Tensor, scale: float) -> Tensor:
        inputs, out = tiles.contiguous().numpy(), torch.empty(len(tiles), len(bias))
        context.inputs, context.scale = inputs, scale
        found = _room(inputs.shape[1], np.uint32)
        arrays = weight.detach().numpy().T, bias.detach().numpy()
        kernels.linear(inputs, scale, *arrays, found, out.numpy())
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor, None]:
        columns = context.inputs.shape[1]
        out, scaled = torch.empty(columns, gradient.shape[1]), gradient.contiguous() * context.scale
        order = kernels.task_order(columns)
        kernels.weight_gradient(context.inputs, scaled.numpy(), order, out.numpy())
        return None, out.T, gradient.sum(0), None


class SparseTileNet(TileNet):
    """`TileNet`, with the same weights under the same names."""

    def __init__(self, space: spaces.Box, one: int) -> None:
        super().__init__(space, one)
        self._viewed = 0
        self._views: list[Any] = []
        for layer in self.layers:
            if isinstance(layer, nn.Linear):  # so that each input's weights lie side by side
                layer.weight.data = layer.weight.data.T.contiguous().T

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

    def infer(self, tiles: Array, actor: nn.Linear, critic: nn.Linear) -> tuple[Array, Array]:
        """Log-probabilities and values from one kernel, since torch's overhead would cost more."""
        if self._viewed != actor.bias.data_ptr():  # the weights have been copied or moved
            self._viewed, self._views = actor.bias.data_ptr(), self._kernel_arrays(actor, critic)
        log_probs = np.empty((len(tiles), actor.out_features), np.float32)
        values = np.empty((len(tiles), 1), np.float32)
        kernels.tile_policy(tiles, self.scale, *[*self._views, log_probs, values])
        return log_probs, values[:, 0]

    def _kernel_arrays(self, actor: nn.Linear, critic: nn.Linear) -> list[Array]:
        """Views of the weights, which follow them as they learn, and then scratch space."""
        first, norm, _, second, _ = self.layers
        layers: Any = first, norm, second, actor, critic
        weights = [
            array.T if layer in (first, second) else array
            for layer in layers
            for array in (layer.weight.detach().numpy(), layer.bias.detach().numpy())
        ]
        inputs, hidden = weights[0].shape
        return [*weights, _room(inputs, np.uint32), _room(hidden), _room(self.features_dim)]
