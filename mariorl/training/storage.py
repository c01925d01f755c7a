"""Moving a learner and its routes into a run folder and out again."""

from collections.abc import Callable

import torch

from mariorl.config import seeds
from mariorl.config.settings import Settings
from mariorl.errors import InputError
from mariorl.game import tapes
from mariorl.game.tapes import Tape
from mariorl.learn import policy, recent
from mariorl.learn.custom import BUILT_IN, Custom
from mariorl.learn.learner import Learner
from mariorl.learn.policy import Policy
from mariorl.routes import explorer
from mariorl.runs import checkpoints
from mariorl.runs.checkpoints import Checkpoint, Tensors, TrainState
from mariorl.runs.folder import Run
from mariorl.training import teachers


def route(
    run: Run, settings: Settings, stage: str, keep_going: Callable[[], bool], teacher: Policy | None
) -> Tape | None:
    """The run's route through a stage. The first time, a finished teacher or a search finds it."""
    path = run.route(stage)
    if path.exists():
        if (tape := tapes.load(path)).stage != stage:
            raise InputError(f"{path} is a tape of {tape.stage}: delete it, and it is found again")
        return tape
    seed = seeds.derive(settings.seed, seeds.Stream.ROUTE)
    found = teachers.clear(teacher, settings, stage) if teacher and keep_going() else None
    if found := found or explorer.explore(stage, settings.buttons, seed, keep_going):
        found.save(path)
    return found


def save(run: Run, name: str, state: TrainState, learner: Learner) -> None:
    """Write a checkpoint. Only `latest` holds more than the agent and its teacher."""
    kept = (
        learner.networks.keys()
        if name == "latest"
        else learner.networks.keys() & {"policy", "teacher"}
    )
    parts = {key: checkpoints.weights(learner.networks[key]) for key in kept}
    if name == "latest":
        parts |= learner.state()
        state = state.model_copy(update={"recent_episodes": recent.of(learner.ppo)})
    checkpoints.save(run.checkpoint(name), state, parts)


def save_milestone(run: Run, state: TrainState, learner: Learner) -> None:
    """Keep the agent alone, for a reel of how it learned."""
    agent = checkpoints.halved(checkpoints.weights(learner.policy))
    checkpoints.save(run.milestone(state.step), state, {"policy": agent})


def restore(checkpoint: Checkpoint, learner: Learner) -> None:
    """Load `latest`. At step 0 it has only weights to give, or only the time of a search."""
    if checkpoint.state.step or checkpoint.tensors:
        for key, network in learner.networks.items():
            checkpoint.restore(key, network)
    if checkpoint.state.step:
        for prefix, live in learner.state().items():
            for key, tensor in checkpoint.part(prefix, live).items():
                live[key].copy_(tensor)
    recent.restore(learner.ppo, checkpoint.state.recent_episodes)


def initial_weights(
    source: Run, settings: Settings, custom: Custom = BUILT_IN
) -> dict[str, Tensors]:
    """Another run's best weights, checked against the settings. Added actions start unlikely."""
    old, checkpoint = source.settings(), checkpoints.load(source.checkpoint("best"))
    added = max(len(settings.buttons) - len(old.buttons), 0)
    for key, tensor in checkpoint.tensors.items():
        if ".action_net." in key:
            rows = torch.full((added, *tensor.shape[1:]), 0.0 if tensor.ndim > 1 else -5.0)
            checkpoint.tensors[key] = torch.cat((tensor, rows))
    # PPO goes on from the averaged weights, which are all that a bundled agent has.
    origins = {"policy": "policy", "ppo": "policy"}
    if settings.teacher:
        origins |= {"ppo": "teacher", "teacher": "teacher", "student": "policy"}
    kinds = {"policy": settings, "teacher": settings.as_tiles()}
    parts = {
        key: checkpoint.part(origin, checkpoints.weights(policy.build(kinds[origin], custom)))
        for key, origin in origins.items()
    }
    if old.average:  # learning goes on from the policy before it was sharpened
        live = parts["student" if settings.teacher else "ppo"]
        live |= {
            name: tensor / old.sharpness for name, tensor in live.items() if "action_net" in name
        }
    return parts
