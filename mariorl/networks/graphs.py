"""CUDA graphs. Our networks are so small that launching their kernels costs more than running them.

A graph records a function's kernels once, and then launches them all together. It holds addresses,
so it follows weights that change in place, and no Python inside the function runs again.
"""

import gc
from collections.abc import Callable, Hashable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

_STREAMS = 8
_FEWEST_ROWS = 128


@cache
def _stream(number: int) -> torch.cuda.Stream:
    return torch.cuda.Stream()


def side_by_side(jobs: Sequence[Callable[[], None]]) -> None:
    """Do jobs that share no tensor. In a graph they overlap, since each fills little of a GPU."""
    if not (torch.cuda.is_initialized() and torch.cuda.current_stream() == _stream(0)):
        for job in jobs:
            job()
        return
    for first in (used := range(min(len(jobs), _STREAMS))):
        _stream(first + 1).wait_stream(_stream(0))
        with torch.cuda.stream(_stream(first + 1)):
            for job in jobs[first::_STREAMS]:
                job()
    for first in used:
        _stream(0).wait_stream(_stream(first + 1))


def padded(rows: Tensor) -> Tensor:
    """Rows with zeros after them up to a power of two, so that a few graphs serve all counts."""
    missing = max(1 << (len(rows) - 1).bit_length(), _FEWEST_ROWS) - len(rows)
    return torch.cat((rows, rows.new_zeros(missing, *rows.shape[1:]))) if missing else rows


class Graphs:
    """The graphs of one function. When it is off, it only calls the function."""

    def __init__(self, is_on: bool = False) -> None:
        self.is_on = is_on
        self._recorded: dict[
            Hashable, tuple[torch.cuda.CUDAGraph, list[Any], Sequence[Tensor]]
        ] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy belongs to other weights, and so starts empty."""
        return Graphs, (self.is_on,)

    def call(self, function: Callable[..., Sequence[Tensor]], *arguments: Any) -> Sequence[Tensor]:
        """Each set of shapes, and of arguments that are no tensors, has a graph of its own."""
        if not self.is_on:
            return function(*arguments)
        key = tuple(each.shape if isinstance(each, Tensor) else each for each in arguments)
        if key not in self._recorded:
            return self._record(key, function, arguments)
        graph, inputs, outputs = self._recorded[key]
        for kept, new in zip(inputs, arguments, strict=True):
            if isinstance(kept, Tensor):
                kept.copy_(new)
        graph.replay()
        return [each.clone() for each in outputs]

    def _record(
        self, key: Hashable, function: Callable[..., Sequence[Tensor]], arguments: Sequence[Any]
    ) -> Sequence[Tensor]:
        """Recording runs nothing. A plain call does the work, and loads the libraries for it."""
        inputs = [each.clone() if isinstance(each, Tensor) else each for each in arguments]
        graph, collects = torch.cuda.CUDAGraph(), gc.isenabled()
        torch.cuda.synchronize()
        with torch.cuda.stream(_stream(0)):
            results = function(*inputs)
            gc.disable()  # freeing an old graph would end the recording
            with torch.inference_mode(False):  # it makes tensors that all later graphs write to
                graph.capture_begin(capture_error_mode="thread_local")
            try:
                self._recorded[key] = graph, inputs, function(*inputs)
            finally:
                if collects:
                    gc.enable()
                graph.capture_end()
        torch.cuda.synchronize()
        return results
