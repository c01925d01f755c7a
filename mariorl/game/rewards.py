"""What one frame pays. Each reward sees the episode as it was before the frame."""

from mariorl.game import ram as at
from mariorl.game.actions import RIGHT, A, B
from mariorl.game.episode import CLASSIC_REWARD, TEXTBOOK_REWARD, Episode, Rules
from mariorl.game.outcomes import CLEAR, UNFINISHED
from mariorl.nes.jit import inline
from mariorl.nes.state import Array

GRACE_FRAMES = 100
"""A wait up to this long is care, as for a plant to sink, and a longer one is stalling."""


def stalling_cost(waiting: float, failure: float, discount: float, patience: int | None) -> float:
    """The cost of a frame of stalling at which standing still to the end is as bad as failing now.

    Any less, and a discounting agent would stand still to put a failure off; any more, and it
    would die to stop paying. `waiting` and `discount` are those of one frame.
    """
    after_grace, at_the_end = discount**GRACE_FRAMES, discount**patience if patience else 0.0
    if after_grace <= at_the_end:
        return waiting
    unpaid = failure * (1 - discount) * (1 - at_the_end) - waiting * (1 - after_grace)
    return max(unpaid / (after_grace - at_the_end), 0.0)


@inline
def _ending(outcome: int, clear: float, failure: float) -> float:
    return 0.0 if outcome == UNFINISHED else clear if outcome == CLEAR else failure


@inline
def _game_reward(ram: Array, moved: int, ticks: int) -> int:
    """What gym-super-mario-bros 7.x paid, on which both tutorials build."""
    total = (moved if abs(moved) <= 5 else 0) - ticks - (25 if at.is_dying(ram) else 0)
    return min(max(total, -15), 15)


@inline
def reward(ram: Array, before: Episode, rules: Rules, gained: int, outcome: int) -> float:
    """The reward for a frame that gained some pixels of progress and had an outcome."""
    moved = at.x_of(ram, at.MARIO) - before.x
    ticks = max(before.clock - at.clock(ram), 0)
    if rules.reward == CLASSIC_REWARD:
        shaped = _game_reward(ram, moved, ticks) + moved / 40 - 0.05 * ticks
        return shaped + _ending(outcome, 1000.0, -15.0)
    if rules.reward == TEXTBOOK_REWARD:
        shaped = _game_reward(ram, moved, ticks) + (at.score(ram) - before.score) / 40
        shaped += rules.jump_bonus if before.buttons & ~B == RIGHT | A else 0.0
        shaped -= rules.still_penalty if moved == 0 else 0.0
        return (shaped + _ending(outcome, 50.0, -50.0)) / 10
    if outcome != UNFINISHED:
        ending = _ending(outcome, rules.clear_reward, -rules.failure_penalty)
        return gained * rules.pixel_reward + ending
    if gained:
        return gained * rules.pixel_reward
    return -(rules.stalling_cost if before.frames_waited > GRACE_FRAMES else rules.waiting_cost)
