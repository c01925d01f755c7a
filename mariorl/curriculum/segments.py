"""Stages cut into segments by progress, and how often the agent fails in each."""

from collections.abc import Sequence

import numpy as np

from mariorl.nes.state import Array

SEGMENT_PIXELS = 96
_MEMORY = 0.97  # how much of a segment's record is kept at each attempt
_LOOKING_AHEAD = (1, 1, 0.7, 0.3)  # the weights of a segment and of those after it, in its danger


class Segments:
    """The segments of all of a run's stages, numbered through from the first stage to the last."""

    def __init__(self, lengths: Sequence[int]) -> None:
        """`lengths` has each stage's progress at its end."""
        self.counts = np.array(lengths) // SEGMENT_PIXELS + 1
        self.firsts = np.cumsum(self.counts) - self.counts
        self.stage_of = np.repeat(np.arange(len(lengths)), self.counts)
        self.record = np.repeat([[0.5], [1.0]], len(self.stage_of), axis=1)
        """Each segment's rate of failure, and how many attempts that rests on."""
        self.failure, self._attempts = self.record

    def at(self, stages: Array | int, progress: Array) -> Array:
        """The segments that hold some places."""
        within = np.minimum(progress // SEGMENT_PIXELS, self.counts[stages] - 1)
        segments: Array = self.firsts[stages] + within
        return segments

    def clear_rates(self) -> Array:
        """An estimate for each stage, from the chance of passing each of its segments."""
        return np.multiply.reduceat(1 - self.failure, self.firsts)

    def danger(self) -> Array:
        """For each segment, how likely a failure is in it or soon after it."""
        hazard, size = 0.015 - np.log(1.01 - self.failure), len(self.failure)
        danger = np.zeros(size)
        for ahead, weight in enumerate(_LOOKING_AHEAD[:size]):
            same_stage = self.stage_of[ahead:] == self.stage_of[: size - ahead]
            danger[: size - ahead] += weight * hazard[ahead:] * same_stage
        return danger

    def count(self, stages: Array, start: Array, end: Array, failed: Array, weights: Array) -> None:
        """Count attempts, each of which went from one progress to another."""
        size, last = len(self.failure), self.at(stages, end)
        # Only segments that it entered by itself count, since a snapshot may lie past the danger.
        first = self.at(stages, start) + (start > 0)
        is_final = last == self.firsts[stages] + self.counts[stages] - 1
        stop = np.maximum(last + (failed | is_final), first)
        edges = np.bincount(first, weights, size + 1) - np.bincount(stop, weights, size + 1)
        tried = np.maximum(edges.cumsum()[:size], 1e-9)
        failures = np.bincount(last, weights * (failed & (first <= last)), size)
        kept = _MEMORY**tried
        added = (1 - kept) / (1 - _MEMORY)
        self._attempts[:] = self._attempts * kept + added
        self.failure += (np.minimum(failures / tried, 1) - self.failure) * added / self._attempts
