"""An agent as an ONNX model, whose metadata says all that a caller needs."""

import io
import json
import warnings
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from mariorl.config import sources
from mariorl.config.game import GameSettings
from mariorl.envs.choices import OF_A_MODEL
from mariorl.errors import InputError
from mariorl.evaluation.agents import Agent
from mariorl.game import actions
from mariorl.networks.policy import Policy

SUFFIX = ".onnx"
_USAGE = (
    "mariorl.wrap(env, THIS_FILE) makes the observations from a gym-super-mario-bros environment, "
    "and takes an action's index. Give a batch of them, as they are, and sample each action from "
    "its row of probabilities. Elsewhere, hold its byte of `buttons` for `frame_skip` frames. "
    "docs/observations.md in mariorl describes the observations that `game` names."
)


class _Heads(nn.Module):
    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        log_probs, values = self.policy.heads(observations.float(), exact=True)
        return log_probs.exp(), values[:, 0]


def _check_installed() -> None:
    if not find_spec("onnx"):
        raise InputError("ONNX files need the onnx package: install mariorl with its [onnx] extra")


def exported(agent: Agent) -> bytes:
    """A model from `observations` to `probabilities` and `values`."""
    _check_installed()
    import onnx

    example = torch.as_tensor(agent.policy.observation_space.sample()[None])
    names, settings, file = (
        ["observations", "probabilities", "values"],
        agent.settings,
        io.BytesIO(),
    )
    # Torch's newer exporter needs another package, and takes ten times as long.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Heads(agent.policy), (example,), file, dynamo=False,
            input_names=names[:1], output_names=names[1:], opset_version=17,
            dynamic_axes={name: {0: "batch"} for name in names},
        )  # fmt: skip
    model = onnx.load_from_string(file.getvalue())
    model.producer_name, model.producer_version = "mariorl", version("mariorl")
    facts = {
        "game": settings.model_dump(include=set(OF_A_MODEL)), "frame_skip": settings.frame_skip,
        "actions": list(map(actions.name, settings.buttons)), "buttons": settings.buttons,
        "step": agent.step, "lineage": agent.lineage.model_dump(mode="json"),
    }  # fmt: skip
    texts = {key: json.dumps(fact) for key, fact in facts.items()}
    onnx.helper.set_model_props(model, texts | {"usage": _USAGE})
    return bytes(model.SerializeToString())


def game_of(path: Path) -> GameSettings:
    """What the model in a file sees and does."""
    _check_installed()
    import onnx
    from google.protobuf.message import DecodeError

    try:
        stored = onnx.load(path, load_external_data=False).metadata_props
        return sources.game(json.loads({each.key: each.value for each in stored}["game"]))
    except (OSError, DecodeError, KeyError, json.JSONDecodeError):
        raise InputError(f"{path} is no whole model from `mariorl export`: name one") from None
