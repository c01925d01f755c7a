"""The explorer, and what the curriculum makes of its routes."""

import numpy as np
import pytest

from mariorl.envs.episodes import Result, Start
from mariorl.envs.replay import Replay
from mariorl.game import actions, stages
from mariorl.game.tapes import Tape
from mariorl.learn.curriculum import Curriculum
from mariorl.learn.imitation import Imitation
from mariorl.learn.learner import Learner
from mariorl.learn.segments import SEGMENT_PIXELS
from mariorl.routes import explorer, route
from mariorl.routes.tracer import Tracer
from tests.support import settings, tape


def explored(stage):
    return explorer.explore(stage, actions.SETS[actions.smallest_set([stage])], seed=0)


def clears_the_unmodified_package(found):
    import gym_super_mario_bros

    env = gym_super_mario_bros.make(f"SuperMarioBros-{found.stage}-v0")
    env.reset()
    info = [env.step(buttons)[4] for buttons in found.buttons][-1]
    return info["flag_get"] and f"{info['world']}-{info['stage']}" == found.stage


@pytest.fixture(scope="module")
def maze():
    return explored("4-4")


def test_a_route_through_a_maze_clears_the_real_game_and_is_marked_as_search(maze):
    assert clears_the_unmodified_package(maze)
    assert maze.source == "search"
    assert route.trail_of(maze)["episode"]["frames_waited"].max() < explorer.PATIENCE


@pytest.mark.long
@pytest.mark.parametrize("stage", stages.ALL)
def test_every_stage_has_a_route(stage):
    assert clears_the_unmodified_package(explored(stage))


def test_a_search_ends_when_told():
    assert explorer.explore("8-4", actions.SETS["complex"], 0, lambda: False) is None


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
    points = route.waypoints(route.trail_of(Tape("1-1", there_and_back)))
    assert (np.diff(points["x"]) > 0).all()


def test_in_a_maze_the_wrong_lane_does_not_pay(maze):
    guide, lap = route.waypoints(route.trail_of(maze)), tape("loop-4-4")
    tracer = Tracer(None, guide)
    right, wrong = (
        tracer.trail(tracer.start("4-4", range(len(guide))), t.buttons, len(t.buttons))[-1][
            "episode"
        ]["progress"]
        for t in (maze, lap)
    )
    unguided = Replay(lap, "fast").finish().episode["progress"]
    assert right > 0.95 * guide["distance"][-1]
    assert wrong < unguided - 300


def ended(curriculum, stage, progress, outcome):
    curriculum.sample(0)
    result = Result(Start(stage, 0), outcome, 0.0, 1, progress, 0, 0, 0, 0, Tape(stage, b""))
    curriculum.record(0, result)


def test_practice_gathers_before_failures_and_thins_out_with_success():
    curriculum = Curriculum(("1-1",), [tape("clear-1-1")], games=100, seed=0)

    def practice():
        dealt = [curriculum.sample(game).snapshot for game in range(100)]
        return np.array([game["episode"]["progress"] for game in dealt if game is not None])

    at_first = practice()
    for _ in range(100):
        ended(curriculum, "1-1", 3121, "clear")
        ended(curriculum, "1-1", 1400, "death")
    near = (practice() - 1400) / SEGMENT_PIXELS
    assert np.mean((near > -4) & (near < 1)) > 0.6
    assert curriculum.courses["1-1"].clear_rate == pytest.approx(0.5, abs=0.1)
    assert len(near) < len(at_first) < 100


def test_the_stage_that_lags_gets_more_games():
    curriculum = Curriculum(("1-1", "1-2"), [tape("clear-1-1"), tape("clear-1-2")], games=1, seed=0)
    for _ in range(200):
        ended(curriculum, "1-1", 3121, "clear")
    assert np.mean([curriculum.sample(0).stage == "1-2" for _ in range(400)]) > 0.75


def test_imitation_pulls_only_where_the_agent_is_stuck(maze):
    learner = Learner(settings(obs="tiles", stage="4-4"), [maze], (0, 0))
    course, loss = learner.curriculum.courses["4-4"], learner.ppo.extra_loss
    assert isinstance(loss, Imitation)
    course.failure[:] = 0.3
    assert loss() == 0
    course.failure[5] = 1
    assert loss() > 0
