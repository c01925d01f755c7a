"""Finished tile agents as teachers. A run keeps its own copy of them, so that it can be moved."""

from collections.abc import Mapping
from contextlib import closing

import torch

from mariorl.config.seeds import Stream
from mariorl.config.settings import Protocol, Settings
from mariorl.evaluation import playing
from mariorl.game.tapes import Tape
from mariorl.learn import policy
from mariorl.learn.policy import Policy
from mariorl.runs import checkpoints
from mariorl.runs.checkpoints import Tensors, TrainState
from mariorl.runs.folder import Run

FILE = "teachers.safetensors"
_TRIES = 16
_NEVER = -20.0  # the logit of an action that a teacher does not have


def _weights(source: Run, buttons: tuple[int, ...]) -> Tensors:
    """A teacher with the student's actions, as it was before it was sharpened."""
    own = source.settings()
    weights = checkpoints.load(source.checkpoint("best")).part(
        "policy", checkpoints.weights(policy.build(own))
    )
    places = [buttons.index(pressed) for pressed in own.buttons]
    for name, absent in (("action_net.weight", 0.0), ("action_net.bias", _NEVER)):
        head = torch.full((len(buttons), *weights[name].shape[1:]), absent)
        head[places] = weights[name] / (own.sharpness if own.average else 1)
        weights[name] = head
    return weights


def gather(sources: Mapping[str, Run], settings: Settings) -> dict[str, Tensors]:
    """Each stage's teacher, as `checkpoints.save` takes them."""
    return {
        stage: checkpoints.halved(_weights(source, settings.buttons))
        for stage, source in sources.items()
    }


def save(run: Run, teachers: Mapping[str, Tensors]) -> None:
    """Write them into the run."""
    checkpoints.save(run.file(FILE), TrainState(), teachers)


def load(run: Run, settings: Settings) -> dict[str, Policy]:
    """The run's teachers, on the CPU."""
    stored = checkpoints.load(run.file(FILE))
    policies = {stage: policy.build(settings.as_tiles()) for stage in settings.stages}
    for stage, teacher in policies.items():
        stored.restore(stage, teacher)
    return policies


def clear(teacher: Policy, settings: Settings, stage: str) -> Tape | None:
    """The teacher's quickest clear in a few tries, if it has one.

    Its student practises along that. A searched route may lead where the teacher fails as well.
    """
    protocol = Protocol(stage=stage, engine="fast")
    with closing(playing.EpisodeRunner(protocol.game(settings.as_tiles()), _TRIES)) as runner:
        starts = playing.starts([stage], range(_TRIES), settings.seed, Stream.ROUTE)
        clears = [
            episode.result.tape for episode in runner.play(teacher, starts) if episode.cleared
        ]
    return min(clears, key=lambda tape: len(tape.buttons), default=None)
