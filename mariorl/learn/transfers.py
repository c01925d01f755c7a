"""Bringing arrays to the device. A CUDA GPU reads pinned memory while the CPU goes on working."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mariorl.nes.state import Array


def send(array: Any, device: torch.device) -> Tensor:
    """An array or a number as a tensor on the device."""
    tensor = torch.as_tensor(array)
    if device.type != "cuda":
        return tensor.to(device)
    return tensor.pin_memory().to(device, non_blocking=True)


class Mirror:
    """An array by time and game. Each time's part goes to a GPU once, however often it is read."""

    def __init__(self, array: Array, device: torch.device) -> None:
        self._own, self._stale = torch.from_numpy(array), set(range(len(array)))
        self._own = self._own.pin_memory() if device.type == "cuda" else self._own
        is_here = device.type == "cpu"
        self._there = self._own if is_here else torch.empty_like(self._own, device=device)
        self.array = self._own.numpy()
        """What takes the place of the given array."""

    def at(self, time: int) -> Array:
        """A time's part, to be written before the next read."""
        self._stale.add(time)
        part: Array = self.array[time]
        return part

    def rows(self, rows: Array | slice) -> Tensor:
        """Some entries on the device. A row is an index into time and game at once."""
        while self._stale and not self._there.is_cpu:
            time = self._stale.pop()
            self._there[time].copy_(self._own[time], non_blocking=self._there.is_cuda)
        flat = self._there.flatten(0, 1)
        if isinstance(rows, slice):
            return flat[rows]
        if flat.is_cpu:  # NumPy is the quicker here
            return torch.from_numpy(np.take(flat.numpy(), rows, axis=0))
        return flat.index_select(0, send(rows, flat.device))
