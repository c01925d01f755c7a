"""`mariorl replay`."""

from pathlib import Path
from typing import Annotated

import typer

from mariorl.cli import options as o
from mariorl.cli import terminal
from mariorl.errors import InputError


def replay(
    context: typer.Context,
    tape: Annotated[Path, typer.Argument(metavar="TAPE", help="A tape's JSON file.")],
    engine: Annotated[str, o.text("E", "nespy (default) or fast.")] = "nespy",
    out: Annotated[Path | None, o.text("FILE", "Also film it, as .mp4 or .gif.")] = None,
    mute: o.Mute = False,
    json: o.Json = False,
) -> None:
    """Play a tape and say how it ends."""
    from mariorl import files, tapes
    from mariorl.config import sources
    from mariorl.config.game import Protocol
    from mariorl.film.choices import RecordOptions
    from mariorl.game.stages import GAME

    protocol = sources.checked(Protocol, {"engine": engine})
    loaded = tapes.load(files.expand_home(tape))
    if out:
        out = files.expand_home(out)
        context.with_resource(files.output(out, ".mp4", ".gif"))
    is_game = loaded.level == GAME
    if is_game and out and out.suffix.lower() == ".gif":
        raise InputError("a whole game is too long for a GIF: name an .mp4")
    from mariorl.envs.game_replay import GameReplay
    from mariorl.envs.replay import Replay

    playing = (GameReplay if is_game else Replay)(loaded, protocol.engine)
    with terminal.progress() as progress:
        if out:
            from mariorl.film import video

            zoom = RecordOptions(gif=out.suffix.lower() == ".gif", game=is_game).zoom
            video.write(out, video.reporting(playing.film(), loaded, progress), zoom, mute)
        else:
            for played, _ in enumerate(playing.steps()):
                progress("Replaying", played / len(loaded.buttons))
    summary = playing.summary()
    if json:
        terminal.print_json(summary)
        return
    print("{}: {outcome} after {frames:,} frames, at x={x}".format(loaded.level.name, **summary))
    if is_game:
        print(
            "It cleared {stages} of the 32 stages in order, with {deaths} deaths.".format(**summary)
        )
    if loaded.source == "search":
        print("This is a route found by search, not an agent's play.")
    if loaded.source == "human":
        print("A person played this, not an agent.")
    if out:
        print(f"Wrote {out}")
