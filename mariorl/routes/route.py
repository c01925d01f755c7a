"""What a route tells the learner: snapshots along it, and waypoints through a maze."""

from typing import NamedTuple

import numpy as np

from mariorl.envs.episodes import NO_WAYPOINTS
from mariorl.game import frames, rules, tiles
from mariorl.game import ram as at
from mariorl.game.episode import Episode, Waypoint
from mariorl.game.level import Level
from mariorl.game.outcomes import UNFINISHED
from mariorl.nes.jit import records
from mariorl.nes.state import SCREEN_HEIGHT, Array
from mariorl.routes.tracer import Tracer
from mariorl.tapes import Tape

CELL = 16
SNAPSHOT_FRAMES = 4
_TELEPORT = 64  # pixels between snapshots that only a pipe or a maze can cover
_WAYPOINT_SPACING = 8
# Pixels of the route, before and after. In a wrong lane, Mario can be further on at the check.
_ROUND_A_PIPE, _ROUND_A_CHECK = (224, 0), (768, 96)
_LANE_LEEWAY = 24  # a maze's lanes lie 30 pixels or more apart


def cells(games: Array) -> Array:
    """A number for each game's place: its lane, where the next pipe leads, and a 16-pixel square.

    Coins count too, since a hidden block that has given one can then be stood on.
    """
    episodes = games["episode"]
    coins = games["console"]["ram"][..., at.COINS]
    place: Array = ((episodes["lane"] << 16 | episodes["next_pipe"]) << 8 | coins) << 16
    place |= (episodes["x"] // CELL & 0x3FF) << 6 | episodes["y"] // CELL & 0x3F
    return place


def trail_of(tape: Tape, waypoints: Array = NO_WAYPOINTS, span: range = range(0)) -> Array:
    """A `Game` every few frames of the tape, which a span of the waypoints may guide."""
    tracer = Tracer(tape.level, None, waypoints)
    return tracer.trail(tracer.start(span), tape.buttons, SNAPSHOT_FRAMES)


def has_wrong_lanes(trail: Array) -> bool:
    """Whether running right can mislead: the game checks Mario's lane, or he must find a pipe."""
    ram, areas = trail["console"]["ram"], trail["episode"]["area"]
    walks_into_a_pipe = (areas[1:] != areas[:-1]) & (ram[:-1, at.SWIMMING] == 0)
    return bool(ram[:, at.MAZE_CHECK_AHEAD].any() or walks_into_a_pipe.any())


def without_detours(trail: Array) -> list[int]:
    """The trail's indices, less those of every detour that comes back to where it began."""
    episodes, places = trail["episode"], cells(trail).tolist()
    last_visit = {place: i for i, place in enumerate(places) if episodes["footing"][i]}
    path, index = [], 0
    while index < len(trail):
        if episodes["footing"][index]:
            index = last_visit[places[index]]
        path.append(index)
        index += 1
    return path


def waypoints(trail: Array) -> Array:
    """The trail's path, without its detours, as `Waypoint`s."""
    games = trail[without_detours(trail)]
    path, moves = games["episode"], np.diff(games["episode"]["x"], prepend=games["episode"]["x"][0])
    is_teleport = (abs(moves) >= _TELEPORT) | (path["area"] != np.roll(path["area"], 1))
    is_teleport[0] = False
    points = records(Waypoint, len(path))
    for key in ("lane", "x", "y"):
        points[key] = path[key]
    points["distance"] = distances = np.where(is_teleport, _TELEPORT, abs(moves)).cumsum()
    points["heading"] = np.where(is_teleport, 0, np.where(moves < 0, -1, 1))
    # Height matters only on the way to a pipe, or to a place where a maze checks the lane.
    points["leeway"] = SCREEN_HEIGHT
    checks = games["console"]["ram"][:, at.MAZE_CHECK_AHEAD] != 0
    for ends, before, after in ((is_teleport, *_ROUND_A_PIPE), (checks, *_ROUND_A_CHECK)):
        for end in distances[ends]:
            points["leeway"][(distances > end - before) & (distances <= end + after)] = _LANE_LEEWAY
    kept, last = [], -_WAYPOINT_SPACING
    for index, distance in enumerate(distances.tolist()):
        if distance - last >= _WAYPOINT_SPACING:
            kept.append(index)
            last = distance
    spaced: Array = points[kept]
    return spaced


def guides(routes: list[Tape]) -> tuple[Array, list[range]]:
    """The waypoints of all the routes that need them, and each route's span of those.

    A teacher's play needs none: the teacher shows the way through a maze, and that way may vary.
    """
    parts, spans = [NO_WAYPOINTS], []
    for tape in routes:
        trail, first = trail_of(tape), sum(map(len, parts))
        is_needed = tape.source != "policy" and has_wrong_lanes(trail)
        parts.append(waypoints(trail) if is_needed else NO_WAYPOINTS)
        spans.append(range(first, first + len(parts[-1])) or range(0))
    return np.concatenate(parts), spans


class Path(NamedTuple):
    """A route without its detours."""

    snapshots: Array
    tiles: Array
    """What each snapshot looks like."""
    buttons: Array
    """What the route presses after each."""


def direct_path(trail: Array) -> Path:
    """The part of a trail that episodes can start from."""
    episodes, tracks = trail["episode"], records(tiles.Tracks)[0]
    episodes["frames_waited"] = 0
    seen = np.empty((len(trail), tiles.RICH_SIZE), np.int16)
    for ram, buttons, out in zip(trail["console"]["ram"], episodes["buttons"], seen, strict=True):
        tiles.observe(ram, buttons, tracks, out)
    path = np.array([i for i in without_detours(trail) if episodes["outcome"][i] == UNFINISHED])
    return Path(trail[path], seen[path], episodes["buttons"][path + 1])


def at_halfway(level: Level, snapshots: Array) -> Array:
    """A game that begins where a second life would, with the progress of the nearest snapshot."""
    console = frames.boot_halfway(level)
    here = records(Episode)
    rules.begin(console["ram"], here[0])
    episodes = snapshots["episode"]
    distances = np.where(episodes["area"] == here["area"], abs(episodes["x"] - here["x"]), np.inf)
    game: Array = snapshots[[distances.argmin()]]
    game["console"], game["episode"]["buttons"] = console, 0
    rules.begin(console["ram"], game["episode"][0])
    return game
