"""CUDA graphs and pinned transfers. These need a real GPU."""

import numpy as np
import pytest
import torch
from stable_baselines3.common.callbacks import CallbackList

import mariorl
from mariorl.networks import policy
from mariorl.networks.custom import Custom
from mariorl.routes import explorer
from mariorl.training import loop
from mariorl.training.parts import Parts
from tests.support import settings

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")

KINDS = {
    "tiles": {"obs": "tiles"},
    "conv": {"obs": "tiles", "network": "conv"},
    "foveated": {},
    "planes": {"rich_tiles": True},
    "taught": {"rich_tiles": True, "frozen_teachers": True, "stage": "1-1,1-3"},
}


def flat(network):
    return torch.cat([weight.detach().cpu().flatten() for weight in network.parameters()])


def learned(kind, device, callbacks=()):
    """How far some updates at falling rates move the agent."""
    small = {"n_envs": 8, "n_steps": 16, "batch_size": 32, "learning_rate": 2e-5, "route": True}
    chosen = settings(None, device=device, precision="float32", **small, **KINDS[kind])
    routes = [explorer.explore(level, chosen.buttons, seed=0) for level in chosen.levels]
    torch.manual_seed(0)
    teachers = {each: policy.build(chosen.as_tiles()) for each in chosen.levels}
    parts = Parts(
        chosen, routes, 0, Custom(callbacks=callbacks), teachers if kind == "taught" else None
    )
    before = flat(parts.learner.agent)
    loop.begin(parts, callback := CallbackList([]))
    for turn in range(4):
        parts.schedule.advance(128 * turn, 0.6 + turn / 8, [])
        parts.curriculum.segments.failure[:] = turn % 2  # so that some updates imitate
        loop.collect(parts, callback)
        parts.learner.update(parts.rollouts, lambda: True)
        parts.curriculum.after_rollout(parts.collector.slots, parts.rollouts.steps)
    assert parts.learner.agent.graphs.is_on == (device == "cuda" and not callbacks)
    return flat(parts.learner.agent) - before


@pytest.mark.parametrize("kind", KINDS)
def test_graphs_learn_what_plain_calls_and_the_cpu_do(kind, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    graphed = learned(kind, "cuda")
    for other in (learned(kind, "cuda", (CallbackList([]),)), learned(kind, "cpu")):
        assert (graphed - other).norm() < other.norm() / 20


def test_a_graph_gives_each_count_of_rows_its_own_answers_and_follows_the_weights():
    agent = Parts(settings(device="cuda", obs="tiles"), []).learner.agent
    seen = torch.from_numpy(mariorl.make_vec_env(200, obs="tiles", stage="all", seed=0).reset())
    for count in (200, 3, 128, 129, 5):
        agent.action_net.bias.data += torch.rand_like(agent.action_net.bias)
        rows = seen[-count:].cuda()
        wanted = agent.heads(rows, exact=True)[0].detach().cpu().numpy()
        assert np.allclose(agent.infer(rows, exact=True)[0], wanted, atol=1e-4)
