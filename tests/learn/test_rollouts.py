"""A rollout that the kernel writes, against the same games played through the `VecEnv`."""

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import BaseCallback, CallbackList, CheckpointCallback
from stable_baselines3.ppo import PPO

import mariorl
from mariorl.envs.engine import Engine
from mariorl.envs.episodes import Start
from mariorl.envs.fast import FastVecEnv
from mariorl.training import loop
from mariorl.training.parts import Parts
from tests.support import QUICK, level, settings


@pytest.mark.parametrize(
    "seen", [{"obs": "tiles"}, {"teacher": False}, {"teacher": False, "screen": "whole"}], ids=str
)
def test_observations_rewards_and_endings_are_those_of_the_vector_environment(seen):
    chosen = settings(**seen, n_envs=2, n_steps=40, batch_size=80, patience=60)
    parts, starts = Parts(chosen, []), {game: Start(level("1-1"), game) for game in range(2)}
    parts.curriculum.lay_out = lambda: parts.env.engine.table(starts)
    parts.learner.policy.action_net.bias.data[0] = 4  # mostly standing, so that episodes end often
    loop.begin(parts, callback := CallbackList([]))
    plain, stored, endings = (
        FastVecEnv(Engine(chosen, 2, varied=chosen), starts.get),
        parts.rollouts,
        0,
    )
    observations = plain.reset()
    for _ in range(3):
        assert loop.collect(parts, callback)
        parts.curriculum.after_rollout(parts.collector.slots, stored.steps)
        for time, actions in enumerate(stored.actions):
            assert np.array_equal(stored.seen(stored.rows_at(time)), observations)
            observations, rewards, dones, _ = plain.step(actions)
            assert np.allclose(stored.steps["reward"][time], rewards)
            assert np.array_equal(stored.steps["outcome"][time] != 0, dones)
            endings += dones.sum()
    assert len(parts.learner.ep_info_buffer) == endings > 2


def test_sb3_s_callbacks_see_every_step_and_episode_and_can_stop_training():
    class Counting(BaseCallback):
        episodes = dones = 0

        def _on_step(self):
            self.episodes += sum("episode" in info for info in self.locals["infos"])
            self.dones += self.locals["dones"].sum()
            return self.num_timesteps < 900

    callbacks = [counting := Counting(), CheckpointCallback(200, "saved")]
    done = mariorl.train(run="a", **QUICK, patience=60, callback=callbacks)
    assert (done.ending, done.step, counting.n_calls) == ("interrupted", 896, 225)
    assert counting.episodes == counting.dones > 0
    assert PPO.load("saved/rl_model_800_steps.zip", device="cpu").num_timesteps == 800


def test_a_stubborn_game_holds_its_action_at_a_wall_and_pushing_there_is_penalised():
    chosen = settings(obs="tiles", n_steps=128, sticky=0, varied_starts=0, stage="2-1")
    parts = Parts(chosen, [])
    head = parts.learner.policy.action_net  # right, with or without B, into the first stairs
    head.weight.data[:], head.bias.data[:] = 0, torch.tensor([-9.0, 9, -9, 9, -9, -9, -9])
    loop.begin(parts, callback := CallbackList([]))
    loop.collect(parts, callback)
    at_the_wall = parts.rollouts.actions[31:47].T
    assert [len(set(actions)) for actions in at_the_wall] == [1, 2, 1, 2]
    assert parts.rollouts.penalties[31:47] == pytest.approx(0.3)
    assert not parts.rollouts.penalties[2:15].any()


def test_prioritised_rows_keep_the_mean_and_always_hold_the_largest_advantage():
    rollouts, random = (
        Parts(settings(obs="tiles", n_steps=64), []).rollouts,
        np.random.default_rng(0),
    )
    rollouts.advantages[:] = random.standard_t(2, rollouts.advantages.shape)
    advantages, other = rollouts.advantages.ravel(), random.random(rollouts.advantages.size)
    draws = [rollouts.prioritised(random, 0.25) for _ in range(2000)]
    assert all(len({*rows, abs(advantages).argmax()}) == len(other) // 4 for rows, _ in draws)
    for values in (advantages, other):
        estimate = np.mean([(values[rows] * weights).mean() for rows, weights in draws])
        assert estimate == pytest.approx(values.mean(), abs=0.01)


def test_on_generated_levels_the_pay_for_haste_eases_to_the_run_s_own():
    def paid(step):
        chosen = settings(stage="generated", obs="tiles", haste_steps=1000, num_levels=1)
        parts = Parts(chosen, [], step)
        assert {each.name for each in parts.curriculum.levels} == {"G1000000"}
        loop.begin(parts, callback := CallbackList([]))
        loop.collect(parts, callback)
        return parts.env.engine._rules["pixel_reward"][0] * 100, parts.learner.gamma

    expected = [(0.3, 0.99), (0.21, 0.9925), (0.12, 0.995)]
    assert np.allclose([paid(step) for step in (0, 500, 5000)], expected)
