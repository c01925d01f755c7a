"""Snapshots to start episodes from, kept in one array that the engine's kernel can read."""

import numpy as np

from mariorl.nes.state import Array


class SnapshotPools:
    """Pools of a fixed size within a shared array. A full pool drops its oldest snapshot."""

    def __init__(self, snapshots: Array, first: int, pools: int, size: int) -> None:
        """The pools take the entries of `snapshots` from `first` on."""
        self._snapshots, self._first, self._size = snapshots, first, size
        self._added = np.zeros(pools, int)

    @property
    def counts(self) -> Array:
        """How many snapshots each pool holds."""
        counts: Array = np.minimum(self._added, self._size)
        return counts

    def add(self, pools: Array, games: Array) -> None:
        """Put each game into its pool."""
        order = np.argsort(pools, kind="stable")
        ranks = np.empty_like(order)  # among the games that go into the same pool
        ranks[order] = np.arange(len(pools)) - np.searchsorted(pools[order], pools[order])
        places = self._first + pools * self._size + (self._added[pools] + ranks) % self._size
        as_bytes(self._snapshots)[places] = as_bytes(games)
        self._added += np.bincount(pools, minlength=len(self._added))

    def draw(self, pools: Array, uniform: Array) -> Array:
        """The index of one snapshot from each pool, chosen by a number from 0 to 1."""
        places: Array = (
            self._first + pools * self._size + (uniform * self.counts[pools]).astype(int)
        )
        return places


def as_bytes(games: Array) -> Array:
    """A view of records that NumPy copies whole, which is far faster than field by field."""
    return games.view(f"V{games.itemsize}")
