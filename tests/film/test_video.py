import errno
import io
import json
import re
import subprocess
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import imageio_ffmpeg
import numpy as np
import psutil
import pygame
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mariorl
from mariorl import tapes
from mariorl.envs import window
from mariorl.envs.emulators import SILENCES
from mariorl.envs.replay import ENDING_FRAMES, Frame, Replay
from mariorl.film import overlay, reels, video, watching
from mariorl.game import ram as at
from mariorl.game.outcomes import DEATH
from mariorl.runs import folder
from tests.support import DATA, level, level_file, results, tape


def probe(path):
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", path, "-f", "null", "-"]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return said, int(re.findall(r"frame=\s*(\d+)", said)[-1])


def test_an_mp4_has_every_frame_at_50_a_second_with_its_index_first(cli):
    assert cli("replay", DATA / "tapes" / "goomba-1-1.json", "--out", "a: b.mp4").status == 0
    said, frames = probe(Path("a: b.mp4").resolve())
    assert re.search(r"h264.*yuv420p.*768x720.* 50 fps", said)
    assert frames == 1 + 166 + ENDING_FRAMES[DEATH]
    data = Path("a: b.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with closing(imageio_ffmpeg.read_frames(str(Path("a: b.mp4").resolve()))) as reader:
        _, pixels = next(reader), next(reader)
    first = np.frombuffer(pixels, np.uint8).reshape(720, 768, 3)[1::3, 1::3]
    assert (
        np.abs(first.astype(int) - Replay(tape("goomba-1-1"), "fast").emulator.screen()).mean() < 8
    )


def test_film_shows_the_frames_that_a_pipe_hides():
    played = [frame.played for frame in Replay(tape("clear-1-2"), "fast").film()]
    assert played.index(2225) > 2225 + 100


@pytest.mark.parametrize("name", ["clear-1-1", "clear-8-4"])
def test_a_film_goes_on_through_the_countdown_or_the_last_message(name):
    replay = Replay(tape(name), "fast")
    *_, before_last, _ = (frame.screen for frame in replay.film())
    ram, tables = replay.emulator.ram, replay.emulator.console["ppu"]["nametables"].tobytes()
    assert len(np.unique(before_last)) > 3  # it is not the black screen of the next stage
    if name == "clear-1-1":
        assert not ram[at.CLOCK : at.CLOCK + at.CLOCK_DIGITS].any()
    else:
        assert bytes(ord(letter) - ord("A") + 10 for letter in "SELECT") in tables


def test_record_films_the_episode_of_that_number_and_replaces_nothing():
    options = {"pretrained": True, "stage": "1-3", "engine": "fast", "scale": 1, "episode": 2}
    first, second = (mariorl.record(**options, gif=gif)[0] for gif in (False, True))
    result = results(None, pretrained=True, stage="1-3", episodes=3)[2]
    assert (first.name, second.name) == (
        f"1-3_{result.outcome}_episode2.mp4",
        f"1-3_{result.outcome}_episode2_2.gif",
    )
    assert tapes.load(first.with_suffix(".json")) == result.tape
    assert probe(second)[1] / 25 == pytest.approx(probe(first)[1] / 50, abs=0.1)


def test_until_clear_films_a_clear_with_the_overlay(cli):
    flags = ["--pretrained", "--stage", "1-3", "--engine", "fast", "--scale", 1]
    assert cli("record", *flags, "--until-clear", "--overlay").status == 0
    (clip,) = Path("video").glob("*_clear_*.mp4")
    assert "456x240" in probe(clip)[0]
    replayed = cli("replay", clip.with_suffix(".json"), "--json")
    assert json.loads(replayed.out)["outcome"] == "clear"


def test_until_clear_says_so_when_there_is_none(cli, run):
    said = cli("record", "--until-clear", "--episodes", 2, "--engine", "fast")
    assert (said.status, "none of 2 episodes" in said.err, list(Path("video").iterdir())) == (
        1,
        True,
        [],
    )


def test_a_reel_has_a_labelled_scene_for_each_milestone(cli, run):
    assert cli("record", "--reel", "--ghosts", 2, "--scale", 1).status == 0
    said, _ = probe("video/1-1_reel.mp4")
    best = mariorl.load(run).step
    steps = [f"{step:,}" for step in (128, 256, 512, 1024) if step <= best]
    assert (re.findall(r"step ([\d,]+): 0 of 2 clear", said)[: len(steps)], "256x256" in said) == (
        steps,
        True,
    )


@given(st.lists(st.integers(1, 9000), min_size=1, max_size=6))
def test_a_reel_always_fits_its_time(lengths):
    factors = reels.speeds(lengths, 4400)
    assert sum(-(-n // factor) for n, factor in zip(lengths, factors, strict=True)) <= 4400
    assert sum(lengths) > 4400 or set(factors) == {1}


def test_the_lost_levels_are_filmed_at_60_frames_a_second(cli):
    tapes.Tape(level("L1-1"), bytes(20)).save(Path("a.json"))
    assert cli("replay", "a.json", "--out", "a.mp4").status == 0
    assert " 60 fps" in probe("a.mp4")[0]


BLACK = Frame(np.zeros((240, 256, 3), np.uint8), SILENCES[0])


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_a_kill_while_encoding_would_leave_no_file(name):
    def frames():
        yield from [BLACK] * 100
        seen.extend(Path().iterdir())

    seen = []
    video.write(Path(name), frames())
    assert (seen, list(Path().iterdir())) == ([], [Path(name)])


@pytest.mark.parametrize("on_windows", [False, True])
def test_a_dead_ffmpeg_is_named_as_the_cause(monkeypatch, on_windows):
    class Process(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            started.append(self.pid)
            self.stdin = WindowsPipe(self.stdin.detach()) if on_windows else self.stdin

    class WindowsPipe(io.BufferedWriter):
        def write(self, data):
            try:
                return super().write(data)
            except BrokenPipeError:
                raise OSError(errno.EINVAL, "Invalid argument") from None

    def frames():
        yield BLACK
        psutil.Process(started[-1]).kill()
        yield from [BLACK] * 100

    started = []
    imageio_ffmpeg.get_ffmpeg_exe()  # its first call starts a process too
    monkeypatch.setattr(subprocess, "Popen", Process)
    with pytest.raises(mariorl.RunError, match=r"write a\.mp4: ffmpeg ended with status -9"):
        video.write(Path("a.mp4"), frames())
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("command", [["watch", "--episodes", 1], ["play"]], ids=str)
def test_with_no_display_one_line_points_to_record(cli, run, monkeypatch, command):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(name, raising=False)
    said = cli(*command)
    assert (said.status, said.err.count("\n"), "mariorl record" in said.err) == (2, 1, True)


def test_the_window_shows_50_frames_a_second_until_escape(monkeypatch):
    slept = []
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.setattr(
        window, "time", SimpleNamespace(monotonic=lambda: sum(slept), sleep=slept.append)
    )
    frame = np.random.default_rng(0).integers(256, size=(24, 32, 3), dtype=np.uint8)
    with closing(window.Window()) as shown:
        for _ in range(100):
            assert shown.is_open
            shown.show(Frame(frame, SILENCES[0]), "title")
        pixels = pygame.surfarray.array3d(pygame.display.get_surface())
        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE))
        assert not shown.is_open
    assert np.array_equal(pixels.swapaxes(0, 1), frame)
    assert sum(slept) == pytest.approx(2)


def test_a_second_record_into_the_folder_leaves_the_first_one_s_files(run):
    def record_again(doing, share):
        if doing == "Filming" and not paths:
            paths.extend(mariorl.record(run, scale=1, stage="1-3", sticky=0.9))

    paths = []
    paths += mariorl.record(run, scale=1, stage="1-3", progress=record_again)
    assert len({tapes.load(path.with_suffix(".json")) for path in paths}) == 2
    assert len(list(Path("video").iterdir())) == 4


def test_a_long_caption_fits_a_small_picture():
    caption = "step 12,000,000: 100 of 100 clear (100%), at 12x speed, and then some more words"
    (frame,) = overlay.captioned([BLACK], 1, caption)
    inked = frame.screen[240:].any(axis=(0, 2))
    assert (inked[200:].any(), inked[-1]) == (True, False)


def test_watch_waits_for_the_first_weights_of_a_run_that_is_training(cli, run, monkeypatch):
    monkeypatch.setattr(watching, "watch", lambda *_: ())
    best = (run / "best.safetensors").rename("later")
    assert "there is no checkpoint" in cli("watch").err
    monkeypatch.setattr(time, "sleep", lambda _: best.rename(run / "best.safetensors"))
    with folder.find(run).writing():
        said = cli("watch")
    assert (said.status, "Waiting for" in said.out) == (0, True)


def test_the_quickest_of_some_clears_is_filmed_from_its_first_move_to_just_after_its_end():
    agent = {"generalist": True, "stage": level_file()}
    clears = [each for each in results(None, **agent, episodes=100) if each.cleared][:4]
    best = min(clears, key=lambda each: len(each.tape.buttons) - each.idle_frames)
    (video,) = mariorl.record(**agent, quickest=4, trim=True, scale=1, mute=True)
    assert video.name == f"my_clear_episode{best.start.number}.mp4"
    frames, _ = imageio_ffmpeg.count_frames_and_secs(str(video))
    assert frames == len(best.tape.buttons.lstrip(b"\0")) + 50
