"""Options that several commands share. Values stay text, and the settings' own checks read them."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, get_args

import typer


def text(metavar: str, help: str, *names: str) -> Any:
    """An option with a value."""
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


def flag(name: str, help: str) -> Any:
    """An option with none."""
    return typer.Option(name, help=help)


Stage = Annotated[
    str | None,
    text(
        "STAGES",
        "1-1, or 1-1,1-2, or 1-1..2-4, or all. The Lost Levels: L1-1, or lost. "
        "Levels: my.txt, a folder, G17, G0..G99, or generated.",
        "--stage",
        "--level",
    ),
]
Seed = Annotated[str | None, text("N", "Where all randomness comes from. Default: 0.")]
Json = Annotated[bool, flag("--json", "Print one JSON object and nothing else.")]

Scheduler = Annotated[str | None, text("ADDRESS", "A Dask scheduler. Default: a local one.")]
Actions = Annotated[
    str | None, text("SET", "right, simple, complex or a list. Default: simple, or more if needed.")
]
RunFolder = Annotated[
    Path | None,
    typer.Argument(
        metavar="[RUN]", help="A run, a campaign or an exported agent. Default: the newest run."
    ),
]
Runs = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[RUN]...", help="Runs or campaigns. Default: the newest run."),
]
Mute = Annotated[bool, flag("--mute", "Leave out the sound.")]
Overlay = Annotated[
    bool, flag("--overlay", "Show the buttons, and what the network sees and thinks.")
]


def _word(metavar: str, help: str) -> Any:
    return Annotated[str | None, text(metavar, help)]


TRAINING = {
    "stage": Stage,
    "preset": _word("NAME", "plain, classic, textbook or smoke."),
    "config": _word("FILE", "Settings in TOML, such as a run's config.toml."),
    "set": Annotated[list[str] | None, text("KEY=VALUE", "Any setting.")],
    "engine": _word("E", "fast (default) or nespy."),
    "obs": _word("O", "What the agent sees: pixels (default) or tiles."),
    "actions": Actions,
    "steps": _word("N", "Stop after N steps in all. Default: 12M, or 1M for a trial of tune."),
    "minutes": _word("M", "Stop after M minutes. Alone, it lifts the step limit."),
    "target": _word("RATE", "Stop at this clear rate, or off. Default: 0.9."),
    "seed": Seed,
    "device": _word("D", "auto (default; for jobs, the CPU), cpu, cuda or mps."),
}
AGENT = {
    "checkpoint": _word("NAME", "best (default), latest, or a kept step."),
    "pretrained": Annotated[bool, flag("--pretrained", "Use the agents that come with mariorl.")],
    "generalist": Annotated[bool, flag("--generalist", "Use the bundled agent for new levels.")],
    "obs": _word("O", "With a bundled agent: pixels or tiles."),
    "stage": Stage,
}
PLAY = AGENT | {
    "game": Annotated[bool, flag("--game", "Play the whole game, from the title screen on.")],
    "seed": Seed,
    "engine": TRAINING["engine"],
    "deterministic": Annotated[bool, flag("--deterministic", "Always take the likeliest action.")],
    "sticky": _word("P", "The chance that buttons stick for a frame. Default: 0.25."),
    "idle_frames": _word("N", "First wait up to N frames. Default: 30."),
}


def taking(group: dict[str, Any]) -> Callable[[Any], Any]:
    """Give a command a group of options, which it gets as its `**options`."""

    def decorate(command: Any) -> Any:
        *own, _ = signature(command).parameters.values()
        for name, kind in group.items():
            default = False if get_args(kind)[0] is bool else None
            own.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind))
        command.__signature__ = Signature(own)
        return command

    return decorate


def settings(options: dict[str, Any]) -> dict[str, Any]:
    """The settings that the preset, the file and the flags of `TRAINING` give."""
    from mariorl.config import sources

    preset, file, pairs = (options.pop(key) for key in ("preset", "config", "set"))
    return sources.given(
        preset, file, sources.assignments(pairs or ()) | sources.normalised(options)
    )
