"""`mariorl replay`."""

from pathlib import Path
from typing import Annotated

import typer

from mariorl.cli import options as o
from mariorl.cli import terminal


def replay(
    tape: Annotated[Path, typer.Argument(metavar="TAPE", help="A tape's JSON file.")],
    engine: Annotated[str, o.text("E", "nespy (default) or fast.")] = "nespy",
    out: Annotated[Path | None, o.text("FILE", "Also film it, as .mp4 or .gif.")] = None,
    mute: o.Mute = False,
    json: o.Json = False,
) -> None:
    """Play a tape and say how it ends."""
    from mariorl import files
    from mariorl.config import sources
    from mariorl.config.settings import Protocol
    from mariorl.game import tapes
    from mariorl.show.choices import RecordOptions

    protocol = sources.checked(Protocol, {"engine": engine})
    loaded = tapes.load(files.expand_home(tape))
    if out:
        out = files.expand_home(out)
        files.check_output(out, ".mp4", ".gif")
    from mariorl.envs.replay import Replay

    playing = Replay(loaded, protocol.engine)
    if out:
        from mariorl.show import video

        zoom = RecordOptions(gif=out.suffix.lower() == ".gif").zoom
        video.write(out, playing.film(), zoom, mute)
    else:
        playing.finish()
    summary = playing.summary()
    if json:
        terminal.print_json(summary)
        return
    print("{}: {outcome} after {frames:,} frames, at x={x}".format(loaded.stage, **summary))
    if loaded.source == "search":
        print("This is a route found by search, not an agent's play.")
    if loaded.source == "human":
        print("A person played this, not an agent.")
    if out:
        print(f"Wrote {out}")
