from types import SimpleNamespace

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CallbackList
from stable_baselines3.common.logger import Logger

from mariorl.learn import distillation, hardware, recent
from mariorl.learn.average import WeightAverage
from mariorl.learn.rollouts import Rollouts
from mariorl.learn.schedule import Schedule
from mariorl.networks import extractors, policy
from mariorl.training import loop
from mariorl.training.parts import Parts
from tests.support import chances, settings

cuda = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")
)


def flat(network):
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])


def iterations(parts, count):
    """Runs the loop's phases, and yields each iteration's statistics."""
    loop.begin(parts, callback := CallbackList([]))
    for _ in range(count):
        loop.collect(parts, callback)
        yield parts.learner.update(parts.rollouts, lambda: True)
        parts.curriculum.after_rollout(parts.collector.slots, parts.rollouts.steps)
        parts.schedule.turn += 1


def with_a_student_in_play(**values):
    parts = Parts(settings(**values), [])
    for teacher in ("ppo", "teacher"):
        parts.state_dict()[teacher]["action_net.bias"][3] = 4
    parts.schedule.annealed = 0.9
    parts.schedule.advance(0, 0.7, [])
    return parts


@pytest.mark.parametrize("device", ["cpu", cuda])
@pytest.mark.parametrize("obs", ["tiles", "pixels"])
def test_one_update_gives_stock_ppo_s_weights(obs, device, monkeypatch):
    """The gradient jumps at ReLU's corner and at the clip's edges, where one rounding error can
    move the result by 1%. So ReLU is made smooth, and the ratios are kept away from the edges."""
    silu = torch.nn.functional.silu
    monkeypatch.setattr(torch.nn.functional, "relu", silu)
    monkeypatch.setattr(torch.Tensor, "relu_", silu)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    shared = {"n_steps": 128, "batch_size": 64, "n_epochs": 2, "learning_rate": 3e-5}
    shared |= {"gamma": 0.99, "gae_lambda": 0.85, "ent_coef": 0.1, "vf_coef": 0.7}
    chosen = settings(
        obs=obs, teacher=False, optimizer="adam", precision="float32", device=device, patience=60,
        **shared,
    )  # fmt: skip
    parts = Parts(chosen, [])
    env, ours = parts.env, parts.learner
    ours.policy.action_net.bias.data[:2] = 1  # entropy has no gradient at a uniform policy
    stock = PPO("MlpPolicy", env, policy_kwargs=policy.arguments(chosen), device=device, **shared)
    stock.policy.load_state_dict(ours.policy.state_dict())
    before = flat(ours.policy)
    stock.set_logger(Logger(None, []))
    _, callback = stock._setup_learn(1)
    stock.collect_rollouts(env, callback, theirs := stock.rollout_buffer, chosen.n_steps)
    assert theirs.episode_starts[1:].any()
    ratios = np.random.default_rng(0).choice([0.7, 0.9, 1.1, 1.3], theirs.log_probs.shape)
    theirs.log_probs -= np.log(ratios)
    stored = Rollouts(chosen.model_copy(update={"engine": "nespy"}), ours.device)
    stored.observations[:] = np.concatenate((theirs.observations, stock._last_obs[None]))
    stored.actions[:], stored.log_probs[:] = theirs.actions[..., 0], theirs.log_probs
    stored.values[:], stored.steps["reward"] = theirs.values, theirs.rewards
    stored.steps["outcome"] = np.vstack((theirs.episode_starts[1:], stock._last_episode_starts))

    # Our kernel has ReLU built in, so the values after the last step are taken from torch.
    last = stock.policy.predict_values(torch.tensor(stock._last_obs, device=device))
    ours.act = lambda *_: (None, last.detach().cpu().numpy()[:, 0])

    # SB3 numbers its rows game by game, and we time by time.
    rows = np.arange(stored.actions.size).reshape(stored.actions.shape).T.ravel()
    ours.random = SimpleNamespace(permutation=lambda size: rows[np.random.permutation(size)])
    np.random.seed(0)
    got = ours.update(stored, lambda: True)
    np.random.seed(0)
    stock.train()
    wanted = stock.logger.name_to_value
    assert wanted["train/clip_fraction"] == np.mean(abs(ratios - 1) > 0.2)  # none crossed an edge
    moved = (flat(stock.policy) - before).norm()
    assert moved > 0.02
    assert (flat(ours.policy) - flat(stock.policy)).norm() < moved / 2000
    losses = "policy_gradient_loss", "value_loss", "entropy_loss"
    for key in (*losses, "clip_fraction", "explained_variance"):
        assert got[key] == pytest.approx(wanted[f"train/{key}"], abs=1e-4)


def test_the_folded_convolution_is_an_8x8_one_of_stride_4():
    net = policy.build(settings(screen="contrast")).features_extractor
    frames, first, outputs = torch.randint(256, (2, 4, 84, 84), dtype=torch.uint8), net.first, []
    net.second.register_forward_pre_hook(lambda _, inputs: outputs.append(inputs[0]))
    net(frames)
    unfolded = torch.nn.functional.pixel_shuffle(first.weight, 4)
    wanted = torch.nn.functional.conv2d(frames / 128 - 1, unfolded, first.bias, stride=4)
    assert torch.allclose(outputs[0], wanted.relu(), atol=1e-4)


