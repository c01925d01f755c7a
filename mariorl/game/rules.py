"""The rules of an episode, as compiled functions of RAM. Both engines call these and no others."""

import numpy as np

from mariorl.game import ram as at
from mariorl.game.episode import Episode, Rules
from mariorl.game.outcomes import CLEAR, DEATH, LOOP, MAX_FRAMES, STALL, TIMEOUT, UNFINISHED, WARP
from mariorl.game.rewards import reward
from mariorl.nes.jit import inline, kernel
from mariorl.nes.state import Array

LONGEST_STRIDE = 16  # pixels in a frame; a longer move is a pipe or a maze
NEAR_X = 8  # how near a waypoint counts as on it
WAYPOINTS_AHEAD = 48
_LONGEST_IDLE = 270


@inline
def _random(episode: Episode) -> float:
    """The next number in [0, 1) of the episode's own stream (SplitMix64)."""
    bits = np.uint64(episode.random) + np.uint64(0x9E3779B97F4A7C15)
    episode.random = np.int64(bits)  # type: ignore[assignment]
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ bits >> np.uint64(31)) >> np.uint64(11)) / 2.0**53


@inline
def _note(ram: Array, episode: Episode) -> None:
    episode.x, episode.y = at.x_of(ram, at.MARIO), at.y_of(ram, at.MARIO)
    episode.area, episode.lane, episode.next_pipe = at.area(ram), at.lane(ram), at.next_pipe(ram)
    episode.footing = at.has_footing(ram)
    episode.clock, episode.score = at.clock(ram), at.score(ram)


@kernel
def draw_idle_frames(episode: Episode, rules: Rules) -> int:
    """How many frames a new episode waits before its first decision."""
    return int(_random(episode) * (rules.idle_frames + 1))


@inline
def vary_start(ram: Array, episode: Episode, rules: Rules, is_true_start: bool) -> int:
    """Draw what a whole game would have left behind: the random state, the timers and Mario's size.

    Only training does this. It writes to RAM, so such an episode has no tape that replays. Returns
    how many more idle frames a true start waits, while the first enemies walk up.
    """
    idle_frames = 0
    if rules.varied_starts and _random(episode) < rules.varied_starts:
        idle_frames = int(_random(episode) * _LONGEST_IDLE) if is_true_start else 0
        for offset in range(at.RANDOM_BYTES):
            ram[at.RANDOM + offset] = 1 + int(_random(episode) * 255)
        ram[at.FRAME_COUNTER] = int(_random(episode) * 256)
        ram[at.INTERVAL_TIMER] = int(_random(episode) * at.INTERVAL_FRAMES)
    if is_true_start and rules.big_starts and _random(episode) < rules.big_starts:
        ram[at.IS_SMALL], ram[at.SIZE] = 0, 1
    return idle_frames


@kernel
def begin(ram: Array, episode: Episode) -> None:
    """Count from where Mario stands."""
    episode.place = at.stage(ram)
    _note(ram, episode)


@kernel
def hold(episode: Episode, rules: Rules, wanted: int) -> int:
    """The buttons for the next frame: the wanted ones, unless the last frame's stick."""
    if _random(episode) >= rules.sticky:
        episode.buttons = wanted
    return episode.buttons


@inline
def _new_ground(episode: Episode, area: int, x: int) -> int:
    """Pixels run beyond the furthest point yet in this area, so a lap or a pipe earns nothing."""
    if area != episode.area or abs(x - episode.x) > LONGEST_STRIDE:
        episode.sent_back |= area == episode.area and x < episode.x
        return 0
    gained: int = x - max(episode.furthest[area], episode.x)
    if gained <= 0:
        return 0
    episode.furthest[area] = x
    return gained


@inline
def _along_route(ram: Array, episode: Episode, waypoints: Array) -> int:
    """Pixels of new ground along the route, so a wrong lane earns nothing."""
    lane, x, y = at.lane(ram), at.x_of(ram, at.MARIO), at.y_of(ram, at.MARIO)
    last = min(episode.waypoint + WAYPOINTS_AHEAD, episode.waypoints_end - 1)
    for index in range(last, episode.waypoint - 1, -1):
        point = waypoints[index]
        if point.lane == lane and abs(point.x - x) <= NEAR_X and abs(point.y - y) <= point.leeway:
            episode.waypoint = index
            distance: int = point.distance + point.heading * (x - point.x)
            return max(distance - episode.progress, 0)
    return 0


@inline
def _outcome(ram: Array, episode: Episode, rules: Rules) -> int:
    if at.stage(ram) != episode.place:
        return CLEAR if at.stage(ram) == episode.place + 1 else WARP
    if at.is_at_goal(ram):
        return CLEAR
    if at.is_dying(ram):
        return TIMEOUT if at.clock(ram) == 0 else DEATH
    if 0 < rules.patience <= episode.frames_waited:
        return LOOP if episode.sent_back else STALL
    return TIMEOUT if episode.frames >= MAX_FRAMES else UNFINISHED


@kernel
def after_frame(ram: Array, episode: Episode, rules: Rules, waypoints: Array) -> float:
    """Bring the episode up to date after a frame, and return the frame's reward."""
    gained = _new_ground(episode, at.area(ram), at.x_of(ram, at.MARIO))
    if episode.waypoints_end:
        gained = _along_route(ram, episode, waypoints)
    episode.frames += 1
    episode.frames_waited += 1
    if gained:
        episode.progress += gained
        episode.frames_waited = 0
        episode.sent_back = False
    episode.outcome = _outcome(ram, episode, rules)
    earned = reward(ram, episode, rules, gained, episode.outcome)
    _note(ram, episode)
    return earned


@kernel
def has_left_the_stage(ram: Array, episode: Episode) -> bool:
    """Whether the game has moved on from the episode's stage."""
    return at.stage(ram) != episode.place
