"""Moving a learner and its routes into a run folder and out again."""

from collections.abc import Callable

import torch

from mariorl import tapes
from mariorl.config import seeds
from mariorl.config.settings import Settings
from mariorl.errors import InputError
from mariorl.game.level import Level
from mariorl.learn import recent
from mariorl.networks import policy
from mariorl.networks.custom import BUILT_IN, Custom
from mariorl.networks.policy import Policy, Tensors
from mariorl.routes import explorer
from mariorl.runs import checkpoints
from mariorl.runs.checkpoints import Checkpoint, TrainState
from mariorl.runs.folder import Run
from mariorl.runs.lineage import Lineage
from mariorl.tapes import Tape
from mariorl.training import teachers
from mariorl.training.parts import Parts
from mariorl.training.planning import Plan

_UNLIKELY = -2.0  # the logit of an action that is added


def route(
    run: Run,
    settings: Settings,
    level: Level,
    keep_going: Callable[[], bool],
    teacher: Policy | None,
) -> Tape | None:
    """The run's route through a stage. The first time, a finished teacher or a search finds it."""
    path = run.route(level)
    if path.exists():
        if (tape := tapes.load(path)).level != level:
            raise InputError(f"{path} is of {tape.level.name}: delete it, and it is found again")
        return tape
    seed = seeds.derive(settings.seed, seeds.Stream.ROUTE)
    found = teachers.clear(teacher, settings, level) if teacher and keep_going() else None
    if found := found or explorer.explore(level, settings.buttons, seed, keep_going):
        found.save(path)
    return found


def save(run: Run, name: str, state: TrainState, parts: Parts) -> None:
    """Write a checkpoint. Only `latest` holds more than the agent and its teacher."""
    tensors = parts.state_dict()
    if name == "latest":
        state = state.model_copy(update={"recent_episodes": recent.of(parts.learner)})
    else:
        tensors = {key: tensors[key] for key in ("policy", "teacher") if key in tensors}
    checkpoints.save(run.checkpoint(name), state, tensors)


def save_milestone(run: Run, state: TrainState, agent: Policy) -> None:
    """Keep the agent alone, for a reel of how it learned."""
    halved = checkpoints.halved(policy.weights(agent))
    checkpoints.save(run.milestone(state.step), state, {"policy": halved})


def restore(checkpoint: Checkpoint, parts: Parts) -> None:
    """Load `latest`. At step 0 it has only weights to give, or only the time of a search."""
    for prefix, live in parts.state_dict().items():
        if checkpoint.state.step or prefix in checkpoint.parts():
            checkpoint.restore(prefix, live)
    recent.restore(parts.learner, checkpoint.state.recent_episodes)


def lineage(plan: Plan) -> Lineage:
    """That of a new run, before any training of its own."""
    found = Lineage()
    parents = [(run, "init") for run in (plan.init, plan.tutor) if run]
    for run, role in parents + [(run, "teacher") for run in dict.fromkeys(plan.teachers.values())]:
        best = checkpoints.load(run)
        facts = {"name": run.name, "weights": best.digest, "steps": best.state.step, "role": role}
        found = found.adopting(run.lineage(), **facts)
    return found


def initial_weights(
    source: Run, settings: Settings, custom: Custom = BUILT_IN, tutor: Run | None = None
) -> dict[str, Tensors]:
    """Another run's best weights, checked against the settings. Added actions start unlikely."""
    old, checkpoint = source.settings(), checkpoints.load(source)
    for name, tensor in checkpoints.load(tutor).parts()["policy"].items() if tutor else ():
        checkpoint.tensors[f"teacher.{name}"] = tensor
    added = max(len(settings.buttons) - len(old.buttons), 0)
    for key, tensor in checkpoint.tensors.items():
        if ".action_net." in key:
            rows = torch.full((added, *tensor.shape[1:]), 0.0 if tensor.ndim > 1 else _UNLIKELY)
            checkpoint.tensors[key] = torch.cat((tensor, rows))
    # Learning goes on from the averaged weights, which are all that a bundled agent has.
    origins = {"policy": "policy", "student" if settings.frozen_teachers else "ppo": "policy"}
    if settings.teacher:
        origins |= {"ppo": "teacher", "teacher": "teacher", "student": "policy"}
    kinds = {"policy": settings, "teacher": settings.as_tiles()}
    return {
        key: checkpoint.part(origin, policy.weights(policy.build(kinds[origin], custom)))
        for key, origin in origins.items()
    }
