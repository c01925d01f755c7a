"""Training and playing on the stand-in for a GPU, which `device="mps"` selects here."""

from collections import namedtuple

import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch.nn.modules.module import register_module_forward_pre_hook

import mariorl
from mariorl.learn import hardware

ROLLOUT, BATCH = 32, 16
TINY = {"preset": "smoke", "stage": "1-3", "device": "mps", "steps": 1000, "eval_every": 1000}
TINY |= {"n_envs": 4, "n_steps": 8, "batch_size": BATCH, "eval_episodes": 1}

Pass = namedtuple("Pass", "obs doing device rows checksum")


def flat(network):
    return torch.cat([weight.detach().cpu().flatten() for weight in network.parameters()])


class Spy(BaseCallback):
    """Notes each pass through any feature extractor, and PPO's first and last weights.

    It ends the run after some rollouts, which spares the evaluation at the budget's end.
    """

    def __init__(self, rollouts):
        super().__init__()
        self.passes, self._in_rollout, self._left = [], False, rollouts

    def note(self, module, inputs):
        if isinstance(module, BaseFeaturesExtractor):
            (seen,), weight = inputs, next(module.parameters())
            playing = "playing" if self._in_rollout else "judging"
            doing = "learning" if torch.is_grad_enabled() else playing
            obs = "tiles" if seen.ndim == 2 else "pixels"
            self.passes.append(Pass(obs, doing, weight.device, len(seen), weight.sum().item()))

    def devices(self, obs, doing):
        return {each.device for each in self.passes if each[:2] == (obs, doing)}

    def _on_training_start(self):
        self.first = flat(self.model.policy)

    def _on_rollout_start(self):
        self._in_rollout = True
        self._left -= 1

    def _on_step(self):
        return self._left >= 0

    def _on_rollout_end(self):
        self._in_rollout = False

    def _on_training_end(self):
        self.last = flat(self.model.policy)


def train(run="a", rollouts=2, **options):
    spy = Spy(rollouts)
    with register_module_forward_pre_hook(spy.note):
        mariorl.train(run=run, callback=spy, **options)
    return spy


@pytest.fixture(autouse=True)
def _as_mps(gpu, monkeypatch):
    choose = hardware.device
    monkeypatch.setattr(hardware, "device", lambda name: gpu if name == "mps" else choose(name))


def test_ppo_learns_from_tiles_and_imitates_a_route(gpu):
    spy = train(obs="tiles", route=True, rollouts=8, **TINY)
    assert spy.devices("tiles", "learning") == spy.devices("tiles", "playing") == {gpu}
    assert not torch.equal(spy.first, spy.last)
    # Demonstrations join a minibatch.
    assert max(each.rows for each in spy.passes if each.doing == "learning") > BATCH


def test_a_student_learns_from_its_teacher_and_plays(gpu):
    # This run spends its budget, so that the student has its late turns and is evaluated.
    spy = train(rollouts=8, frame_skip=16, **TINY | {"steps": 8 * ROLLOUT})
    for obs in ("tiles", "pixels"):
        assert spy.devices(obs, "learning") == spy.devices(obs, "playing") == {gpu}
    assert spy.devices("pixels", "judging") == {gpu}
    lessons = [each for each in spy.passes if each[:2] == ("pixels", "learning")]
    assert lessons[0].checksum != lessons[-1].checksum


def test_a_student_learns_from_finished_teachers(gpu):
    spy = train(teachers="pretrained", **TINY)
    assert spy.devices("pixels", "learning") == spy.devices("pixels", "playing") == {gpu}
    assert not torch.equal(spy.first, spy.last)


@pytest.mark.parametrize("engine", ["fast", "nespy"])
def test_clipped_steps_from_pixels_are_those_of_the_cpu(gpu, engine):
    options = TINY | {"teacher": False, "engine": engine, "precision": "float32", "n_envs": 2}
    options |= {"rollouts": 1, "max_grad_norm": 1e-3}
    there, here = train("a", **options), train("b", **options | {"device": "cpu"})
    assert there.devices("pixels", "learning") == {gpu}
    assert (there.last - here.last).norm() < (here.last - here.first).norm() / 100


def test_training_starts_from_another_run_s_weights(gpu):
    here = train("a", obs="tiles", init="pretrained", **TINY | {"device": "cpu"})
    there = train("b", obs="tiles", init="pretrained", **TINY)
    assert there.devices("tiles", "learning") == {gpu}
    assert torch.equal(there.first, here.first)
    assert not torch.equal(there.first, train("c", obs="tiles", **TINY | {"device": "cpu"}).first)


def test_a_teacher_and_its_student_move_to_the_cpu_and_back(gpu):
    before = train(**TINY)
    assert before.devices("tiles", "learning") == {gpu}
    for name, device in (("cpu", torch.device("cpu")), ("mps", gpu)):
        after = train(resume=True, device=name)
        assert after.devices("tiles", "learning") == {device}
        assert torch.equal(after.first, before.last)
        before = after


@pytest.mark.parametrize("kind", ["bundled", "stock"])
def test_an_agent_is_evaluated_there_as_on_the_cpu(gpu, kind):
    if kind == "bundled":
        agent = mariorl.load(pretrained=True, stage="1-3", obs="tiles")
    else:
        untrainable = {"optimizer_class": lambda *_, **__: None}  # torch's are slow to import
        env = mariorl.make_vec_env(1, obs="tiles")
        agent = PPO("MlpPolicy", env, policy_kwargs=untrainable, seed=0, device="cpu")
    wanted, devices = mariorl.evaluate(agent, stage="1-3", episodes=1), []
    agent.policy.to(gpu)
    agent.policy.action_net.register_forward_hook(lambda *call: devices.append(call[-1].device))
    assert mariorl.evaluate(agent, stage="1-3", episodes=1) == wanted
    assert set(devices) == {gpu}
