"""Filming an agent: its episodes, or a reel of how it learned."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from mariorl import files
from mariorl.config.settings import Protocol
from mariorl.envs.episodes import Result
from mariorl.envs.replay import Frame, Replay
from mariorl.errors import InputError, RunError
from mariorl.evaluation import playing
from mariorl.evaluation.agents import Agent
from mariorl.evaluation.playing import EvalEpisode
from mariorl.game import tapes
from mariorl.runs import checkpoints, tables
from mariorl.runs.folder import Run
from mariorl.show import ghosts, overlay, video
from mariorl.show.choices import MOST_TRIES, RecordOptions

_REEL_SCENES = 5
_LONGEST_WAIT = 120  # frames of standing still that a reel shows


def _episodes(agent: Agent, protocol: Protocol, filming: RecordOptions) -> Iterator[EvalEpisode]:
    """The episodes to record. They are played in order, so any machine finds the same clear."""
    first = filming.episode or 0
    count = filming.episodes or (MOST_TRIES if filming.until_clear else 1)
    asked = protocol.model_copy(update={"episodes": count})
    for played in agent.play(asked, first, keep_decisions=filming.overlay, games=1):
        if played.result.cleared or not filming.until_clear:
            yield played
            if filming.until_clear:
                return
    if filming.until_clear:
        raise RunError(
            f"none of {count} episodes cleared {protocol.stage}: train for longer, "
            "or leave out --until-clear"
        )


def frames(
    agent: Agent, played: EvalEpisode, engine: str, zoom: int, panel: bool
) -> Iterator[Frame]:
    """Every frame of an episode, enlarged."""
    if panel:
        return overlay.film(agent.settings, played, engine, zoom)
    return overlay.zoomed(Replay(played.result.tape, engine).film(), zoom)


def record(
    agent: Agent, protocol: Protocol, filming: RecordOptions, folder: Path
) -> Iterator[tuple[Path, Result]]:
    """Film episodes of one stage, each beside its tape, replacing no file."""
    files.check_folder_name(folder)
    files.make_folder(folder)
    if filming.ghosts:
        yield _record_ghosts(agent, protocol, filming, folder)
        return
    for played in _episodes(agent, protocol, filming):
        stem = f"{protocol.stage}_{played.result.outcome}_episode{played.number}"
        path = video.unused(folder, stem, filming.suffix)
        film = frames(agent, played, protocol.engine, filming.zoom, filming.overlay)
        video.write(path, film, mute=filming.mute)
        played.result.tape.save(path.with_suffix(".json"))
        yield path, played.result


def _record_ghosts(
    agent: Agent, protocol: Protocol, filming: RecordOptions, folder: Path
) -> tuple[Path, Result]:
    """Film the first episodes of `eval` in one picture. The tape is that of the solid Mario."""
    episodes = agent.play(protocol.model_copy(update={"episodes": filming.ghosts}))
    score = playing.score(playing.in_order(episodes))
    leader, *others = sorted(score.results, key=ghosts.rank, reverse=True)
    film = ghosts.film(Replay(leader.tape, protocol.engine), [other.tape for other in others])
    caption = f"{protocol.stage}: {score.clears} of these {len(score.results)} attempts clear"
    path = video.unused(folder, f"{protocol.stage}_{filming.ghosts}_ghosts", filming.suffix)
    captioned = (
        replace(frame, screen=overlay.captioned(frame.screen, filming.zoom, caption))
        for frame in film
    )
    video.write(path, captioned, mute=filming.mute)
    leader.tape.save(path.with_suffix(".json"))
    return path, leader


def reel(run: Run, stage: str | None, engine: str, filming: RecordOptions, folder: Path) -> Path:
    """Film the best episode of several evaluations, from the run's first to its best."""
    files.check_folder_name(folder)
    stage = stage or run.settings().stages[0]
    best = checkpoints.load(run.checkpoint("best")).state.step
    rows = tables.EVALUATIONS.read(run)
    rows = [row for row in rows if row["step"] <= best and run.tape(row["step"], stage).exists()]
    if not rows:
        raise InputError(f"{run.path} has no evaluation of {stage} yet: train on that stage first")
    files.make_folder(folder)
    chosen = np.unique(np.linspace(0, len(rows) - 1, _REEL_SCENES).round().astype(int))

    def scenes() -> Iterator[Frame]:
        for row in (rows[index] for index in chosen):
            caption = f"step {row['step']:,}: the best episode of its evaluation"
            replay = Replay(tapes.load(run.tape(row["step"], stage)), engine)
            for frame in replay.film():
                if replay.episode["frames_waited"] < _LONGEST_WAIT or replay.episode["outcome"]:
                    yield replace(
                        frame, screen=overlay.captioned(frame.screen, filming.zoom, caption)
                    )

    path = video.unused(folder, f"{stage}_reel", filming.suffix)
    video.write(path, scenes(), mute=filming.mute)
    return path
