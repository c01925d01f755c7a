import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common import env_checker
from stable_baselines3.common.vec_env import VecMonitor

import mariorl
from mariorl import machine
from mariorl.config.game import GameSettings
from mariorl.envs import observations
from mariorl.envs.engine import Engine
from mariorl.envs.episodes import RandomStarts
from mariorl.envs.fast import FastVecEnv
from tests.support import finished


def test_an_observation_is_never_written_again():
    env = mariorl.make_vec_env(2, seed=0)
    kept = [env.reset()]
    copies = [kept[0].copy()]
    for _ in range(60):
        kept.append(env.step(np.array([3, 3]))[0])
        copies.append(kept[-1].copy())
    assert np.array_equal(kept, copies)


def test_the_stack_starts_with_zeros_moves_along_and_shows_the_held_buttons():
    env = mariorl.make_vec_env(1, seed=0, sticky=0)
    first, second = env.reset()[0], env.step(np.array([2]))[0][0]
    assert not first[:3].any()
    assert np.array_equal(first[3], second[2])
    assert not first[3, -1].any()
    assert second[3, -1].tolist() == [255] * 52 + [0] * 16 + [255] * 8 + [0] * 8  # A and right
    assert first[3, 0].tolist() == [0] * 84  # a black sky, and no status bar
    assert mariorl.make_vec_env(1, screen="cropped").reset()[0, 3, 0].tolist() == [140] * 84


def test_an_episode_s_tape_replays_it():
    game, random, ended = GameSettings(obs="tiles", stage="1-2"), np.random.default_rng(0), []
    env = FastVecEnv(Engine(game, 2), RandomStarts(game.levels, random))
    env.reset()
    while len(ended) < 4:
        ended += [i["result"] for i in env.step(random.integers(5, size=2))[3] if "result" in i]
    assert len({result.tape for result in ended}) == len(ended)
    for result in ended:
        summary = finished(result.tape).summary()
        assert (summary["x"], summary["outcome"]) == (
            result.x,
            result.outcome.replace("stall", "unfinished"),
        )


def test_threads_change_nothing(monkeypatch):
    def ram(threads):
        monkeypatch.setattr(machine, "threads", lambda: threads)
        env = mariorl.make_vec_env(5, seed=1)
        env.reset()
        return [env.step(np.full(5, 3 + step % 2))[0] for step in range(20)][-1], env.ram()

    for one, two in zip(ram(2), ram(1), strict=True):
        assert np.array_equal(one, two)


@pytest.mark.filterwarnings("ignore:.*not.*image")
@pytest.mark.parametrize("obs", ["pixels", "tiles"])
def test_the_gymnasium_environment(obs, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")  # the check tries every render mode
    env = gymnasium.make("mariorl.gym:Mario-v0", obs=obs, stage="1-1", render_mode="rgb_array")
    check_env(env.unwrapped)
    env_checker.check_env(env)
    env.reset(seed=0)
    while not (step := env.step(3))[2]:
        pass
    assert step[4]["outcome"] == "death"
    assert env.render().shape == (240, 256, 3)
    assert env.metadata["render_fps"] == 12.5


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_the_environment_plays_on_as_the_original(clone):
    original = gymnasium.make("mariorl.gym:Mario-v0")
    original.reset(seed=0)
    for _ in range(5):
        original.step(3)

    def play_on(env):
        steps = [env.step(3)]
        while not steps[-1][2] and len(steps) < 100:
            steps.append(env.step(3))
        return [(step[0].tobytes(), step[1], step[2], step[4]["x"]) for step in steps]

    copied = play_on(clone(original))
    assert (copied, copied[-1][2]) == (play_on(original), True)


def test_a_script_can_fork_environments_and_can_end_without_closing_them():
    script = """
import gymnasium, mariorl
mariorl.make_vec_env(2).reset()
envs = gymnasium.make_vec("mariorl.gym:Mario-v0", 2, vectorization_mode="async")
envs.reset(seed=0)
print(envs.step([3, 3])[0].shape)
envs.close()
left_open = mariorl.make_vec_env(1, engine="nespy")
"""
    said = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=200
    )
    assert (said.returncode, said.stdout) == (0, "(2, 4, 84, 84)\n"), said.stderr


