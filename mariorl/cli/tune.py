"""`mariorl tune`."""

from pathlib import Path
from typing import Annotated, Any

from mariorl.cli import options as o
from mariorl.cli import terminal


def _verdict(best: dict[str, Any]) -> str:
    if best["reached"]:
        return "{reached} reached the target. The best is trial {trial}, in {steps:,.0f} steps:"
    ranking = "The highest clear rate after {budget:,} steps is trial {trial}'s, {clear_rate:.0%}:"
    if best["target"] is None:
        return f"There was no target. {ranking}"
    return (
        "No trial reached the target of {target:.0%}. To compare steps, search in another --run "
        "with more --steps or a lower --target.\n" + ranking
    )


@o.taking(o.TRAINING)
def tune(
    trials: Annotated[str | None, o.text("N", "How many runs to try. Default: 20.")] = None,
    run: Annotated[Path | None, o.text("DIR", "Where the trials go. Default: runs/tune.")] = None,
    scheduler: o.Scheduler = None,
    **options: Any,
) -> int:
    """Search for settings that reach the target in fewer steps. Run it again to go on."""
    from mariorl import files
    from mariorl.campaign import tuning
    from mariorl.cli import jobs as display

    search = tuning.Search(o.settings(options), trials, files.expand_home(run or tuning.HOME))
    try:
        with display.following(search.jobs) as show:
            best = search.run(scheduler, show)
    except KeyboardInterrupt:
        print("Stopped. Run the same command to go on.")
        return terminal.INTERRUPTED
    print("{complete} trials finished, {pruned} were pruned and {fail} failed.".format(**best))
    print(_verdict(best).format(**best))
    for key, value in best["settings"].items():
        print(f"  {key} = {value}")
    print("The best of many trials was partly lucky, so measure it again on other seeds:")
    print(
        f"Next: {terminal.command('campaign', '--config', search.path / tuning.BEST, '--seeds', 3)}"
    )
    return terminal.FAILED if best["fail"] else 0
