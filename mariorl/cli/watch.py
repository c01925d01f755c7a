"""`mariorl watch`."""

from typing import Annotated

import typer

from mariorl.cli import options as o


def watch(
    context: typer.Context,
    run: o.RunFolder = None,
    episodes: Annotated[str | None, o.text("N", "Stop after N. Default: when closed.")] = None,
    overlay: o.Overlay = False,
    mute: o.Mute = False,
    checkpoint: o.Checkpoint = None,
    pretrained: o.Pretrained = False,
    obs: o.BundledObs = None,
    stage: o.Stage = None,
    seed: o.Seed = None,
    engine: o.PlayEngine = None,
    deterministic: o.Deterministic = False,
    sticky: o.Sticky = None,
    idle_frames: o.IdleFrames = None,
) -> None:
    """Watch an agent in a window, even while it trains."""
    from mariorl import api
    from mariorl.runs import folder

    options = o.playing(context) | {"episodes": episodes}
    # Found once, so that a newer run does not take its place between episodes.
    chosen = run if pretrained else folder.find(run)
    _, protocol = api.resolve_agents(chosen, options)
    from mariorl.show import watching

    limit = protocol.episodes if episodes else None
    for agent, played in watching.watch(
        lambda: api.resolve_agents(chosen, options), overlay, limit, mute
    ):
        result = played.result
        print(
            f"{result.start.stage}, step {agent.step:,}: {result.outcome} at x={result.x}",
            flush=True,
        )
