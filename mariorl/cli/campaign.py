"""`mariorl campaign`."""

from pathlib import Path
from typing import Annotated, Any

from mariorl.cli import options as o
from mariorl.cli import terminal


@o.taking(o.TRAINING)
def campaign(
    seeds: Annotated[str | None, o.text("N", "Runs of each stage. Default: 1.")] = None,
    run: Annotated[Path | None, o.text("DIR", "Where the runs go. Default: runs/campaign.")] = None,
    init: Annotated[str | None, o.text("generalist", "Start each run from that agent.")] = None,
    scheduler: o.Scheduler = None,
    **options: Any,
) -> int:
    """Train one agent for each stage and seed, and for each value in --set KEY=A,B."""
    from mariorl import files
    from mariorl.campaign import campaigns, dispatch
    from mariorl.campaign.jobs import device as device_of
    from mariorl.cli import jobs as display

    path = files.expand_home(run or campaigns.HOME)
    jobs = campaigns.plan(o.settings(options), seeds, path, init)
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
