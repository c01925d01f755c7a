"""The last training episodes that began at a true start, which SB3 keeps in two buffers.

A checkpoint keeps them too. After a resume the first episodes to end are the failures, and by
themselves they would show a good agent as one that never clears.
"""

from collections import deque
from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, NamedTuple

from pydantic import AfterValidator

from mariorl.envs import lengths
from mariorl.game import stages

if TYPE_CHECKING:
    from stable_baselines3 import PPO

EPISODES = 60


class Ended(NamedTuple):
    """How one episode went."""

    stage: Annotated[str, AfterValidator(stages.parse_one)]
    cleared: bool
    progress: int
    steps: int
    reward: float


def of(ppo: "PPO") -> list[Ended]:
    """The episodes in PPO's buffers, oldest first."""
    pairs = zip(ppo.ep_info_buffer or (), ppo.ep_success_buffer or (), strict=True)
    return [
        Ended(info["stage"], bool(cleared), int(info["progress"]), int(info["l"]), float(info["r"]))
        for info, cleared in pairs
    ]


def restore(ppo: "PPO", episodes: Sequence[Ended]) -> None:
    """Fill PPO's buffers."""
    infos = (
        {"stage": each.stage, "progress": each.progress, "l": each.steps, "r": each.reward}
        for each in episodes
    )
    ppo.ep_info_buffer = deque(infos, EPISODES)
    ppo.ep_success_buffer = deque((each.cleared for each in episodes), EPISODES)


def means(episodes: Sequence[Ended]) -> dict[str, float]:
    """The episodes as columns of the log, or nothing if none has ended."""
    if not episodes:
        return {}
    return {
        "clear_rate": fmean(each.cleared for each in episodes),
        "mean_reward": fmean(each.reward for each in episodes),
        "mean_progress": fmean(each.progress for each in episodes),
        "mean_covered": fmean(
            1.0 if each.cleared else lengths.covered(each.stage, each.progress) for each in episodes
        ),
    }
