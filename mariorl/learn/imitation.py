"""A nudge towards the route's buttons, at the places where the agent nearly always fails.

Some moves, such as pressing down on one pipe, are too rare to be found by chance once the policy
has settled. The nudge fades as soon as the agent starts to get past.
"""

import numpy as np
import torch
from torch import Tensor

from mariorl.game import tiles
from mariorl.learn.ppo import FastPPO
from mariorl.learn.segments import Segments
from mariorl.nes.jit import records

_WEIGHT = 0.1  # of one segment that is never passed, beside PPO's loss
_STUCK = 0.5  # the rate of failure at which the nudge begins
_BATCH = 64


class Imitation:
    """A loss to add to that of a PPO that plays from tiles."""

    def __init__(self, ppo: FastPPO, courses: list[Segments]) -> None:
        self._ppo, self._courses = ppo, courses
        seen, pressed, segments, first = [], [], [], 0
        for course in courses:
            tracks, episodes = records(tiles.Tracks)[0], course.trail["episode"]
            views = np.empty((len(episodes), tiles.SIZE), np.int16)
            for game, view in zip(course.trail, views, strict=True):
                tiles.observe(game["console"]["ram"], game["episode"]["buttons"], tracks, view)
            for index in course.path[:-1]:
                seen.append(views[index])
                pressed.append(ppo.settings.buttons.index(episodes["buttons"][index + 1]))
                segments.append(first + course.segment(episodes["progress"][index]))
            first += len(course.failure)
        self._seen = torch.as_tensor(np.array(seen), device=ppo.device)
        self._pressed = torch.as_tensor(pressed, device=ppo.device)
        self._segments = np.array(segments)
        self._shares = 1 / np.bincount(segments)[segments]

    def __call__(self) -> Tensor | float:
        failure = np.concatenate([course.failure for course in self._courses])
        need = np.maximum(failure - _STUCK, 0)[self._segments] / (1 - _STUCK) * self._shares
        if not need.any():
            return 0.0
        rows = torch.as_tensor(self._ppo.random.choice(len(need), _BATCH, p=need / need.sum()))
        log_probs, _ = self._ppo.policy.heads(self._seen[rows])
        weight: float = _WEIGHT * need.sum()
        return weight * torch.nn.functional.nll_loss(log_probs, self._pressed[rows])
