"""Checkpoints: tensors and a small JSON header in one safetensors file. Loading runs no code."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from mariorl import files
from mariorl.errors import InputError

FORMAT = 1
MAX_BYTES = 200_000_000
_MAX_HEADER_BYTES = 1_000_000

Natural = Annotated[int, Field(ge=0, le=10**15)]
type Tensors = dict[str, Tensor]


class TrainState(BaseModel):
    """How far a run has come."""

    model_config = ConfigDict(allow_inf_nan=False)

    step: Natural = 0
    seconds: Annotated[float, Field(ge=0)] = 0.0
    annealed: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Where the schedules stand, from 0 to 1."""
    best: tuple[float, float] = (-1.0, -1.0)
    """The best evaluation's clear rate, and the mean progress of its failures."""
    confirmed: float = 0.0
    """The highest clear rate that fresh seeds have confirmed."""
    finished: Literal["target", "steps", "minutes"] | None = None
    """What ended the run, if it has ended."""
    evaluated_step: Natural = 0
    evaluating: Natural = 0
    """Steps that all evaluations have played."""
    last_evaluating: Natural = 0
    """Steps that the last one played, without its confirmation."""


@dataclass(frozen=True)
class Checkpoint:
    """The contents of one file."""

    path: Path
    state: TrainState
    tensors: Tensors

    def part(self, prefix: str, like: Mapping[str, Tensor]) -> Tensors:
        """The tensors under a prefix, which must have the names and shapes of `like`."""
        found = {key: self.tensors.get(f"{prefix}.{key}") for key in like}
        for key, tensor in found.items():
            if tensor is None or tensor.shape != like[key].shape:
                raise InputError(
                    f"checkpoint {self.path} does not fit these settings at {prefix}.{key}: "
                    "use the obs, actions and network that it was trained with"
                )
        return {
            key: tensor.to(like[key].dtype) for key, tensor in found.items() if tensor is not None
        }

    def restore(self, prefix: str, network: nn.Module) -> None:
        """Load a network's weights."""
        network.load_state_dict(self.part(prefix, weights(network)), strict=False)


def weights(network: nn.Module) -> Tensors:
    """A network's weights, with a shared layer listed once."""
    return {name: weight.detach() for name, weight in network.named_parameters()}


def save(path: Path, state: TrainState, parts: Mapping[str, Tensors]) -> None:
    """Replace the file whole or not at all."""
    tensors = {
        f"{prefix}.{key}": tensor.to("cpu", memory_format=torch.contiguous_format, copy=True)
        for prefix, part in parts.items()
        for key, tensor in part.items()
    }
    header = json.dumps({"format": FORMAT, **state.model_dump()})
    files.write(path, safetensors.torch.save(tensors, {"mariorl": header}))


def load(path: Path) -> Checkpoint:
    """Read a checkpoint in one go, so that a trainer may replace it meanwhile."""
    if not path.is_file():
        raise InputError(f"there is no checkpoint {path}: train for longer, or pick another")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"checkpoint {path} is over the limit of {MAX_BYTES:,} bytes: use another")
    damaged = InputError(
        f"checkpoint {path} is damaged or cut short: use an intact copy, or another"
    )
    data = path.read_bytes()
    try:
        length = min(int.from_bytes(data[:8], "little"), _MAX_HEADER_BYTES)
        header: dict[str, Any] = json.loads(
            json.loads(data[8 : 8 + length])["__metadata__"]["mariorl"]
        )
        files.check_version(header["format"], FORMAT, "checkpoint", path)
        checkpoint = Checkpoint(path, TrainState(**header), safetensors.torch.load(data))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError, safetensors.SafetensorError):
        raise damaged from None
    if any(tensor.float().isnan().any() for tensor in checkpoint.tensors.values()):
        raise damaged
    return checkpoint
