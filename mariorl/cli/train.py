"""`mariorl train`."""

from pathlib import Path
from typing import Annotated, Any

from mariorl.cli import options as o
from mariorl.cli import terminal

_ENDINGS = {
    "target": "Reached the target",
    "steps": "Used all the steps",
    "minutes": "Used all the minutes",
    "interrupted": "Stopped and saved",
}
_HEAD_START = "This is slow to learn from nothing. A new run with --init generalist is quicker."


@o.taking(o.TRAINING)
def train(
    run: Annotated[
        Path | None, o.text("DIR", "The run's folder. Default: a new one in ./runs.")
    ] = None,
    resume: Annotated[
        bool, o.flag("--resume", "Go on with the run, or with the newest one.")
    ] = False,
    init: Annotated[
        str | None, o.text("RUN", "Start from a run's best weights, or: pretrained, generalist.")
    ] = None,
    teachers: Annotated[
        str | None, o.text("DIR", "Distil a campaign's tile agents, or: pretrained, generalist.")
    ] = None,
    **options: Any,
) -> int:
    """Train an agent."""
    from mariorl import api
    from mariorl.cli.progress import watching
    from mariorl.config import sources
    from mariorl.config.settings import Choices

    values = o.settings(options)
    asked = sources.checked(Choices, values)  # so that no key is taken for an argument below
    is_ours = asked.route and asked.engine == "fast" and not asked.is_endless
    could_start_ahead = is_ours and asked.target and not (init or teachers or resume)
    with watching(_HEAD_START if could_start_ahead else "") as watcher:
        done = api.train(
            run=run,
            resume=resume,
            init=init,
            teachers=teachers,
            watcher=watcher,
            started=terminal.STARTED,
            **values,
        )
    path, resuming = done.run.path, terminal.command("train", "--run", done.run.path, "--resume")
    where = f"at step {done.step:,}, after {terminal.clock(done.seconds)}"
    if done.was_finished:
        print(f"{path} has already finished, {where}.")
        print(f"To go on, give more --steps or --minutes, or a higher --target, to: {resuming}")
        return 0
    print(f"{_ENDINGS[done.ending]} {where}. The run is in {path}")
    if done.ending == "interrupted":
        print(f"To go on: {resuming}")
        return terminal.INTERRUPTED
    if done.ending != "target":
        from mariorl.report import findings

        for advice in findings.lag(done.run):
            print(advice)
    print(f"Next: {terminal.command('eval', path)}")
    return 0
