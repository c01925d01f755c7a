"""Checkpoints: tensors and a small JSON header in one safetensors file. Loading runs no code."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import Tensor, nn

from mariorl import files
from mariorl.config.settings import Settings
from mariorl.errors import InputError
from mariorl.game import tiles
from mariorl.learn.recent import Ended
from mariorl.networks.policy import Tensors
from mariorl.runs.folder import Run

FORMAT = 3
_FORMAT_1_TILE_LAYER = (192, 1024)
_DIGEST_DIGITS, _SCALE = 16, ":scale"
MAX_BYTES = 200_000_000

Natural = Annotated[int, Field(ge=0, le=10**15)]
type Ending = Literal["target", "steps", "minutes"]


class Reached(NamedTuple):
    """A moment at which a target was confirmed."""

    target: float
    step: Natural
    seconds: float


class TrainState(BaseModel):
    """How far a run has come."""

    model_config = ConfigDict(allow_inf_nan=False)

    step: Natural = 0
    seconds: Annotated[float, Field(ge=0)] = 0.0
    annealed: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Where the schedules stand, from 0 to 1."""
    confirmed: float = 0.0
    """The target whose test the best weights have passed, or 0."""
    reached: list[Reached] = []
    """Each time that a target was confirmed, whatever has become of those weights."""
    target_tries: Natural = 0
    """How often the target has been tested. Each try makes the next one stricter."""
    finished: Ending | None = None
    """What ended the run, if it has ended."""
    evaluated_step: Natural = 0
    evaluating: Natural = 0
    """Steps that all evaluations have played."""
    last_evaluating: Natural = 0
    """Steps of the last one's first round."""
    recent_episodes: list[Ended] = []
    """The last training episodes. Only `latest` has them."""


@dataclass(frozen=True)
class Checkpoint:
    """The contents of one file."""

    path: Path
    state: TrainState
    tensors: Tensors

    @cached_property
    def digest(self) -> str:
        """What tells the agent's weights from any others. A step cannot: a resume may repeat it."""
        agent = self.parts().get("policy", {})
        data = (agent[name].float().contiguous().numpy().tobytes() for name in sorted(agent))
        return hashlib.sha256(b"".join(data)).hexdigest()[:_DIGEST_DIGITS]

    def parts(self) -> dict[str, Tensors]:
        """The tensors by their prefixes, as `save` takes them."""
        parts: dict[str, Tensors] = {}
        for key, tensor in self.tensors.items():
            prefix, _, name = key.partition(".")
            parts.setdefault(prefix, {})[name] = tensor
        return parts

    def part(self, prefix: str, like: Mapping[str, Tensor]) -> Tensors:
        """The tensors under a prefix, which must have the names and shapes of `like`."""
        if not self.tensors:
            raise InputError(f"checkpoint {self.path} has no weights yet: resume the run first")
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

    def restore(self, prefix: str, live: Tensors) -> None:
        """Copy the tensors under a prefix into live ones."""
        for key, tensor in self.part(prefix, live).items():
            live[key].copy_(tensor)


def halved(tensors: Tensors) -> Tensors:
    """Weights in float16, for half the size."""
    return {name: t.half() if t.is_floating_point() else t for name, t in tensors.items()}


def quantised(tensors: Tensors) -> Tensors:
    """`halved`, but each row of a layer's weights in 8 bits, with its scale. `load` undoes that."""
    small = halved(tensors)
    for name, tensor in tensors.items():
        if tensor.ndim > 1:
            scale = tensor.float().abs().amax(tuple(range(1, tensor.ndim)), keepdim=True) / 127
            small[name] = (tensor / scale.clamp(min=1e-30)).round().to(torch.int8)
            small[name + _SCALE] = scale
    return small


def save(path: Path, state: TrainState, parts: Mapping[str, Tensors], **texts: str) -> None:
    """Replace the file whole or not at all. The `texts` go into its metadata."""
    tensors = {
        f"{prefix}.{key}": tensor.to("cpu", memory_format=torch.contiguous_format, copy=True)
        for prefix, part in parts.items()
        for key, tensor in part.items()
    }
    header = json.dumps({"format": FORMAT, **state.model_dump()})
    files.write(path, safetensors.torch.save(tensors, {"mariorl": header, **texts}))


def _migrated(tensors: Tensors, written_in: int, settings: Settings) -> Tensors:
    """An older format's tensors, as today's would be."""
    for key, tensor in tensors.items():
        if written_in <= 1 and tensor.shape == _FORMAT_1_TILE_LAYER:
            # The tile observation has since grown at its end. Zero weights ignore what was added.
            tensors[key] = nn.functional.pad(tensor, (0, tiles.SIZE - tensor.shape[1]))
        if written_in <= 2 and key.startswith("policy.action_net."):
            tensors[key] = tensor.float() * settings.temperature  # it was part of these weights
    if written_in <= 2 and settings.frozen_teachers:  # the student was kept in PPO's place
        return {re.sub("^ppo", "student", key): tensor for key, tensor in tensors.items()}
    return tensors


def state_of(run: Run, name: str) -> TrainState:
    """Where a run stood at one of its checkpoints, whose tensors are not read."""
    return load(run, name, has_tensors=False).state


def load(run: Run, name: str | Path = "best", has_tensors: bool = True) -> Checkpoint:
    """One of a run's checkpoints, by its name or its file. A trainer may replace it meanwhile."""
    path, settings = name if isinstance(name, Path) else run.checkpoint(name), run.settings()
    if not path.is_file():
        raise InputError(f"there is no checkpoint {path}: train for longer, or pick another")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"checkpoint {path} is over the limit of {MAX_BYTES:,} bytes: use another")
    damaged = InputError(
        f"checkpoint {path} is damaged or cut short: use an intact copy, or another"
    )
    try:
        # For torch, safetensors would open the file a second time, perhaps after it was replaced.
        with safetensors.safe_open(path, "numpy") as file:
            header: dict[str, Any] = json.loads(file.metadata()["mariorl"])
            files.check_version(header["format"], FORMAT, "checkpoint", path)
            keys = file.offset_keys() if has_tensors else []
            tensors = {key: torch.from_numpy(file.get_tensor(key)) for key in keys}
        if header.get("confirmed") and "reached" not in header:
            header["reached"] = [[header[key] for key in ("confirmed", "step", "seconds")]]
        for key in [key for key in tensors if key + _SCALE in tensors]:
            scale = tensors.pop(key + _SCALE).numpy()  # numpy refuses a wrong shape as a ValueError
            tensors[key] = torch.from_numpy(tensors[key].numpy() * scale)
        tensors = _migrated(tensors, header["format"], settings)
        checkpoint = Checkpoint(path, TrainState(**header), tensors)
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError, safetensors.SafetensorError):
        raise damaged from None
    if any(tensor.float().isnan().any() for tensor in checkpoint.tensors.values()):
        raise damaged
    return checkpoint
