"""A reel: how a run learned, as ghosts at several moments from its first weights to its best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from mariorl import files
from mariorl.config.game import Protocol
from mariorl.envs.replay import Frame, Replay
from mariorl.evaluation import agents, measuring
from mariorl.evaluation.scores import Score
from mariorl.film import ghosts, overlay, video
from mariorl.film.choices import RecordOptions
from mariorl.game.level import Level
from mariorl.networks.custom import Custom
from mariorl.progress import Progress
from mariorl.runs import checkpoints
from mariorl.runs.folder import Run
from mariorl.tapes import Tape

GHOSTS, SCENES, SECONDS = 20, 6, 88
_LAST_SCENE_SHARE = 0.4  # of the time, for the best weights, at the game's speed if that fits
_LONGEST_WAIT = 100  # frames of standing still that a scene shows
_ENDING_FRAMES = 130


@dataclass(frozen=True)
class _Scene:
    caption: str
    leader: Tape
    others: list[Tape]

    def film(self, engine: str, with_ghosts: bool = True) -> Iterator[Frame]:
        """Its frames, less long waits and most of the ending."""
        replay = Replay(self.leader, engine)
        frames = ghosts.film(replay, self.others if with_ghosts else [])
        for frame in frames:
            if replay.episode["outcome"]:
                yield from islice(frames, _ENDING_FRAMES)
                return
            if replay.episode["frames_waited"] < _LONGEST_WAIT:
                yield frame


def _scenes(run: Run, level: Level, episodes: int, custom: Custom) -> Iterator[_Scene]:
    """Milestones are spaced by doubling, so after the first, the latest ones show the most."""
    best = checkpoints.load(run).state.step
    earlier = [file for step, file in run.milestones().items() if step < best]
    for file in (*earlier[:1], *earlier[1:][2 - SCENES :], run.checkpoint("best")):
        agent = agents.load(run, file, custom=custom)
        results = measuring.measure(
            {level: agent}, Protocol(episodes=episodes), check=False
        ).results
        score, (leader, *others) = Score.of(results), ghosts.leader_first(results)
        rate = f"{score.clears} of {episodes} clear ({score.rate:.0%})"
        yield _Scene(f"step {agent.step:,}: {rate}", leader, others)


def speeds(lengths: list[int], frames: int) -> list[int]:
    """A whole factor for each scene, with which all of them fit in so many frames."""
    *early, last = lengths
    room = int(frames * _LAST_SCENE_SHARE) if early else frames
    factors, final = [1] * len(early), -(-last // max(room, frames - sum(early)))
    while (
        sum(shown := [-(-n // f) for n, f in zip(early, factors, strict=True)])
        > frames + -last // final
    ):
        factors[shown.index(max(shown))] += 1
    return [*factors, final]


def record(
    run: Run, protocol: Protocol, filming: RecordOptions, folder: Path, custom: Custom,
    progress: Progress,
) -> Path:  # fmt: skip
    """Film the reel of one stage: the protocol's first, or the run's."""
    level = protocol.levels(run.settings().levels)[0]
    progress("Playing", 0)
    scenes = list(_scenes(run, level, filming.ghosts or GHOSTS, custom))
    lengths = [sum(1 for _ in scene.film("fast", with_ghosts=False)) for scene in scenes]
    factors = speeds(lengths, SECONDS * level.frames_per_second)

    def frames() -> Iterator[Frame]:
        for index, (scene, speed) in enumerate(zip(scenes, factors, strict=True)):
            progress("Filming", index / len(scenes))
            caption = scene.caption + (f", at {speed}x speed" if speed > 1 else "")
            shown = islice(scene.film(protocol.engine), 0, None, speed)
            for frame in overlay.captioned(shown, filming.zoom, caption):
                yield replace(frame, chapter=scene.caption)

    with files.unused(folder, f"{level.stem}_reel", filming.suffix) as path:
        video.write(path, frames(), mute=filming.mute)
    return path
