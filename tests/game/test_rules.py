import numpy as np
import pytest

from mariorl.config.game import GameSettings
from mariorl.envs.episodes import NO_WAYPOINTS, rules_of
from mariorl.envs.replay import Replay
from mariorl.game import ram as at
from mariorl.game import rules
from mariorl.game.actions import RIGHT, A, B
from mariorl.game.episode import Episode
from mariorl.game.outcomes import OUTCOMES
from mariorl.nes.jit import records
from mariorl.routes.tracer import Tracer
from mariorl.tapes import Tape
from tests.support import TAPES, finished, level, tape


def judged(played, **settings):
    """Each frame's reward and x, and the outcome."""
    replay, episode = Replay(played, "fast"), records(Episode)[0]
    game, rewards, xs = rules_of(GameSettings(**settings))[0], [], []
    rules.begin(replay.emulator.ram, episode)
    for _ in replay.steps():
        rewards.append(rules.after_frame(replay.emulator.ram, episode, game, NO_WAYPOINTS))
        xs.append(int(episode["x"]))
        if episode["outcome"]:
            break
    return np.array(rewards), np.array(xs), OUTCOMES[episode["outcome"]]


@pytest.mark.parametrize("name", TAPES)
def test_each_tape_ends_as_on_the_real_package(name):
    assert tuple(finished(tape(name)).summary().values()) == TAPES[name]


@pytest.mark.parametrize("name", [name for name in TAPES if name.startswith("clear")])
def test_no_clear_trips_the_training_cut_off(name):
    assert judged(tape(name))[2] == "clear"


def test_a_lap_of_a_maze_earns_nothing_and_ends_as_a_loop():
    lap = tape("loop-4-4")
    rewards, xs, outcome = judged(
        Tape(level("4-4"), lap.buttons + bytes([RIGHT]) * 60 + bytes(500))
    )
    sent_back = np.flatnonzero(np.diff(xs) < -1000)[0] + 1
    assert xs[-1] > xs[sent_back] + 100
    assert rewards[sent_back:].max() <= 0
    assert outcome == "loop"


@pytest.mark.parametrize("name", ["clear-1-2", "clear-8-4"])
def test_a_pipe_earns_no_more_than_running(name):
    rewards, xs, _ = judged(tape(name))
    pipes = np.flatnonzero(abs(np.diff(xs)) > 100) + 1
    assert len(pipes) > 0
    assert rewards[pipes].max() <= 0
    assert rewards[:-1].max() <= 0.015


def test_ground_after_a_pipe_that_leads_back_still_pays():
    rewards, xs, _ = judged(tape("clear-8-4"))
    into_water, out_of_it = np.flatnonzero(abs(np.diff(xs)) > 2000)
    assert xs[into_water + 1] < 100
    assert rewards[into_water:out_of_it].clip(0).sum() > 2.7


def test_a_vine_is_no_flag():
    replay = finished(tape("vine-2-1"))
    assert replay.emulator.ram[at.STATE] == at.CLIMBING
    assert replay.summary()["outcome"] == "unfinished"


def test_a_warp_is_a_failure():
    rewards, _, outcome = judged(tape("warp-1-2"), patience=None)
    assert (outcome, rewards[-1]) == ("warp", -5)


def test_running_out_of_time_is_no_death():
    tracer = Tracer(level("1-1"), patience=None)
    end = tracer.trail(tracer.start(), bytes(10_000), 10_000)[-1]["episode"]
    assert (OUTCOMES[end["outcome"]], end["clock"]) == ("timeout", 0)


def test_neither_dying_nor_standing_still_pays_better_than_trying():
    def worth(played):
        rewards = judged(played)[0]
        steps = np.pad(rewards, (0, -len(rewards) % 4)).reshape(-1, 4).sum(axis=1)
        return steps @ GameSettings().gamma ** np.arange(len(steps))

    standing = worth(Tape(level("1-1"), bytes(1000)))
    assert judged(Tape(level("1-1"), bytes(1000)))[2] == "stall"
    assert standing == pytest.approx(-5, abs=0.05)  # just as bad as dying on the spot
    run, jump = bytes([RIGHT | B]), bytes([RIGHT | B | A])
    into_the_goomba, over_it = (
        Tape(level("1-1"), run * 200),
        Tape(level("1-1"), run * 85 + jump * 30 + run * 500),
    )
    assert (judged(into_the_goomba)[2], judged(over_it)[2]) == ("death", "stall")
    assert worth(over_it) > standing
    assert worth(into_the_goomba) > standing


def one_frame(reward, moved=0, ticks=0, tens_scored=0, buttons=0, ending=None, **settings):
    ram, episode = np.zeros(2048, np.uint8), records(Episode)[0]
    ram[at.X_LOW], ram[at.Y_PAGE], ram[at.ROUTINE], ram[at.CLOCK + 2] = 100, 1, 8, 9
    rules.begin(ram, episode)
    episode["buttons"] = buttons
    ram[at.X_LOW], ram[at.CLOCK + 2], ram[at.SCORE + 4] = 100 + moved, 9 - ticks, tens_scored
    ram[at.ROUTINE] = at.DYING if ending == "death" else 8
    ram[at.MODE] = at.VICTORY if ending == "clear" else 1
    return rules.after_frame(
        ram, episode, rules_of(GameSettings(reward=reward, **settings))[0], NO_WAYPOINTS
    )


@pytest.mark.parametrize(
    ("reward", "frame", "paid"),
    [
        ("progress", {"moved": 3}, 0.009),
        ("progress", {"moved": 3, "ending": "clear"}, 2.009),
        ("progress", {"ending": "death"}, -5),
        ("progress", {"moved": -2, "waiting_cost": 0.2}, -0.05),
        ("classic", {"moved": 2}, 2.05),
        ("classic", {"moved": 2, "ticks": 1}, 1.0),  # (2 - 1) + 2/40 - 0.05
        ("classic", {"moved": 40}, 1.0),  # the game's reward ignores a leap; the shaping does not
        ("classic", {"moved": 2, "ending": "death"}, -29.95),  # clipped to -15, + 0.05, - 15
        ("classic", {"moved": 1, "ending": "clear"}, 1001.025),
        ("textbook", {"moved": 3, "ticks": 1}, 0.2),
        ("textbook", {"moved": 2, "tens_scored": 8}, 0.4),  # (2 + 80/40) / 10
        ("textbook", {"ending": "death"}, -6.5),
        ("textbook", {"moved": 1, "ending": "clear"}, 5.1),
        ("textbook", {"moved": 1, "buttons": RIGHT | A | B, "jump_bonus": 0.5}, 0.15),
        ("textbook", {"moved": 1, "buttons": RIGHT | B, "jump_bonus": 0.5}, 0.1),
        ("textbook", {"still_penalty": 0.3}, -0.03),
    ],
)
def test_rewards_worked_out_by_hand(reward, frame, paid):
    assert one_frame(reward, **frame) == pytest.approx(paid)


def test_idle_frames_and_sticky_buttons_have_their_odds():
    game, episode = rules_of(GameSettings())[0], records(Episode)[0]
    assert {rules.draw_idle_frames(episode, game) for _ in range(2000)} == set(range(31))
    stuck = [rules.hold(episode, game, wanted) != wanted for wanted in range(1, 4001)]
    assert np.mean(stuck) == pytest.approx(0.25, abs=0.02)
