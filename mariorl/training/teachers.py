"""Finished tile agents as teachers. A run keeps its own copy of them, so that it can be moved."""

from collections.abc import Mapping
from functools import cache

import torch

from mariorl.config.game import Protocol
from mariorl.config.seeds import Stream
from mariorl.config.settings import Settings
from mariorl.evaluation import measuring
from mariorl.evaluation.agents import Agent, Team
from mariorl.evaluation.players import PolicyPlayer
from mariorl.game.level import Level
from mariorl.networks import policy
from mariorl.networks.policy import Policy, Tensors
from mariorl.runs import checkpoints
from mariorl.runs.folder import Run
from mariorl.tapes import Tape

FILE = "teachers.safetensors"
_SHARED = "all"  # the name of a teacher of every level
_TRIES = 16
_NEVER = -20.0  # the logit of an action that a teacher does not have


def _weights(source: Run, buttons: tuple[int, ...]) -> Tensors:
    """A teacher with the student's actions. It teaches at a temperature of 1."""
    own = source.settings()
    weights = checkpoints.load(source).part("policy", policy.weights(policy.build(own)))
    places = [buttons.index(pressed) for pressed in own.buttons]
    for name, absent in (("action_net.weight", 0.0), ("action_net.bias", _NEVER)):
        head = torch.full((len(buttons), *weights[name].shape[1:]), absent)
        head[places] = weights[name]
        weights[name] = head
    return weights


def gather(sources: Mapping[Level, Run], settings: Settings) -> dict[str, Tensors]:
    """Each stage's teacher, as `checkpoints.save` takes them."""
    if len(runs := set(sources.values())) == 1:
        return {_SHARED: checkpoints.halved(_weights(runs.pop(), settings.buttons))}
    return {
        level.name: checkpoints.halved(_weights(source, settings.buttons))
        for level, source in sources.items()
    }


def load(run: Run, settings: Settings) -> dict[Level, Policy]:
    """The run's teachers, on the CPU."""
    stored = checkpoints.load(run, run.file(FILE))

    @cache
    def named(name: str) -> Policy:
        stored.restore(name, policy.weights(teacher := policy.build(settings.as_tiles())))
        return teacher

    is_shared = _SHARED in stored.parts()
    return {level: named(_SHARED if is_shared else level.name) for level in settings.levels}


def team(run: Run) -> Team:
    """Who taught a run's best weights on each level, each at the student's temperature."""
    settings = run.settings()
    if settings.frozen_teachers:
        found = load(run, settings) if run.file(FILE).exists() else {}
    elif "teacher" in (best := checkpoints.load(run)).parts():
        best.restore("teacher", policy.weights(teacher := policy.build(settings.as_tiles())))
        found = dict.fromkeys(settings.levels, teacher)
    else:
        return {}
    for teacher in found.values():
        teacher.temperature = settings.temperature
    each = {teacher: _as_agent(teacher, settings) for teacher in found.values()}
    return {level: each[teacher] for level, teacher in found.items()}


def _as_agent(teacher: Policy, settings: Settings) -> Agent:
    return Agent("a teacher", settings.as_tiles(), teacher, PolicyPlayer(teacher), 0)


def clear(teacher: Policy, settings: Settings, level: Level) -> Tape | None:
    """The teacher's quickest clear in a few tries, if it has one.

    Its student practises along that. A searched route may lead where the teacher fails as well.
    """
    protocol = Protocol(episodes=_TRIES, seed=settings.seed)
    played = measuring.play({level: _as_agent(teacher, settings)}, protocol, stream=Stream.ROUTE)
    clears = [result.tape for result in played if result.cleared]
    return min(clears, key=lambda tape: len(tape.buttons), default=None)
