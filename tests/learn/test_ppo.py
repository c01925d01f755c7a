from types import SimpleNamespace

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CallbackList
from stable_baselines3.common.logger import Logger

from mariorl.envs.episodes import EpisodeSampler
from mariorl.envs.factory import make_vec_env
from mariorl.learn import distillation, hardware, networks, policy, recent
from mariorl.learn.average import WeightAverage
from mariorl.learn.learner import Learner
from mariorl.learn.ppo import FastPPO
from mariorl.learn.rollouts import Rollouts
from tests.support import settings

cuda = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")
)


def flat(network):
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])


def iterations(learner, count):
    """Runs the loop's phases, and yields each iteration's statistics."""
    learner.ppo.start_learning(0, callback := CallbackList([]))
    for _ in range(count):
        learner.collect_rollout(callback)
        yield learner.update(lambda: True) | learner.distil(lambda: True)


@pytest.mark.parametrize("device", ["cpu", cuda])
@pytest.mark.parametrize("obs", ["tiles", "pixels"])
def test_one_update_gives_stock_ppo_s_weights(obs, device, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    chosen = settings(
        obs=obs, teacher=False, optimizer="adam", precision="float32", device=device,
        learning_rate=3e-4, n_steps=128, n_epochs=2, patience=60,
    )  # fmt: skip
    env = make_vec_env(chosen, chosen.n_envs, EpisodeSampler(chosen.stages, 0))
    ours = FastPPO(env, chosen, seed=0)
    names = {
        "n_steps",
        "batch_size",
        "n_epochs",
        "learning_rate",
        "gamma",
        "gae_lambda",
        "ent_coef",
        "vf_coef",
    }
    stock = PPO(
        "MlpPolicy", env, policy_kwargs=policy.arguments(chosen, obs), device=device,
        **chosen.model_dump(include=names),
    )  # fmt: skip
    stock.policy.load_state_dict(ours.policy.state_dict())
    before = flat(ours.policy)
    stock.set_logger(Logger(None, []))
    _, callback = stock._setup_learn(1)
    stock.collect_rollouts(env, callback, theirs := stock.rollout_buffer, chosen.n_steps)
    assert theirs.episode_starts[1:].any()
    ours.rollout_buffer = stored = Rollouts(
        chosen.n_steps, env.observation_space, env.action_space, ours.device, chosen.gamma,
        chosen.gae_lambda, chosen.n_envs,
    )  # fmt: skip
    for time in range(chosen.n_steps):
        stored.add(
            theirs.observations[time], theirs.actions[time], theirs.rewards[time],
            theirs.episode_starts[time], torch.tensor(theirs.values[time, :, None]),
            torch.tensor(theirs.log_probs[time]),
        )  # fmt: skip
    last_values = torch.from_numpy(ours.policy.values(stock._last_obs))
    stored.compute_returns_and_advantage(last_values, stock._last_episode_starts)

    # SB3 numbers its rows game by game, and we time by time.
    rows = np.arange(stored.actions.size).reshape(stored.actions.shape).T.ravel()
    ours.random = SimpleNamespace(permutation=lambda size: rows[np.random.permutation(size)])
    for model in (ours, stock):
        np.random.seed(0)
        model.train()
    moved = (flat(stock.policy) - before).norm()
    assert moved > 0.05
    assert (flat(ours.policy) - flat(stock.policy)).norm() < moved / 500
    for key in ("value_loss", "entropy_loss", "explained_variance"):
        wanted = stock.logger.name_to_value[f"train/{key}"]
        assert ours.logger.name_to_value[f"train/{key}"] == pytest.approx(wanted, abs=1e-3)


def test_the_folded_convolution_is_an_8x8_one_of_stride_4():
    net = policy.build(settings(screen="contrast")).features_extractor
    frames, first, outputs = torch.randint(256, (2, 4, 84, 84), dtype=torch.uint8), net.first, []
    net.second.register_forward_pre_hook(lambda _, inputs: outputs.append(inputs[0]))
    net(frames)
    unfolded = torch.nn.functional.pixel_shuffle(first.weight, 4)
    wanted = torch.nn.functional.conv2d(frames / 128 - 1, unfolded, first.bias, stride=4)
    assert torch.allclose(outputs[0], wanted.relu(), atol=1e-4)


def test_sampling_follows_the_probabilities():
    network = policy.build(settings(actions="right", obs="tiles"))
    network.action_net.bias.data = torch.tensor([0.5, 0.3, 0.1, 0.07, 0.03]).log()
    network.action_net.weight.data.zero_()
    torch.manual_seed(0)
    chosen = network(torch.zeros(8000, *network.observation_space.shape, dtype=torch.int16))[0]
    assert (chosen.bincount() / 8000).tolist() == pytest.approx(
        [0.5, 0.3, 0.1, 0.07, 0.03], abs=0.02
    )


def test_the_average_settles_on_the_live_weights_with_a_sharper_head():
    live = policy.build(settings(obs="tiles"))
    average = WeightAverage(live, rate=0.12, sharpness=2.5)
    for weight in live.parameters():
        weight.data.normal_()
    for _ in range(200):
        average.follow()
    assert torch.allclose(flat(average.policy.action_net), 2.5 * flat(live.action_net), atol=1e-4)
    assert torch.allclose(flat(average.policy.value_net), flat(live.value_net), atol=1e-4)


def test_auto_never_picks_mps(monkeypatch):
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert hardware.device("auto").type == "cpu"


def test_bfloat16_is_used_only_where_the_hardware_has_it(monkeypatch):
    for present in (True, False):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda present=present: present)
        assert hardware.uses_bfloat16("auto", torch.device("cpu")) == present
    assert not hardware.uses_bfloat16("auto", torch.device("mps"))