@pytest.mark.parametrize("obs", ["tiles", "pixels"])
def test_a_saved_state_plays_on_in_the_same_way_each_time(obs):
    env = gymnasium.make("mariorl.gym:Mario-v0", obs=obs).unwrapped
    env.reset(seed=0)
    seen = [env.step(3)[0] for _ in range(10)][-1]
    state, futures = pickle.loads(pickle.dumps(env.get_state())), []
    for _ in range(2):
        assert np.array_equal(env.set_state(state), seen)
        futures.append([env.step(action)[0] for action in [3, 4, 6] * 5])
    assert np.array_equal(*futures)
    assert not np.array_equal(futures[0][-1], seen)


def test_info_has_gym_super_mario_bros_s_keys_and_values():
    from gym_super_mario_bros.smb_env import SuperMarioBrosEnv

    plain = {"frame_skip": 1, "sticky": 0, "idle_frames": 0, "actions": [["right"], ["right", "A"]]}
    ours, theirs = (
        gymnasium.make("mariorl.gym:Mario-v0", stage="3-1", **plain),
        SuperMarioBrosEnv(target=(3, 1)),
    )
    ours.reset(seed=0), theirs.reset()
    keys = "x_pos y_pos flag_get life coins status world stage time score"
    for frame in range(150):
        action = frame // 30 % 2
        a, b = ours.step(action)[-1], theirs.step(128 + action)[-1]
        assert [a[key] for key in keys.split()] == [b[key] for key in keys.split()]


def test_rendering(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = mariorl.make_vec_env(2, stage="L1-1", render_mode="rgb_array")
    env.reset()
    assert ([each.shape for each in env.get_images()], env.render().shape) == (
        [(240, 256, 3)] * 2,
        (480, 256, 3),
    )
    shown = gymnasium.make("mariorl.gym:Mario-v0", render_mode="human")
    shown.reset()
    import pygame

    assert len(np.unique(pygame.surfarray.array3d(pygame.display.get_surface()))) > 5
    shown.close()


def test_a_saved_state_holds_the_episodes_to_come_too():
    env = mariorl.make_vec_env(2, stage="1-1,1-3", seed=0)
    env.reset()
    state, futures = env.get_state(), []
    for _ in range(2):
        env.set_state(state)
        futures.append([env.step(np.array([3, 3]))[:3] for _ in range(120)])
    assert sum(dones.sum() for _, _, dones in futures[0]) > 2
    np.testing.assert_equal(*futures)


def test_the_gymnasium_environment_has_gym_super_mario_bros_s_habits():
    env = gymnasium.make("mariorl.gym:Mario-v0", obs="tiles")
    env.reset(seed=0)
    env.unwrapped.ram[0x756] = 2
    assert env.step(np.array([3]))[-1]["status"] == "fireball"
    for action in (-1, 7, 2.5, [1, 2]):
        with pytest.raises(mariorl.InputError, match="whole numbers from 0 to 6"):
            env.step(action)
    while not env.step(3)[2]:
        pass
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(3)


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
def test_a_vector_environment_s_infos_have_the_single_one_s_keys():
    single = gymnasium.make("mariorl.gym:Mario-v0", obs="tiles")
    single.reset(seed=0)
    env = VecMonitor(mariorl.make_vec_env(1, obs="tiles"), info_keywords=("x_pos", "flag_get"))
    env.reset()
    assert env.step(np.array([3]))[3][0].keys() == single.step(3)[-1].keys()
    while "episode" not in (info := env.step(np.array([3]))[3][0]):
        pass
    assert (info["episode"]["x_pos"], info["episode"]["flag_get"]) == (info["result"].x, False)
    assert info["result"].x > 200


def test_a_whole_screen_is_shrunk_to_the_mean_of_each_pixel_s_area():
    screen = np.random.default_rng(0).integers(256, size=(1, 240, 256), dtype=np.uint8)
    out = np.empty((1, 84, 84), np.uint8)
    finisher = observations.Finisher(GameSettings(screen="whole"), 1)
    finisher.screens[:] = screen
    finisher.finish(np.array([0]), None, None, out)
    means = screen[0].repeat(7, axis=0).repeat(21, axis=1).reshape(84, 20, 84, 64).mean((1, 3))
    assert abs(out[0] - means).max() <= 0.5
