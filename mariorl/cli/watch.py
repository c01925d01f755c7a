"""`mariorl watch`."""

import time
from functools import partial
from typing import Annotated, Any

from mariorl.cli import options as o
from mariorl.errors import InputError

_SECONDS_PER_LOOK = 0.5


@o.taking(o.PLAY)
def watch(
    run: o.RunFolder = None,
    episodes: Annotated[str | None, o.text("N", "Stop after N. Default: when closed.")] = None,
    overlay: o.Overlay = False,
    mute: o.Mute = False,
    **options: Any,
) -> None:
    """Watch an agent in a window, even while it trains."""
    from mariorl.evaluation import finding
    from mariorl.runs import folder

    if (game := options["game"]) and overlay:
        raise InputError("--game has no panel: leave out --overlay")
    # Found once, so that a newer run does not take its place between episodes.
    is_bundled = options["pretrained"] or options["generalist"]
    chosen = run if is_bundled or run else folder.find(None)
    if not (is_bundled or options["checkpoint"] or (run and folder.is_campaign(run))):
        found = finding.run_of(chosen)
        if not found.checkpoint("best").exists() and found.is_training:
            print("Waiting for the run's first weights...", flush=True)
        while not found.checkpoint("best").exists() and found.is_training:
            time.sleep(_SECONDS_PER_LOOK)
    resolve = partial(finding.team, chosen, options | {"episodes": episodes})
    _, protocol = resolve()
    from mariorl.film import watching

    limit = protocol.episodes if episodes else None
    for title, result in watching.watch(resolve, overlay, limit, mute):
        where = f"after {result.stages} stages and {sum(result.deaths)} deaths"
        print(f"{title}: {result.outcome} {where if game else f'at x={result.x}'}", flush=True)
