"""The explorer, and the waypoints that are made of its routes."""

import numpy as np
import pytest

from mariorl.game import actions, stages
from mariorl.game import ram as at
from mariorl.routes import explorer, route
from mariorl.routes.tracer import Tracer
from mariorl.tapes import Tape
from tests.support import finished, level, tape


def explored(stage):
    return explorer.explore(stage, actions.SETS[stages.smallest_actions([stage])], seed=0)


def clears_the_unmodified_package(found):
    import gym_super_mario_bros

    env = gym_super_mario_bros.make(f"SuperMarioBros-{found.level.name}-v0")
    env.reset()
    info = [env.step(buttons)[4] for buttons in found.buttons][-1]
    return info["flag_get"] and f"{info['world']}-{info['stage']}" == found.level.name


@pytest.fixture(scope="module")
def maze():
    return explored(level("4-4"))


def test_a_route_through_a_maze_clears_the_real_game_and_is_marked_as_search(maze):
    assert clears_the_unmodified_package(maze)
    assert maze.source == "search"
    assert route.trail_of(maze)["episode"]["frames_waited"].max() < explorer.PATIENCE


@pytest.mark.long
@pytest.mark.parametrize("stage", stages.ALL)
def test_every_stage_has_a_route(stage):
    assert clears_the_unmodified_package(explored(stage))


def test_a_search_ends_when_told():
    assert explorer.explore(level("8-4"), actions.SETS["complex"], 0, lambda: False) is None


def test_only_mazes_and_exits_by_pipe_need_a_guide(maze):
    found = [
        route.has_wrong_lanes(route.trail_of(t))
        for t in (maze, tape("clear-1-2"), tape("clear-1-1"))
    ]
    assert found == [True, True, False]


def test_waypoints_drop_a_detour():
    there_and_back = (
        bytes([actions.RIGHT]) * 60 + bytes([actions.LEFT]) * 75 + bytes([actions.RIGHT]) * 120
    )
    points = route.waypoints(route.trail_of(Tape(level("1-1"), there_and_back)))
    assert (np.diff(points["x"]) > 0).all()


def test_in_a_maze_the_wrong_lane_does_not_pay(maze):
    guide, lap = route.waypoints(route.trail_of(maze)), tape("loop-4-4")
    tracer = Tracer(maze.level, None, guide)
    right, wrong = (
        tracer.trail(tracer.start(range(len(guide))), t.buttons, len(t.buttons))[-1]["episode"][
            "progress"
        ]
        for t in (maze, lap)
    )
    unguided = finished(lap).episode["progress"]
    assert right > 0.95 * guide["distance"][-1]
    assert wrong < unguided - 300


def test_nor_does_it_for_a_mario_who_is_a_little_further_on_at_the_check(maze):
    trail = route.trail_of(maze)
    guide, xs = route.waypoints(trail), trail["episode"]["x"]
    is_ahead = trail["console"]["ram"][:, at.MAZE_CHECK_AHEAD] != 0
    checks = xs[:-1][is_ahead[:-1] & ~is_ahead[1:]]
    assert len(checks) == 2
    for x in checks:
        assert set(guide["leeway"][abs(guide["x"] - x) < 64]) == {24}


@pytest.mark.parametrize("name", ["clear-1-2", "clear-8-4"])
def test_progress_along_a_route_is_earned_frame_by_frame(name):
    played = tape(name)
    guide = route.waypoints(route.trail_of(played))
    plain, guided = (
        tracer.trail(tracer.start(span), played.buttons, 1)["episode"]["progress"]
        for tracer, span in (
            (Tracer(played.level, None), range(0)),
            (Tracer(played.level, None, guide), range(len(guide))),
        )
    )
    running = np.diff(plain) >= 2
    assert (np.diff(guided)[running] > 0).mean() > 0.85
