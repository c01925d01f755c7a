"""The records that the rules read and write."""

from typing import Annotated

import numpy as np

from mariorl.game.ram import AREAS
from mariorl.nes.state import Array

REWARDS = ("progress", "classic", "textbook")
PROGRESS_REWARD, CLASSIC_REWARD, TEXTBOOK_REWARD = range(len(REWARDS))


class Rules:
    """The settings that the compiled rules need."""

    frame_skip: int
    max_pool: bool
    foveated: bool
    idle_frames: int
    sticky: float
    patience: int  # frames without progress that end an episode; 0 for no limit
    reward: int
    pixel_reward: float
    clear_reward: float
    failure_penalty: float
    waiting_cost: float  # of a frame without progress
    stalling_cost: float  # of such a frame, once the wait has grown long
    jump_bonus: float
    still_penalty: float
    varied_starts: float  # the share of starts whose hidden state is drawn anew
    big_starts: float


class Episode:
    """One episode so far."""

    level: int  # its index among the engine's
    place: int  # the stage that RAM had at the start
    outcome: int
    random: int
    frames: int
    buttons: int
    x: int
    y: int
    area: int
    lane: int
    next_pipe: int
    footing: bool
    clock: int
    score: int
    progress: int  # pixels of new ground
    frames_waited: int  # since the last progress
    sent_back: bool  # since the last progress
    waypoint: int  # the last one reached, while a route guides the episode
    waypoints_end: int  # 0 when none does
    furthest: Annotated[Array, np.int16, AREAS]


class Waypoint:
    """A place on the route through a maze."""

    lane: int
    x: int
    y: int
    distance: int  # run along the route to get here
    heading: int  # 1 if the route runs to the right here, -1 if to the left, and 0 in a pipe
    leeway: int  # how far above or below it Mario may pass