def test_textbook_s_two_learning_rates_are_in_effect():
    learner = Learner(settings("textbook", n_steps=16, batch_size=16, n_epochs=1), [])
    actor, critic = learner.policy.pi_features_extractor, learner.policy.vf_features_extractor
    before = flat(actor), flat(critic)
    list(iterations(learner, 1))
    # Adam's first step moves a weight by its learning rate at most.
    moves = [
        (flat(net) - old).abs().max().item()
        for net, old in zip((actor, critic), before, strict=True)
    ]
    assert moves == pytest.approx([1e-3, 1e-2], rel=0.05)


def test_the_tutorials_networks_have_their_sizes():
    classic = policy.build(settings("classic"))
    assert isinstance(classic.features_extractor, networks.ClassicNet)
    convolutions = 4 * 32 * 9 + 32 * 64 * 9 + 64 * 128 * 9 + 128 * 256 * 9 + 32 + 64 + 128 + 256
    heads = 2 * (513 * 64 + 65 * 64) + 65 * 7 + 65
    assert len(flat(classic)) == convolutions + 6401 * 512 + heads
    one = 4 * 32 * 9 + 3 * 32 * 32 * 9 + 4 * 32 + 1153 * 512
    assert len(flat(policy.build(settings("textbook")))) == 2 * one + 513 * 7 + 513


@pytest.mark.parametrize("device", ["cpu", cuda])
def test_ppo_learns_to_get_further(device):
    haste = {"progress_reward": 1, "gamma": 0.97, "waiting_cost": 0.15}  # for a quick start
    learner = Learner(settings(None, obs="tiles", device=device, n_envs=64, **haste), [])
    means = [recent.means(recent.of(learner.ppo)) for _ in iterations(learner, 36)]
    progress = [each.get("mean_progress", 0) for each in means]
    assert progress[-1] > 900 > progress[4]


@pytest.mark.parametrize("device", ["cpu", cuda])
def test_a_student_comes_to_agree_with_its_teacher_and_its_turns_log_nothing_of_ppo_s(device):
    learner = Learner(settings(device=device), [])
    for name in ("ppo", "teacher"):
        learner.networks[name].action_net.bias.data[3] = 4
    learner.annealed = 0.9
    learner.anneal(0.7)
    rows = list(iterations(learner, 10))
    assert rows[-1]["student_kl"] < rows[1]["student_kl"] / 4
    assert [("approx_kl" in row, "student_kl" in row) for row in rows[:2]] == [
        (True, False),
        (False, True),
    ]


def test_late_in_the_budget_a_student_also_learns_from_its_teacher_s_turns():
    learner = Learner(settings(), [])
    learner.anneal(0.75)
    learned = [("approx_kl" in row, "student_kl" in row) for row in iterations(learner, 2)]
    assert learned == [(True, True), (False, True)]


def test_a_minibatch_in_pieces_teaches_what_a_whole_one_does(monkeypatch):
    def lesson():
        chosen = settings(device="cpu", precision="float32", optimizer="adam")
        learner = Learner(chosen, [])
        learner.networks["teacher"].action_net.bias.data[3] = 4
        learner.annealed = 0.9
        learner.anneal(0.7)
        return list(iterations(learner, 2))[-1]["student_kl"], flat(learner.networks["student"])

    kl, weights = lesson()
    monkeypatch.setattr(distillation, "_PIECE", 7)
    in_pieces = lesson()
    assert in_pieces[0] == pytest.approx(kl, rel=1e-3)
    assert torch.allclose(in_pieces[1], weights, atol=1e-4)


def test_the_student_obeys_average_anneal_and_learning_rate():
    def student(**values):
        learner = Learner(settings(**values), [])
        learner.anneal(1.0)
        rate = learner.distiller.optimizer.param_groups[0]["lr"]
        return rate, learner.policy is learner.distiller.student

    rate, is_raw = student()
    assert (is_raw, student(average=False)[1]) == (False, True)
    assert student(anneal=False)[0] == pytest.approx(rate / settings().final_share)
    assert student(learning_rate=2 * settings().learning_rate)[0] == pytest.approx(2 * rate)
