"""From what a user names to the agent that plays each stage. Torch is imported last."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mariorl import compiling, files
from mariorl.config import sources
from mariorl.config.game import GameSettings, Protocol
from mariorl.errors import InputError
from mariorl.evaluation import bundle
from mariorl.levels.selection import Selection
from mariorl.networks.custom import Custom
from mariorl.runs import folder
from mariorl.runs.folder import Run

if TYPE_CHECKING:
    from mariorl.evaluation.agents import Agent, Team

type Source = Any
"""An `Agent`, a `Run` or a path, anything with a `run` or with SB3's `predict`, a function, or None
for the run under ./runs that trained last."""

_OF_A_MODEL = ("obs", "actions", "screen", "frame_skip", "max_pool", "rich_tiles", "env")
_OF_A_RUN = ("checkpoint", "pretrained", "generalist", "obs", "network")


def run_of(
    source: Source = None, checkpoint: str | None = None, pretrained: bool = False,
    stage: str | None = None, obs: str | None = None, generalist: bool = False,
) -> Run:  # fmt: skip
    """The run that holds the agent: a bundled one, a campaign's for the stage, or the one named."""
    bundled = "--generalist" if generalist else "--pretrained" if pretrained else None
    if bundled and (source or checkpoint):
        raise InputError(f"{bundled} takes no run and no --checkpoint: leave out one or the other")
    if obs and not bundled:
        raise InputError(
            "--obs picks among bundled agents, and a run has its own: add --pretrained"
        )
    wanted = sources.checked(GameSettings, sources.normalised({"stage": stage, "obs": obs}))
    if wanted.obs == "rgb":
        raise InputError("no bundled agent plays from rgb: use --obs pixels or tiles")
    if generalist:
        return bundle.generalist(obs and wanted.obs)
    if pretrained:
        return bundle.best(wanted.levels[0], obs and wanted.obs)
    if _is_campaign(source):
        return folder.by_stage(Path(source), wanted.levels[:1])[wanted.levels[0]]
    if source is None or isinstance(source, Path | str):
        return folder.find(source)
    if not isinstance(run := getattr(source, "run", source), Run):
        raise InputError(
            f"a {type(source).__name__} is no agent: pass a run's path, or a model with predict"
        )
    return run


def path_of(source: Source) -> Path:
    """Where a run, a campaign or an exported agent is."""
    if hasattr(source, "predict"):
        raise InputError(
            f"a table is of stored runs, and a {type(source).__name__} in memory is none: "
            "pass a run's path, or measure this one with mariorl.evaluate"
        )
    return files.expand_home(source) if isinstance(source, Path | str) else run_of(source).path


def _is_campaign(source: Source) -> bool:
    return isinstance(source, Path | str) and folder.is_campaign(Path(source))


def load(
    source: Source = None, checkpoint: str | None = None, pretrained: bool = False,
    stage: str | None = None, obs: str | None = None, network: type | None = None,
    generalist: bool = False,
) -> "Agent":  # fmt: skip
    """One agent."""
    run, custom = run_of(source, checkpoint, pretrained, stage, obs, generalist), Custom(network)
    custom.check_network(run.settings().network)
    run.checkpoint(checkpoint or "best")  # these mistakes need no torch
    compiling.begin(run.settings())
    from mariorl.evaluation import agents

    name = f"bundled {run.name}" if run.path.parent == bundle.HOME else None
    return agents.load(run, checkpoint or "best", name, custom)


def team(source: Source, options: dict[str, Any]) -> tuple["Team", Protocol]:
    """Each level's agent and the protocol, from the options of `evaluate`."""
    given, is_model = sources.normalised(options), hasattr(source, "predict") or callable(source)
    if given.get("game") and given.get("obs") == "rgb":
        raise InputError("a whole game has no obs=rgb: measure its stages, with stage=all")
    if given.get("game") and "stage" in given:
        raise InputError("--game plays every stage in turn: leave out --stage")
    given |= {"stage": "all"} if given.get("game") else {}
    which = {
        key: given.pop(key) for key in (_OF_A_MODEL if is_model else _OF_A_RUN) if key in given
    }
    protocol = sources.checked(Protocol, given)
    is_bundled = which.get("pretrained") or which.get("generalist")
    if is_model or not (is_bundled or _is_campaign(source)):
        one = _around(source, which, protocol) if is_model else load(source, **which)
        return dict.fromkeys(protocol.levels(one.settings.levels), one), protocol
    levels, network = protocol.levels(GameSettings().levels), which.pop("network", None)
    if _is_campaign(source) and not (is_bundled or which.get("obs")):
        runs = folder.by_stage(Path(source), levels)
    else:
        runs = {level: run_of(source, stage=Selection([level]), **which) for level in levels}
    opened = {run: load(run, which.get("checkpoint"), network=network) for run in {*runs.values()}}
    return {level: opened[run] for level, run in runs.items()}, protocol


def _around(model: Any, given: dict[str, Any], protocol: Protocol) -> "Agent":
    from mariorl.evaluation import agents, own_models

    if not isinstance(model, agents.Agent):
        return own_models.agent(model, given, protocol.deterministic)
    for key in given:
        raise InputError(f"{key}= is for a model of your own, not for an agent: leave it out")
    return model
