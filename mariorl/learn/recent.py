"""The last training episodes that began at a true start, which SB3 keeps in two buffers.

A checkpoint keeps them too. After a resume the first episodes to end are the failures, and by
themselves they would show a good agent as one that never clears.
"""

from collections import deque
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

EPISODES = 60


class Ended(NamedTuple):
    """How one episode went."""

    stage: str
    cleared: bool
    progress: int
    steps: int
    reward: float
    covered: float = 0.0


def of(model: "BaseAlgorithm") -> list[Ended]:
    """The episodes in a model's buffers, oldest first."""
    pairs = zip(model.ep_info_buffer or (), model.ep_success_buffer or (), strict=True)
    return [
        Ended(
            info["stage"],
            bool(cleared),
            int(info["progress"]),
            int(info["l"]),
            float(info["r"]),
            info["covered"],
        )
        for info, cleared in pairs
    ]


def add(model: "BaseAlgorithm", infos: Sequence[dict[str, Any]]) -> None:
    """Put the last `info` of some episodes into a model's buffers."""
    model._update_info_buffer(list(infos[-EPISODES:]), np.ones(EPISODES, bool))


def restore(model: "BaseAlgorithm", episodes: Sequence[Ended]) -> None:
    """Fill a model's buffers."""
    infos = (
        {"stage": each.stage, "progress": each.progress, "l": each.steps, "r": each.reward}
        | {"covered": max(each.covered, each.cleared)}
        for each in episodes
    )
    model.ep_info_buffer = deque(infos, EPISODES)
    model.ep_success_buffer = deque((each.cleared for each in episodes), EPISODES)


def means(episodes: Sequence[Ended]) -> dict[str, float]:
    """The episodes as columns of the log, or nothing if none has ended."""
    if not episodes:
        return {}
    return {
        "clear_rate": fmean(each.cleared for each in episodes),
        "mean_reward": fmean(each.reward for each in episodes),
        "mean_progress": fmean(each.progress for each in episodes),
        "mean_covered": fmean(each.covered for each in episodes),
    }
