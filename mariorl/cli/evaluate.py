"""`mariorl eval`."""

from typing import Annotated, Any

import typer

from mariorl.cli import options as o
from mariorl.cli import terminal


def evaluate(
    context: typer.Context,
    run: o.RunFolder = None,
    episodes: Annotated[str | None, o.text("N", "Episodes of each stage. Default: 20.")] = None,
    checkpoint: o.Checkpoint = None,
    pretrained: o.Pretrained = False,
    obs: o.BundledObs = None,
    stage: o.Stage = None,
    seed: o.Seed = None,
    engine: o.PlayEngine = None,
    deterministic: o.Deterministic = False,
    sticky: o.Sticky = None,
    idle_frames: o.IdleFrames = None,
    json: o.Json = False,
) -> None:
    """Measure an agent's clear rate."""
    from rich.progress import Progress

    from mariorl import api

    console = terminal.console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Playing", total=None)
        summary = api.evaluate(
            run,
            episodes=episodes,
            on_episode=lambda _, total: bar.update(task, total=total, advance=1),
            **o.playing(context),
        )
    if json:
        terminal.print_json(summary)
    else:
        _show(summary)


def _endings(summary: dict[str, Any]) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in summary["outcomes"].items())


def _show(summary: dict[str, Any]) -> None:
    from mariorl.config.settings import Protocol

    used = summary["protocol"]
    protocol = Protocol(**{key: used[key] for key in used.keys() & Protocol.model_fields})
    changes = "; ".join(protocol.departures)
    rows = summary.get("stages", {})
    several = len({row["agent"] for row in rows.values()}) > 1
    agent = "one for each stage" if several else f"{summary['agent']}, step {summary['step']:,}"
    print(f"Agent       {agent}, from {used['obs']}")
    print(f"Protocol    {f'NOT standard: {changes}' if changes else 'standard'}", end="")
    print(f", on {protocol.engine}, seed {protocol.seed}")
    for stage, row in rows.items():
        named = f"{row['agent']:<20}" if several else ""
        print(f"  {stage}       {terminal.rate(row):<20} {named}{_endings(row)}")
    where = summary.get("stage", "all these stages")
    print(
        f"Clear rate  {terminal.rate(summary)} of {summary['episodes']} episodes of {where}", end=""
    )
    print(", with a 95% interval")
    print(f"Reward      {summary['mean_reward']:.2f} ± {summary['std_reward']:.2f}")
    print(f"Distance    {summary['mean_progress']:,.0f} pixels on average")
    print(f"Endings     {_endings(summary)}")
    if protocol.engine == "fast":
        print(
            f"Checked     {summary['episodes_on_nespy']} of the tapes replay on unmodified "
            "gym-super-mario-bros, with equal RAM"
        )
    if 2 * summary["distinct_episodes"] <= summary["episodes"]:
        print(f"Only {summary['distinct_episodes']} of them differ, so they test few situations.")
