"""Options that several commands share. Values stay text, and the settings' own checks read them."""

from pathlib import Path
from typing import Annotated, Any

import typer


def text(metavar: str, help: str) -> Any:
    """An option with a value."""
    return typer.Option(metavar=metavar, help=help, show_default=False)


def flag(name: str, help: str) -> Any:
    """An option with none."""
    return typer.Option(name, help=help)


Stage = Annotated[
    str | None,
    text("STAGES", "1-1, or 1-1,1-2, or 1-1..2-4, or all. The Lost Levels: L1-1, or lost."),
]
Seed = Annotated[str | None, text("N", "Where all randomness comes from. Default: 0.")]
Json = Annotated[bool, flag("--json", "Print one JSON object and nothing else.")]

# Training.
Preset = Annotated[str | None, text("NAME", "plain, classic, textbook or smoke.")]
Config = Annotated[Path | None, text("FILE", "Settings in TOML, such as a run's config.toml.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Any setting.")]
TrainEngine = Annotated[str | None, text("E", "fast (default) or nespy.")]
Obs = Annotated[str | None, text("O", "What the agent sees: pixels (default) or tiles.")]
Actions = Annotated[
    str | None, text("SET", "right, simple, complex or a list. Default: simple, or more if needed.")
]
Steps = Annotated[str | None, text("N", "Stop after N steps in all. Default: 12M.")]
Minutes = Annotated[str | None, text("M", "Stop after M minutes. Alone, it lifts the step limit.")]
Target = Annotated[str | None, text("RATE", "Stop at this clear rate, or off. Default: 0.9.")]
Device = Annotated[str | None, text("D", "auto (default), cpu, cuda or mps.")]

Scheduler = Annotated[str | None, text("ADDRESS", "A Dask scheduler. Default: a local one.")]

# Which agent.
RunFolder = Annotated[
    Path | None,
    typer.Argument(
        metavar="[RUN]", help="A run, a campaign or an exported agent. Default: the newest run."
    ),
]
Checkpoint = Annotated[str | None, text("NAME", "best (default), latest, or a kept step.")]
Pretrained = Annotated[bool, flag("--pretrained", "Use the agents that come with mariorl.")]
BundledObs = Annotated[str | None, text("O", "With --pretrained: pixels or tiles.")]

# How it plays.
PlayEngine = Annotated[str | None, text("E", "fast (default) or nespy.")]
Deterministic = Annotated[bool, flag("--deterministic", "Always take the likeliest action.")]
Sticky = Annotated[
    str | None, text("P", "The chance that buttons stick for a frame. Default: 0.25.")
]
IdleFrames = Annotated[str | None, text("N", "First wait up to N frames. Default: 30.")]
Game = Annotated[bool, flag("--game", "Play the whole game, from the title screen on.")]
Mute = Annotated[bool, flag("--mute", "Leave out the sound.")]
Overlay = Annotated[
    bool, flag("--overlay", "Show the buttons, and what the network sees and thinks.")
]

_PLAY = ("checkpoint", "pretrained", "obs", "stage", "seed", "engine", "deterministic", "sticky")
_TRAIN = ("stage", "engine", "obs", "actions", "steps", "minutes", "target", "seed", "device")


def playing(context: typer.Context) -> dict[str, Any]:
    """The options of a command that say which agent plays, and how."""
    return {key: context.params[key] for key in (*_PLAY, "idle_frames")}


def training(context: typer.Context) -> dict[str, Any]:
    """The settings that a command's preset, file and flags give."""
    from mariorl import files
    from mariorl.config import sources

    given = context.params
    flags = sources.assignments(given["assignments"] or ())
    flags |= sources.normalised({key: given.get(key) for key in _TRAIN})
    return sources.given(
        given["preset"], given["config"] and files.expand_home(given["config"]), flags
    )