def test_sampling_follows_the_probabilities():
    parts = Parts(
        settings(actions="right", obs="tiles", n_envs=128, n_steps=64, stubborn_games=0), []
    )
    head, wanted = parts.learner.policy.action_net, [0.5, 0.3, 0.1, 0.07, 0.03]
    head.bias.data[:], head.weight.data[:] = torch.tensor(wanted).log(), 0
    loop.begin(parts, callback := CallbackList([]))
    loop.collect(parts, callback)
    assert np.bincount(parts.rollouts.actions.ravel()) / 8192 == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize("obs", ["tiles", "pixels"])
def test_the_average_settles_on_the_live_weights_and_plays_at_a_lower_temperature(obs):
    live = policy.build(settings(obs=obs))
    average = WeightAverage(live, settings(obs=obs))
    for weight in live.parameters():
        weight.data.normal_(0, 0.1)
    for _ in range(200):
        average.follow()
    assert torch.allclose(flat(average.policy), flat(live), atol=1e-4)
    seen = np.ones((1, *live.observation_space.shape), live.observation_space.dtype)
    sharp = chances(live, seen) ** 2.5
    assert chances(average.policy, seen) == pytest.approx(sharp / sharp.sum(), abs=1e-4)
    as_sb3 = average.policy.get_distribution(torch.from_numpy(seen)).distribution.probs
    assert as_sb3.detach().numpy() == pytest.approx(sharp / sharp.sum(), abs=1e-4)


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
    parts = Parts(settings("textbook", n_steps=16, batch_size=16, n_epochs=1), [])
    agent = parts.learner.agent
    actor, critic = agent.pi_features_extractor, agent.vf_features_extractor
    before = flat(actor), flat(critic)
    list(iterations(parts, 1))
    # Adam's first step moves a weight by its learning rate at most.
    moves = [
        (flat(net) - old).abs().max().item()
        for net, old in zip((actor, critic), before, strict=True)
    ]
    assert moves == pytest.approx([1e-3, 1e-2], rel=0.05)


def test_the_tutorials_networks_have_their_sizes():
    classic = policy.build(settings("classic"))
    assert isinstance(classic.features_extractor, extractors.ClassicNet)
    convolutions = 4 * 32 * 9 + 32 * 64 * 9 + 64 * 128 * 9 + 128 * 256 * 9 + 32 + 64 + 128 + 256
    heads = 2 * (513 * 64 + 65 * 64) + 65 * 7 + 65
    assert len(flat(classic)) == convolutions + 6401 * 512 + heads
    one = 4 * 32 * 9 + 3 * 32 * 32 * 9 + 4 * 32 + 1153 * 512
    assert len(flat(policy.build(settings("textbook")))) == 2 * one + 513 * 7 + 513


@pytest.mark.parametrize("device", ["cpu", cuda])
def test_ppo_learns_to_get_further(device):
    haste = {"progress_reward": 1, "gamma": 0.97, "waiting_cost": 0.15}  # for a quick start
    parts = Parts(settings(None, obs="tiles", device=device, n_envs=64, **haste), [])
    means = [recent.means(recent.of(parts.learner)) for _ in iterations(parts, 36)]
    progress = [each.get("mean_progress", 0) for each in means]
    assert progress[-1] > 900 > progress[4]


@pytest.mark.parametrize("device", ["cpu", cuda])
def test_a_student_comes_to_agree_with_its_teacher_and_its_turns_log_nothing_of_ppo_s(device):
    parts = with_a_student_in_play(device=device)
    rows = list(iterations(parts, 10))
    assert rows[-1]["student_kl"] < rows[1]["student_kl"] / 4
    assert [("approx_kl" in row, "student_kl" in row) for row in rows[:2]] == [
        (True, False),
        (False, True),
    ]


def test_late_in_the_budget_a_student_also_learns_from_its_teacher_s_turns():
    parts = Parts(settings(), [])
    parts.schedule.advance(0, 0.75, [])
    learned = [("approx_kl" in row, "student_kl" in row) for row in iterations(parts, 2)]
    assert learned == [(True, True), (False, True)]


def test_a_minibatch_in_pieces_teaches_what_a_whole_one_does(monkeypatch):
    def lesson():
        parts = with_a_student_in_play(precision="float32", optimizer="adam")
        return list(iterations(parts, 2))[-1]["student_kl"], flat(parts.learner.student.policy)

    kl, weights = lesson()
    monkeypatch.setattr(distillation, "_PIECE", 7)
    in_pieces = lesson()
    assert in_pieces[0] == pytest.approx(kl, rel=1e-3)
    assert torch.allclose(in_pieces[1], weights, atol=1e-4)


def test_the_student_obeys_average_anneal_and_learning_rate():
    def student(**values):
        parts = Parts(settings(**values), [])
        parts.schedule.advance(0, 1.0, [])
        list(iterations(parts, 1))
        own = parts.learner.student
        return own.optimizer.param_groups[0]["lr"], parts.learner.agent is own.policy

    rate, is_raw = student()
    assert (is_raw, student(average=False)[1]) == (False, True)
    assert student(anneal=False)[0] == pytest.approx(rate / settings().final_share)
    assert student(learning_rate=2 * settings().learning_rate)[0] == pytest.approx(2 * rate)


@pytest.mark.parametrize(("stage", "factors"), [("generated", [1, 0.5]), ("1-1", [1, 1])])
def test_only_a_long_run_on_the_supply_lowers_its_rate_with_its_length(stage, factors):
    schedule = Schedule(settings(stage=stage, obs="tiles"))
    for step, factor in zip((5_000_000, 40_000_000), factors, strict=True):
        schedule.advance(step, 0, [])
        assert schedule.settling == pytest.approx(factor, abs=1e-3)
