"""Our agents outside mariorl, and outside agents within it."""

import json

import gym_super_mario_bros
import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from nes_py.wrappers import JoypadSpace

import mariorl
from mariorl import InputError
from mariorl.envs.replay import Replay
from mariorl.evaluation import bundle, finding, measuring
from mariorl.evaluation.scores import wilson
from mariorl.game.stages import ALL
from mariorl.tapes import Tape
from tests.support import chances, level, level_file

BUNDLED = [{"pretrained": True, "obs": obs} for obs in ("tiles", "pixels")] + [{"generalist": True}]


def stock(stage="1-1"):
    return gym_super_mario_bros.make(f"SuperMarioBros-{stage}-v0")


@pytest.mark.parametrize("which", BUNDLED, ids=str)
def test_wrap_gives_our_own_observations_and_onnx_our_own_probabilities(which, cli):
    flags = [
        word for key, value in which.items() for word in (f"--{key}", value) if word is not True
    ]
    assert cli("export", *flags, "--out", "agent.onnx").status == 0
    team, protocol = finding.team(None, which | {"episodes": 1, "sticky": 0, "idle_frames": 0})
    (result,) = measuring.play(team, protocol, keep_decisions=True)
    env, agent = mariorl.wrap(stock(), "agent.onnx", sticky=0, idle_frames=0), team[level("1-1")]
    seen = [env.reset()[0], *(env.step(each.action)[0] for each in result.decisions[:59])]
    assert np.array_equal(seen, [each.observation for each in result.decisions[:60]])

    session = onnxruntime.InferenceSession("agent.onnx")
    theirs, _ = session.run(None, {"observations": np.array(seen)})
    assert np.abs(theirs - chances(agent.policy, np.array(seen))).max() < 1e-4
    facts = session.get_modelmeta().custom_metadata_map
    assert json.loads(facts["buttons"])[:3] == [0, 128, 129]


@pytest.mark.parametrize(
    "picture", [{"screen": "contrast"}, {"screen": "contrast", "network": "nature"}]
)
def test_the_other_pixel_networks_convert_too(picture, cli):
    run = mariorl.train(preset="smoke", steps=128, **picture).run
    assert cli("export", run.path, "--out", "a.onnx").status == 0
    policy = mariorl.load(run).policy
    seen = np.stack([policy.observation_space.sample() for _ in range(3)])
    theirs, _ = onnxruntime.InferenceSession("a.onnx").run(None, {"observations": seen})
    assert np.abs(theirs - chances(policy, seen)).max() < 1e-4


def test_wrap_refuses_what_it_cannot_use():
    with pytest.raises(InputError, match="leave out JoypadSpace"):
        mariorl.wrap(JoypadSpace(stock(), [["right"]]), pretrained=True)
    with pytest.raises(InputError, match="no whole model"):
        mariorl.wrap(None, level_file("cut.onnx"))


@pytest.mark.long
@pytest.mark.parametrize("obs", ["tiles", "pixels"])
def test_the_bundled_agents_clear_on_the_stock_package_at_their_published_rates(obs):
    clears, promised, tries = 0, [], 2
    for stage in ALL:
        agent = mariorl.load(pretrained=True, obs=obs, stage=stage.name)
        result, env = bundle.best(stage, obs).result(), mariorl.wrap(stock(stage.name), agent)
        for seed in range(tries):
            torch.manual_seed(seed)
            (seen, info), is_over = env.reset(seed=seed), False
            while not is_over:
                seen, _, is_over, _, info = env.step(agent.predict(seen)[0])
            clears += info["flag_get"]
            promised.append(result.get("stages", {}).get(stage.name, result)["clear_rate"])
    print(f"From {obs}: {clears} of {len(promised)}, where {sum(promised):.1f} are expected")
    low, high = wilson(clears, len(promised))
    assert low <= np.mean(promised) <= high


def test_rgb_is_the_screen_that_the_tape_shows():
    env = gymnasium.make("mariorl.gym:Mario-v0", obs="rgb", sticky=0, idle_frames=0, frame_skip=30)
    env.reset(seed=0)
    seen = [env.step(1)[0] for _ in range(2)][-1]
    list((replay := Replay(Tape(level("1-1"), bytes([128]) * 60), "fast")).steps())
    assert env.observation_space.contains(seen)
    assert np.array_equal(seen, replay.emulator.screen())


@pytest.mark.refereed
def test_a_function_is_told_where_it_is_and_is_called_no_more_than_its_budget():
    heard = []

    def walk(screen, info):
        heard.append((screen.shape, info["step"], info["x_pos"], info["actions"][1]))
        return " Right "

    found = mariorl.evaluate(walk, obs="rgb", frame_skip=25, max_calls=3, episodes=2)
    assert [each[:2] for each in heard] == [((240, 256, 3), step) for step in range(3)] * 2
    assert (heard[0][2:], heard[2][2] > 80) == ((40, "right"), True)
    assert (found["outcomes"], found["calls"], found["agent"]) == (
        {"unfinished": 2},
        6,
        "your walk",
    )
    assert (
        found["protocol"].items() >= {"max_calls": 3, "frame_skip": 25, "standard": False}.items()
    )


def test_a_function_plays_the_episodes_that_a_model_does():
    class Model:
        def predict(self, observations, **_):
            return [3], None

    found = [mariorl.evaluate(each, obs="tiles", episodes=3) for each in (Model(), lambda *_: 3)]
    assert found[0]["mean_reward"] == found[1]["mean_reward"]
    assert found[1]["protocol"]["standard"]


@pytest.mark.parametrize("answer", ["jump", 7, None, 1.5, [1, 2]])
def test_an_answer_that_is_no_action_is_refused(answer):
    with pytest.raises(InputError, match="return a number below 7, or one of none, right"):
        mariorl.evaluate(lambda *_: answer, obs="tiles")


@pytest.mark.parametrize(
    "line", ["train --obs rgb", "train --set frame_skip=17", "eval --pretrained --obs rgb"]
)
def test_our_own_agents_take_no_rgb_and_no_long_step(line, cli):
    said = cli(*line.split())
    assert (said.status, said.err.count("\n")) == (2, 1)
