"""A user's own network, reward and model."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import mariorl
from mariorl.game import ram as at
from mariorl.runs import folder
from tests.support import QUICK, ROOT, contents

EXAMPLES = ROOT / "examples"


class Normed(BaseFeaturesExtractor):
    """It has running statistics, a layer that it never calls, and one that is frozen."""

    def __init__(self, space):
        super().__init__(space, 8)
        size = int(np.prod(space.shape))
        self.layers = nn.Sequential(nn.Flatten(), nn.Linear(size, 8), nn.BatchNorm1d(8))
        self.unused, self.frozen = nn.Linear(2, 2), nn.Linear(8, 8).requires_grad_(False)

    def forward(self, observations):
        assert observations.dtype == torch.float32
        assert observations.ndim == 2 or observations.max() <= 1
        return self.frozen(self.layers(observations))


@pytest.mark.parametrize("obs", ["tiles", "pixels"])
def test_a_custom_network_trains_with_a_route_resumes_and_is_only_named_in_the_run(cli, obs):
    options = {"run": "a", "network": Normed}
    mariorl.train(**QUICK | {"obs": obs}, **options, route=True, stage="1-4", eval_episodes=1)
    assert mariorl.train(**options, resume=True, steps=2304).step == 2304
    assert (
        mariorl.load("a", checkpoint="latest", network=Normed)
        .policy.features_extractor.layers[2]
        .running_mean.any()
    )
    naming = [path.name for path, data in contents("a").items() if b"Normed" in data]
    assert (naming, [code.name for code in folder.find("a").lineage().code]) == (
        ["run.json"],
        ["Normed"],
    )
    for command in (["eval", "a"], ["train", "--run", "a", "--resume"]):
        said = cli(*command)
        assert (said.status, "pass that class as network=" in said.err) == (2, True)


def test_a_custom_reward_is_what_is_learned_from_and_sees_the_ram_of_a_fatal_step():
    paid, fatal = [], []

    def reward(before, after, built_in):
        fatal.extend((after[:, at.ROUTINE] == at.DYING) | (after[:, at.Y_PAGE] > 1))
        paid.append(after[:, at.X_LOW] - before[:, at.X_LOW])
        return paid[-1]

    class Check(BaseCallback):
        def _on_step(self):
            assert self.locals["rewards"].tolist() == paid[-1].tolist()
            assert fatal[-4:] == [info.get("outcome") == "death" for info in self.locals["infos"]]
            return True

    mariorl.train(run="a", **QUICK, stage="1-3", reward=reward, callback=Check(), steps=2048)
    assert (any(fatal), np.min(paid) < 0) == (True, True)
    with pytest.raises(mariorl.InputError, match="pass that function"):
        mariorl.train(run="a", resume=True, steps=4096)
    with pytest.raises(mariorl.InputError, match="a finite number for each of the 4 games"):
        mariorl.train(run="b", **QUICK, reward=lambda *_: 1.0)


def test_a_stock_model_plays_the_very_episodes_of_the_agent_that_it_was_exported_from(cli, run):
    assert cli("export", run).status == 0
    theirs, ours = (mariorl.evaluate(each, episodes=3) for each in (PPO.load("model.zip"), run))
    assert theirs["agent"] == "your PPO"
    keys = "outcomes", "mean_progress", "step"
    assert [theirs[key] for key in keys] == [ours[key] for key in keys]


def test_a_model_with_only_predict_keeps_its_state_within_an_episode():
    class Counting:
        def predict(self, seen, state=0, deterministic=False):
            states.append(state)
            return np.full(len(seen), 3), state + 1

    states = []
    summary = mariorl.evaluate(Counting(), obs="tiles", episodes=2)
    assert (summary["outcomes"], states.count(0), states[:3]) == ({"death": 2}, 2, [0, 1, 2])
    with pytest.raises(mariorl.InputError, match="return a number below 2"):
        mariorl.evaluate(Counting(), actions=[["NOOP"], ["right"]])


def test_a_model_for_another_observation_is_refused_by_its_shape():
    model = PPO("MlpPolicy", mariorl.make_vec_env(1, obs="tiles"))
    with pytest.raises(mariorl.InputError, match=r"shape \(1216,\)"):
        mariorl.evaluate(model, obs="pixels")


def main_of(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"]


@pytest.mark.parametrize("name", ["custom_extractor", "custom_reward"])
def test_the_examples_that_change_training(name):
    assert main_of(name)(preset="smoke", stage="1-3")["episodes"] == 20


def test_the_examples_with_stock_models():
    assert main_of("dqn")(steps=256).num_timesteps >= 256
    assert main_of("stock_model")(steps=512, episodes=3)["episodes"] == 3
    assert Path("failures.html").read_text().count('class="mark"') == 3
    assert len(list(Path("video").glob("*.mp4"))) == 1


def test_the_example_logs_to_mlflow_as_it_trains():
    main_of("mlflow_logging")(preset="smoke", stage="1-3", steps=2048)
    from mlflow import MlflowClient

    client = MlflowClient("sqlite:///mlflow.db")
    (logged,) = client.search_runs(["0"])
    steps = [point.step for point in client.get_metric_history(logged.info.run_id, "clear_rate")]
    assert (len(steps) > 3, max(steps), logged.data.params["stage"]) == (True, 2048, "1-3")
