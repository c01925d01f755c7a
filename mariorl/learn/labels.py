"""Asking tile teachers what they would do."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from mariorl.learn.transfers import send
from mariorl.nes.state import Array
from mariorl.networks import sparse
from mariorl.networks.graphs import Graphs
from mariorl.networks.policy import Policy

_PIECE = 512  # rows at a time on a CPU; more would need fresh pages of memory for each layer
_GPU_PIECE = 16_384
_FEWEST_ROWS, _MOST_ROWS = 8, 512  # of each teacher, when all are asked at once

type Teacher = Callable[[Tensor, Array], tuple[Array, Array]]
"""From tiles and their levels' indices to the log-probability of each action, and the value."""


def in_pieces(teacher: Policy, seen: Tensor) -> tuple[Array, Array]:
    """A policy's labels for a whole rollout, whose layers would not fit in memory at once."""
    seen = seen.to(teacher.device)
    pieces = seen.split(_PIECE if seen.is_cpu else _GPU_PIECE)
    log_probs, values = zip(*map(teacher.infer, pieces), strict=True)
    return np.concatenate(log_probs), np.concatenate(values)


def _in_turn(policies: list[Policy], seen: Tensor, levels: Array) -> tuple[Array, Array]:
    rows, seen = [np.flatnonzero(levels == level) for level in np.unique(levels)], seen.cpu()
    labels = [in_pieces(policies[levels[own[0]]], seen[own]) for own in rows]
    log_probs, values = map(np.concatenate, zip(*labels, strict=True))
    back = np.concatenate(rows).argsort()
    return log_probs[back], values[back]


class _Heads(nn.Module):
    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.extractor, self.actor = policy.features_extractor, policy.action_net
        self.critic = policy.value_net

    def forward(self, seen: Tensor) -> Tensor:
        features = self.extractor(seen)
        return torch.cat((self.actor(features).log_softmax(-1), self.critic(features)), dim=1)


class AllAtOnce:
    """A `Teacher` that runs all its policies as one batch, since a GPU is slow to start on each."""

    def __init__(self, policies: list[Policy], device: torch.device) -> None:
        heads, self._graphs = [*map(_Heads, policies)], Graphs(device.type == "cuda")
        weights, _ = torch.func.stack_module_state([*heads])
        self._weights = {name: each.detach().to(device) for name, each in weights.items()}
        self._run = torch.vmap(partial(torch.func.functional_call, heads[0]))
        self._count = len(policies)

    def _label(self, seen: Tensor) -> tuple[Tensor]:
        return (self._run(self._weights, seen.float()),)

    def __call__(self, seen: Tensor, levels: Array) -> tuple[Array, Array]:
        """Each policy's rows fill one line of a table, whose other places hold row 0."""
        order, places = levels.argsort(kind="stable"), np.empty(len(levels), np.int64)
        places[order] = np.arange(len(levels)) - levels[order].searchsorted(levels[order])
        width = min(max(1 << int(places.max()).bit_length(), _FEWEST_ROWS), _MOST_ROWS)
        parts, places = np.divmod(places, width)
        table = np.zeros((parts.max() + 1, self._count, width), np.int64)
        table[parts, levels, places] = np.arange(len(levels))
        labelled = [
            self._graphs.call(self._label, seen[rows])[0] for rows in send(table, seen.device)
        ]
        labels = torch.stack(labelled).cpu().numpy()[parts, levels, places]
        return labels[:, :-1], labels[:, -1]


def frozen_teachers(policies: Iterable[Policy], device: torch.device) -> Teacher:
    """A teacher that asks each level's own policy. They all have the student's actions."""
    first, *others = policies = list(policies)
    if all(other is first for other in others):
        first.to(device).graphs = Graphs(device.type == "cuda")
        return lambda seen, _: in_pieces(first, seen)
    if not isinstance(first.features_extractor, sparse.SparseTileNet):
        return AllAtOnce(policies, device) if device.type == "cuda" else partial(_in_turn, policies)
    weights = zip(*map(sparse.weight_arrays, policies), strict=True)
    together = sparse.TilePolicies([np.stack(each) for each in weights])
    return lambda seen, levels: together.infer(seen.cpu().numpy(), np.ascontiguousarray(levels))
