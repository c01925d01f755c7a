"""`mariorl campaign`."""

from pathlib import Path
from typing import Annotated

import typer

from mariorl.cli import options as o
from mariorl.cli import terminal


def campaign(
    context: typer.Context,
    stage: o.Stage = None,
    seeds: Annotated[str | None, o.text("N", "Runs of each stage. Default: 1.")] = None,
    run: Annotated[Path | None, o.text("DIR", "Where the runs go. Default: runs/campaign.")] = None,
    scheduler: o.Scheduler = None,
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
    device: Annotated[str | None, o.text("D", "cpu (default), cuda or mps.")] = None,
) -> int:
    """Train one agent for each stage and seed, and for each value in --set KEY=A,B."""
    from mariorl import files
    from mariorl.campaign import campaigns, dispatch
    from mariorl.campaign.jobs import device as device_of
    from mariorl.cli import jobs as display

    path = files.expand_home(run or campaigns.HOME)
    jobs = campaigns.plan(o.training(context), seeds, path)
    waiting = [job for job in jobs if job.state != "done"]
    on_gpu = any(device_of(job.values) != "cpu" for job in waiting)
    try:
        with display.following(jobs) as show:
            folder = campaigns.opened(path, waiting)
            dispatch.run_jobs(iter(waiting), len(waiting), scheduler, show, folder, on_gpu=on_gpu)
    except KeyboardInterrupt:
        print("Stopped. Run the same command to go on.")
        return terminal.INTERRUPTED
    caption = "Clear rates are of 100 episodes, with a 95% interval."
    terminal.console().print(display.table(jobs, caption))
    print(f"Next: {terminal.command('report', path)}")
    return terminal.FAILED if any(job.state == "failed" for job in jobs) else 0
