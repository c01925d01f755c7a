"""Filming an agent: its episodes, its ghosts or its playthroughs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from mariorl import files
from mariorl.config.game import Protocol
from mariorl.envs.episodes import Result
from mariorl.envs.game_replay import GameReplay
from mariorl.envs.replay import Frame, Replay
from mariorl.errors import RunError
from mariorl.evaluation import measuring, referee
from mariorl.evaluation.agents import Team
from mariorl.evaluation.scores import Score
from mariorl.film import ghosts, overlay, video
from mariorl.film.choices import RecordOptions
from mariorl.film.video import reporting
from mariorl.game.stages import GAME
from mariorl.progress import Progress
from mariorl.tapes import Tape

_PLAYTHROUGHS_AT_ONCE = 4


def frames(team: Team, result: Result, engine: str, zoom: int, panel: bool) -> Iterator[Frame]:
    """Every frame of an episode or a playthrough, enlarged."""
    if panel:
        return overlay.film(team[result.start.level].settings, result, engine, zoom)
    is_game = result.start.level == GAME
    replay = GameReplay(result.tape, "fast") if is_game else Replay(result.tape, engine)
    return overlay.zoomed(replay.film(), zoom)


def _trimmed(film: Iterable[Frame], tape: Tape) -> Iterator[Frame]:
    """From the first press of a button to a moment after the ending."""
    idle, after = len(tape.buttons) - len(tape.buttons.lstrip(b"\0") or tape.buttons), 0
    for frame in film:
        if (after := after + (frame.played == len(tape.buttons))) > frame.rate:
            return
        if frame.played >= idle:
            yield frame


def _chosen(
    team: Team, protocol: Protocol, filming: RecordOptions, progress: Progress
) -> Iterator[Result]:
    """Those to film. They are played in order, so any machine finds the same clear."""
    played = measuring.play(
        team, protocol.model_copy(update={"episodes": filming.tries}), filming.episode or 0,
        progress=progress, games=_PLAYTHROUGHS_AT_ONCE if protocol.game else 1,
        keep_decisions=filming.overlay,
    )  # fmt: skip
    if not filming.clears:
        yield from played
    elif clears := list(islice((each for each in played if each.cleared), filming.clears)):
        yield min(clears, key=lambda clear: len(clear.tape.buttons) - clear.idle_frames)
    else:
        where = "the game" if protocol.game else next(iter(team)).name
        raise RunError(
            f"none of {filming.tries} episodes cleared {where}: train for longer, "
            f"or leave out {'--quickest' if filming.quickest else '--until-clear'}"
        )


def record(
    team: Team, protocol: Protocol, filming: RecordOptions, folder: Path, progress: Progress
) -> list[Path]:
    """Film into a folder, with a tape beside each video, and check a sample on nes-py."""
    paths: list[Path] = []
    filmed: list[Result] = []

    def keep(stem: str, tape: Tape, film: Iterable[Frame], zoom: int = 1) -> None:
        film = _trimmed(film, tape) if filming.trim else film
        with files.unused(folder, f"{tape.level.stem}_{stem}", filming.suffix) as path:
            video.write(path, reporting(film, tape, progress), zoom, filming.mute)
            tape.save(path.with_suffix(".json"))
        paths.append(path)

    for part in [team] if protocol.game else [{level: team[level]} for level in team]:
        if filming.ghosts:
            asked = protocol.model_copy(update={"episodes": filming.ghosts})
            filmed += (results := measuring.measure(part, asked, check=False).results)
            leader, *others = ghosts.leader_first(results)
            caption = f"{Score.of(results).clears} of these {len(results)} attempts clear"
            film = ghosts.film(Replay(leader, protocol.engine), others)
            film = overlay.captioned(film, filming.zoom, f"{leader.level.name}: {caption}")
            keep(f"{filming.ghosts}_ghosts", leader, film)
            continue
        for result in _chosen(part, protocol, filming, progress):
            filmed.append(replace(result, decisions=()))
            # ffmpeg enlarges a picture faster than we do, but a panel is drawn at its full size.
            early, late = (filming.zoom, 1) if filming.overlay else (1, filming.zoom)
            film = frames(part, result, protocol.engine, early, filming.overlay)
            keep(f"{result.outcome}_episode{result.start.number}", result.tape, film, late)
    referee.check(filmed, protocol.engine)
    return paths
