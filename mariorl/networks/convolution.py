"""The first convolution of `TileConvNet` on the CPU, skipping zeros. It equals torch's.

Only one cell in twenty is not zero. Each of those adds its share to the 3x3 outputs around it,
which lie in a map with a border of two, so that no edge needs a test.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mariorl.game.tiles import GRID_SIZE, KINDS, RICH_SIZE, ROWS
from mariorl.nes.jit import fast_math_subroutine, inline
from mariorl.nes.state import Array
from mariorl.nes.threads import parallel_kernel
from mariorl.networks.extractors import TileConvNet
from mariorl.networks.sparse import SparseTileNet, store_by_input

_TASKS = 16  # however many threads there are, so that no sum depends on those
_PADDED, _BLOCKS = ROWS + 2, ROWS // 2 - 1
_COLUMNS = np.r_[:GRID_SIZE, KINDS:RICH_SIZE]
# For each input: the first of its channel's three rows of weights, and its place in the map.
_CHANNELS, _CELLS = np.zeros((2, RICH_SIZE), np.uint64)
_CHANNELS[_COLUMNS] = np.arange(len(_COLUMNS)) // ROWS**2 * 3
_CELLS[_COLUMNS] = np.resize(
    np.arange(_PADDED**2).reshape(-1, _PADDED)[:ROWS, :ROWS], len(_COLUMNS)
)


@fast_math_subroutine
def _find(tiles: Array, found: Array) -> int:
    """List the grids' cells that are not zero; returns how many there are."""
    count = 0
    for start, stop in ((0, GRID_SIZE), (KINDS, RICH_SIZE)):
        for first in range(start, stop, 2 * ROWS):
            any_bits = np.int16(0)
            for index in range(np.uint64(first), np.uint64(first + 2 * ROWS)):
                any_bits |= tiles[index]
            for index in range(np.uint64(first), np.uint64(first + 2 * ROWS * (any_bits != 0))):
                found[np.uint64(count)] = index
                count += tiles[index] != 0
    return count


@inline
def _place(pair: int, filters: int) -> np.uint64:
    """Where two neighbouring outputs lie in the map. Two such pairs are a patch."""
    row, column = pair // (2 * _BLOCKS) * 2 + pair % 2, pair // 2 % _BLOCKS * 2
    return np.uint64(((row + 2) * _PADDED + column + 2) * filters)


@fast_math_subroutine
def _forward(
    tiles: Array, weights: Array, bias: Array, found: Array, room: Array, out: Array
) -> None:
    filters = len(bias) // 2
    for index in range(len(room)):
        room[index] = 0
    for index in found[: _find(tiles, found)]:
        value = np.float32(tiles[index])
        for line in range(np.uint64(3)):
            row, place = _CHANNELS[index] + line, _CELLS[index] + line * np.uint64(_PADDED)
            start = place * np.uint64(filters)
            for unit in range(np.uint64(weights.shape[1])):
                room[start + unit] += value * weights[row, unit]
    for pair in range(len(out)):
        start = _place(pair, filters)
        for unit in range(np.uint64(len(bias))):
            out[pair, unit] = max(room[start + unit] + bias[unit], np.float32(0))


@fast_math_subroutine
def _backward(
    tiles: Array, outputs: Array, gradient: Array, found: Array, room: Array, weights: Array,
    bias: Array,
) -> None:  # fmt: skip
    filters = len(bias) // 2
    for pair in range(len(outputs)):
        start = _place(pair, filters)
        for unit in range(np.uint64(len(bias))):
            room[start + unit] = passed = gradient[pair, unit] * np.float32(outputs[pair, unit] > 0)
            bias[unit] += passed
    for index in found[: _find(tiles, found)]:
        value = np.float32(tiles[index])
        for line in range(np.uint64(3)):
            row, place = _CHANNELS[index] + line, _CELLS[index] + line * np.uint64(_PADDED)
            start = place * np.uint64(filters)
            for unit in range(np.uint64(weights.shape[1])):
                weights[row, unit] += value * room[start + unit]


@inline
def _share(task: int, rows: int) -> tuple[int, int]:
    return task * rows // _TASKS, (task + 1) * rows // _TASKS


@parallel_kernel
def convolve(
    task: int, tiles: Array, weights: Array, bias: Array, found: Array, room: Array, out: Array
) -> None:
    """The convolution and its ReLU. `found` and `room` have a row for each task."""
    for row in range(*_share(task, len(out))):
        _forward(tiles[row], weights, bias, found[task], room[task], out[row])


@parallel_kernel
def gradients(
    task: int,
    tiles: Array,
    out: Array,
    gradient: Array,
    found: Array,
    room: Array,
    weights: Array,
    bias: Array,
) -> None:
    """Add each task's share of the gradients to its own `weights` and `bias`."""
    for row in range(*_share(task, len(out))):
        _backward(
            tiles[row], out[row], gradient[row], found[task], room[task], weights[task],
            bias[task],
        )  # fmt: skip


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tiles: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        out = torch.empty(len(tiles), 2 * _BLOCKS**2, len(bias))
        context.rooms = (
            np.empty((_TASKS, RICH_SIZE), np.uint32),
            np.empty((_TASKS, _PADDED**2 * len(bias) // 2), np.float32),
        )
        context.save_for_backward(tiles, weights, bias, out)
        arrays = (each.detach().numpy() for each in (tiles, weights, bias))
        convolve(_TASKS, *arrays, *context.rooms, out.numpy())  # type: ignore[call-arg]
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor]:
        tiles, *like, out = context.saved_tensors
        weights, bias = (torch.zeros(_TASKS, *each.shape) for each in like)
        context.rooms[1][:] = 0
        arrays = [each.detach().contiguous().numpy() for each in (tiles, out, gradient)]
        gradients(_TASKS, *arrays, *context.rooms, weights.numpy(), bias.numpy())  # type: ignore[call-arg]
        return None, weights.sum(0), bias.sum(0)


class SparseConvNet(TileConvNet):
    """`TileConvNet`, with the same weights under the same names."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        store_by_input(self)

    def patches(self, observations: Tensor) -> Tensor:
        if not SparseTileNet.takes(observations):
            return super().patches(observations)
        flipped = self.first.weight.flip(2, 3).permute(1, 2, 3, 0) * self.scale
        weights, bias = flipped.flatten(2).flatten(0, 1).contiguous(), self.first.bias
        assert bias is not None
        out: Tensor = _Convolution.apply(observations.contiguous(), weights, bias.repeat(2))
        return out.view(-1, self.second.in_features)
