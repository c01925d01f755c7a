import numpy as np
import pytest
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger

from mariorl.envs.engines import make_vec_env
from mariorl.envs.episodes import EpisodeSampler
from mariorl.learn import hardware, networks, optimizer, policy
from mariorl.learn.average import WeightAverage
from mariorl.learn.learner import AfterUpdate, Learner
from mariorl.learn.ppo import FastPPO
from tests.support import settings

cuda = pytest.param(
    "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")
)


def flat(network):
    return torch.cat([weight.detach().flatten() for weight in network.parameters()])


def learn(learner, updates, each=lambda: None):
    stop = updates * learner.ppo.n_envs * learner.ppo.n_steps
    learner.learn(0, [AfterUpdate(each, lambda: learner.ppo.num_timesteps <= stop)])


@pytest.mark.parametrize("device", ["cpu", cuda])
@pytest.mark.parametrize("obs", ["tiles", "pixels"])
def test_one_update_gives_stock_ppo_s_weights(obs, device, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    chosen = settings(
        obs=obs, teacher=False, optimizer="adam", precision="float32", device=device,
        learning_rate=3e-4, n_steps=64, n_epochs=2, patience=60,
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
    }
    stock = PPO(
        "MlpPolicy", env, policy_kwargs=policy.arguments(chosen, obs), device=device,
        **chosen.model_dump(include=names),
    )  # fmt: skip
    stock.policy.load_state_dict(ours.policy.state_dict())
    before = flat(ours.policy)
    for method in ("add", "compute_returns_and_advantage"):  # both buffers get the same rollout
        both = [getattr(model.rollout_buffer, method) for model in (ours, stock)]
        monkeypatch.setattr(
            ours.rollout_buffer, method, lambda *a, both=both, **k: [f(*a, **k) for f in both]
        )
    for model in (ours, stock):
        model.set_logger(Logger(None, []))
    _, callback = ours._setup_learn(1)
    ours.collect_rollouts(env, callback, ours.rollout_buffer, chosen.n_steps)
    assert stock.rollout_buffer.episode_starts[1:].any()

    ours.shuffler = np.random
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
    net = policy.build(settings(), "pixels").features_extractor
    frames, first, outputs = torch.randint(256, (2, 4, 84, 84), dtype=torch.uint8), net.first, []
    net.second.register_forward_pre_hook(lambda _, inputs: outputs.append(inputs[0]))
    net(frames)
    unfolded = torch.nn.functional.pixel_shuffle(first.weight, 4)
    wanted = torch.nn.functional.conv2d(frames / 128 - 1, unfolded, first.bias, stride=4)
    assert torch.allclose(outputs[0], wanted.relu(), atol=1e-4)


def test_sampling_follows_the_probabilities():
    network = policy.build(settings(), "tiles")
    network.action_net.bias.data = torch.tensor([0.5, 0.3, 0.1, 0.07, 0.03]).log()
    network.action_net.weight.data.zero_()
    torch.manual_seed(0)
    chosen = network(torch.zeros(8000, 1024, dtype=torch.int16))[0]
    assert (chosen.bincount() / 8000).tolist() == pytest.approx(
        [0.5, 0.3, 0.1, 0.07, 0.03], abs=0.02
    )


def test_the_average_settles_on_the_live_weights_with_a_sharper_head():
    live = policy.build(settings(), "tiles")
    average = WeightAverage(live)
    for weight in live.parameters():
        weight.data.normal_()
    for _ in range(200):
        average.follow()
    assert torch.allclose(flat(average.policy.action_net), 2.5 * flat(live.action_net), atol=1e-4)
    assert torch.allclose(flat(average.policy.value_net), flat(live.value_net), atol=1e-4)


def test_muon_evens_out_singular_values():
    torch.manual_seed(0)
    matrix = torch.randn(64, 16) * torch.logspace(0, -1, 16)
    assert 0.6 < torch.linalg.svdvals(optimizer.orthogonalised(matrix)).min() < 1.3


def test_bfloat16_is_used_only_where_the_hardware_has_it(monkeypatch):
    for present in (True, False):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda present=present: present)
        assert hardware.uses_bfloat16("auto", torch.device("cpu")) == present
    assert not hardware.uses_bfloat16("auto", torch.device("mps"))


def test_textbook_s_two_learning_rates_are_in_effect():
    learner = Learner(settings("textbook", n_steps=16, batch_size=16, n_epochs=1), [], (0, 0))
    actor, critic = learner.policy.pi_features_extractor, learner.policy.vf_features_extractor
    before = flat(actor), flat(critic)
    learn(learner, 1)
    # Adam's first step moves a weight by its learning rate at most.
    moves = [
        (flat(net) - old).abs().max().item()
        for net, old in zip((actor, critic), before, strict=True)
    ]
    assert moves == pytest.approx([1e-3, 1e-2], rel=0.05)


def test_the_tutorials_networks_have_their_sizes():
    classic = policy.build(settings("classic"), "pixels")
    assert isinstance(classic.features_extractor, networks.ClassicNet)
    convolutions = 4 * 32 * 9 + 32 * 64 * 9 + 64 * 128 * 9 + 128 * 256 * 9 + 32 + 64 + 128 + 256
    heads = 2 * (513 * 64 + 65 * 64) + 65 * 7 + 65
    assert len(flat(classic)) == convolutions + 6401 * 512 + heads
    one = 4 * 32 * 9 + 3 * 32 * 32 * 9 + 4 * 32 + 1153 * 512
    assert len(flat(policy.build(settings("textbook"), "pixels"))) == 2 * one + 513 * 7 + 513


@pytest.mark.parametrize("device", ["cpu", cuda])
def test_ppo_learns_to_get_further(device):
    learner, progress = Learner(settings(None, obs="tiles", device=device), [], (0, 0)), []
    learn(
        learner,
        24,
        lambda: progress.append(np.mean([i["progress"] for i in learner.recent] or [0])),
    )
    assert progress[-1] > 900 > progress[4]


@pytest.mark.parametrize("device", ["cpu", cuda])
def test_a_student_comes_to_agree_with_its_teacher_and_takes_its_turns(device):
    learner = Learner(settings(device=device), [], (0, 0))
    for name in ("ppo", "teacher"):
        learner.networks[name].action_net.bias.data[3] = 4
    learner.anneal(0.5)
    gaps, turns = [], []

    def note():
        gaps.append(learner.ppo.logger.name_to_value["train/student_kl"])
        turns.append(learner.ppo.is_playing)

    learn(learner, 10, note)
    assert gaps[-1] < gaps[0] / 4
    assert sum(turns) == len(turns) / 2
