"""`mariorl campaign`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mariorl.cli import options as o
from mariorl.cli import terminal

if TYPE_CHECKING:
    from rich.table import Table

    from mariorl.campaign.campaigns import Job


def campaign(
    context: typer.Context,
    stage: o.Stage = None,
    seeds: Annotated[str | None, o.text("N", "Runs of each stage. Default: 1.")] = None,
    run: Annotated[Path | None, o.text("DIR", "Where the runs go. Default: runs/campaign.")] = None,
    scheduler: Annotated[
        str | None, o.text("ADDRESS", "A Dask scheduler. Default: a local one.")
    ] = None,
    preset: o.Preset = None,
    config: o.Config = None,
    assignments: o.Set = None,
    engine: o.TrainEngine = None,
    obs: o.Obs = None,
    actions: o.Actions = None,
    steps: o.Steps = None,
    minutes: o.Minutes = None,
    target: o.Target = None,
    seed: o.Seed = None,
    device: o.Device = None,
) -> int:
    """Train one agent for each stage and seed. Run it again to go on."""
    from rich.live import Live

    from mariorl import files
    from mariorl.campaign import campaigns

    path = files.expand_home(run or campaigns.HOME)
    jobs = campaigns.plan(o.training(context), seeds, path)
    console, states = terminal.console(), [job.state for job in jobs]

    def show() -> None:
        for index, job in enumerate(jobs):
            if job.state != states[index] and (
                job.state in ("done", "failed") or not console.is_terminal
            ):
                console.print("  ".join(_cells(job)).rstrip(), soft_wrap=True)
            states[index] = job.state
        active = [job for job in jobs if job.state in ("starting", "training")]
        live.update(_table(active, f"{states.count('done')} of {len(jobs)} done"))

    try:
        with Live(console=console, transient=True, refresh_per_second=1) as live:
            campaigns.run_jobs(jobs, path, scheduler, show)
    except KeyboardInterrupt:
        print("Stopped. Run the same command to go on.")
        return terminal.INTERRUPTED
    console.print(_table(jobs, "Clear rates are of 100 episodes, with a 95% interval."))
    print(f"Next: {terminal.command('report', path)}")
    return terminal.FAILED if "failed" in states else 0


def _cells(job: "Job") -> list[str]:
    progress = job.progress
    if job.state == "done":
        figures = [
            f"{progress['trained_steps']:,}",
            terminal.clock(60 * progress["minutes"]),
            terminal.rate(progress),
        ]
    elif job.state == "training":
        recent = (
            "" if progress["clear_rate"] is None else f"{progress['clear_rate']:.0%} in training"
        )
        figures = [f"{progress['step']:,}", terminal.clock(progress["seconds"]), recent]
    else:
        figures = ["", "", progress.get("error", "")]
    return [job.run.name, job.state, *figures]


def _table(jobs: list["Job"], caption: str) -> "Table":
    from rich.table import Table

    table = Table("Run", "State", "Steps", "Time", "Clear rate", caption=caption, box=None)
    for job in jobs:
        table.add_row(*_cells(job))
    return table
