"""`mariorl record`."""

from pathlib import Path
from typing import Annotated, Any

from mariorl.cli import options as o
from mariorl.cli import terminal
from mariorl.errors import InputError


@o.taking(o.PLAY)
def record(
    run: o.RunFolder = None,
    out: Annotated[Path, o.text("DIR", "Where videos and tapes go. Default: video/.")] = Path(
        "video"
    ),
    episodes: Annotated[
        str | None, o.text("N", "Film N episodes of each stage. Default: 1.")
    ] = None,
    episode: Annotated[str | None, o.text("I", "Film episode I of eval, counted from 0.")] = None,
    until_clear: Annotated[
        bool, o.flag("--until-clear", "Film only the first clear, in 100 tries or --episodes.")
    ] = False,
    quickest: Annotated[str | None, o.text("N", "Film only the quickest of N clears.")] = None,
    trim: Annotated[bool, o.flag("--trim", "Cut the film to the play itself.")] = False,
    gif: Annotated[bool, o.flag("--gif", "Write a GIF instead of an MP4.")] = False,
    mute: o.Mute = False,
    overlay: o.Overlay = False,
    ghosts: Annotated[str | None, o.text("N", "Film N attempts in one picture.")] = None,
    reel: Annotated[
        bool, o.flag("--reel", "Film the run from its first weights to its best.")
    ] = False,
    scale: Annotated[
        str | None, o.text("N", "Enlarge N times. Default: 3, 2 for --game, 1 for a GIF.")
    ] = None,
    **options: Any,
) -> None:
    """Film an agent."""
    from mariorl import api

    engine = options["engine"]
    options.update(episodes=episodes, episode=episode, until_clear=until_clear, overlay=overlay)
    options.update(quickest=quickest, trim=trim)
    film: dict[str, Any] = {"out": out, "gif": gif, "mute": mute, "scale": scale, "ghosts": ghosts}
    unused = [key for key, value in options.items() if value and key not in ("stage", "engine")]
    if reel and unused:
        flag = unused[0].replace("_", "-")
        raise InputError(f"--reel chooses its own weights and episodes: leave out --{flag}")
    with terminal.progress() as progress:
        if reel:
            videos = api.reel(run, stage=options["stage"], engine=engine, progress=progress, **film)
        else:
            videos = api.record(run, progress=progress, **film, **options)
    for video in videos:
        print(f"Wrote {video}")
    if options["game"]:
        tape = videos[0].with_suffix(".json")
        print(f"To check the whole of it on bare nes-py: {terminal.command('replay', tape)}")
    elif not reel and (engine or "fast").strip().lower() == "fast":
        print("A sample of the tapes replays on unmodified gym-super-mario-bros, with equal RAM.")
