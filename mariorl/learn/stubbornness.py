"""Finding the places where the saved agent would stand stuck, so that training can mend them.

A policy that draws afresh at every step soon gets off a wall by chance, and never learns that its
likeliest action there leads nowhere. The saved agent is more decisive, and holds that action.
"""

import numpy as np

from mariorl.config.settings import Settings
from mariorl.game.actions import RIGHT, B
from mariorl.nes.state import Array

_WAITING = 8  # frames without progress, from which a stubborn game keeps its noise
_STILL = 4  # such frames, from which Mario may be pushing at a wall
_OFF_THE_LOGIT = 4  # of a label, for the buttons that went on pushing


def without_pushing(log_probs: Array, actions: Array, pushed: Array, settings: Settings) -> Array:
    """A teacher's labels, in which the buttons of each step that `pushed` are made unlikely.

    A teacher hedges at a wall, and a small error of its student's would then hold Mario there.
    """
    buttons, rows = np.array(settings.buttons), np.flatnonzero(pushed)
    is_same = (buttons ^ buttons[actions[rows], None]) & ~B == 0
    logits, labels = log_probs[rows] - _OFF_THE_LOGIT * is_same, log_probs.copy()
    labels[rows] = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    return labels


class Stubbornness:
    """Watches the fast engine's live episodes."""

    def __init__(self, settings: Settings, slots: Array) -> None:
        games, share = len(slots), settings.stubborn_games
        self._episodes, self._penalty = slots["game"]["episode"], settings.pushing_penalty
        self._is_stubborn = np.arange(games) * share % 1 < share
        self._noise = np.zeros((games, len(settings.buttons)))

    def noise(self, fresh: Array) -> Array:
        """The Gumbel noise of the next step. While it is kept, one picture gives one action."""
        keeps = self._is_stubborn & (self._episodes["frames_waited"] >= _WAITING)
        self._noise = np.where(keeps[:, None], self._noise, fresh)
        self._before = [self._episodes[key].copy() for key in ("x", "y", "buttons")]
        return self._noise

    def penalties(self) -> Array:
        """For the step since `noise`: whether it went on pushing at a wall in the same way."""
        now, (x, y, buttons) = self._episodes, self._before
        is_still = (now["frames_waited"] >= _STILL) & (abs(now["x"] - x) <= 1) & (now["y"] == y)
        is_same = (now["buttons"] ^ buttons) & ~B == 0
        penalties: Array = self._penalty * (is_still & is_same & (buttons & RIGHT > 0))
        return penalties
