"""A user's model plays the game that it trained in, or none."""

import gymnasium
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

import mariorl
from tests.support import results

OWN_FIVE = [["NOOP"], ["left"], ["A"], ["right", "B"], ["right", "A", "B"]]


def model_on(env):
    model = PPO("MlpPolicy", env, n_steps=16, batch_size=16, n_epochs=1, seed=0).learn(16)
    model.policy.action_net.weight.data *= 1000  # so that what it sees decides what it does
    return model


def own_tape(model, env):
    """Its first episode in its own environment, with no luck."""
    seen, dones = env.reset(), [False]
    while not dones[0]:
        seen, _, dones, infos = env.step(model.predict(seen, deterministic=True)[0])
    return infos[0]["tape"]


def measured_tape(model, **options):
    plain = {"episodes": 1, "deterministic": True, "sticky": 0, "idle_frames": 0}
    return results(model, **plain, **options)[0].tape


def game(**settings):
    return mariorl.make_vec_env(1, obs="tiles", sticky=0, idle_frames=0, patience=1800, **settings)


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
def test_its_own_buttons_frame_skip_and_stage_are_used_even_after_it_is_saved():
    env = VecMonitor(game(actions=OWN_FIVE, frame_skip=7, stage="1-3"))
    (model := model_on(env)).save("model")
    assert measured_tape(model) == measured_tape(PPO.load("model")) == own_tape(model, env)


def test_its_normalisation_is_used_or_asked_for():
    model = model_on(env := VecNormalize(game()))
    env.training = False
    model.save("model")
    assert measured_tape(model) == measured_tape(PPO.load("model"), env=env) == own_tape(model, env)
    with pytest.raises(mariorl.InputError, match="VecNormalize: load that too"):
        mariorl.evaluate(PPO.load("model"))


def test_scaled_observations_are_refused_with_the_wrapper_or_without_it():
    env = gymnasium.make("mariorl.gym:Mario-v0", obs="tiles")
    space = gymnasium.spaces.Box(-8, 8, env.observation_space.shape)
    model = PPO("MlpPolicy", gymnasium.wrappers.TransformObservation(env, lambda x: x / 256, space))
    model.save("model")
    with pytest.raises(mariorl.InputError, match="TransformObservation may change what"):
        mariorl.evaluate(model)
    with pytest.raises(mariorl.InputError, match=r"takes float32.*gives int16"):
        mariorl.evaluate(PPO.load("model"))


def test_masks_and_unknown_buttons_are_refused():
    class Masked:
        def predict(self, observation, deterministic=False, action_masks=None): ...

    class Foreign:
        action_space = gymnasium.spaces.Discrete(5)

        def predict(self, observation, deterministic=False): ...

    for model, cause in ((Masked(), "needs action masks"), (Foreign(), "pass the actions=")):
        with pytest.raises(mariorl.InputError, match=cause):
            mariorl.evaluate(model)
