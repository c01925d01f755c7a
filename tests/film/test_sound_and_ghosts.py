import subprocess
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest

from mariorl import tapes
from mariorl.envs import window
from mariorl.envs.emulators import SILENCES
from mariorl.envs.replay import Replay
from mariorl.film import ghosts
from mariorl.game.actions import LEFT, RIGHT, A, B
from mariorl.tapes import Tape
from tests.support import level


def sound_of(path):
    command = [imageio_ffmpeg.get_ffmpeg_exe(), "-i", path, "-vn", "-f", "s16le", "-"]
    return np.frombuffer(subprocess.run(command, capture_output=True).stdout, "<i2").astype(float)


@pytest.mark.parametrize("engine", ["fast", "nespy"])
def test_a_jump_is_heard_in_an_mp4_when_it_is_seen(cli, engine):
    still, jump = Tape(level("1-1"), bytes(130)), Tape(level("1-1"), bytes(100) + bytes([A]) * 30)
    for name, tape in (("still", still), ("jump", jump)):
        tape.save(Path(f"{name}.json"))
        assert cli("replay", f"{name}.json", "--engine", engine, "--out", f"{name}.mp4").status == 0
    pairs = zip(Replay(still, "fast").film(), Replay(jump, "fast").film(), strict=True)
    seen = [np.array_equal(a.screen, b.screen) for a, b in pairs].index(False)
    music = sound_of("still.mp4")
    heard = (abs(sound_of("jump.mp4") - music) > 2000).argmax() / len(SILENCES[0])
    assert music[:24_000].std() < 10 < 500 < music.std()  # no chime, and then the theme
    assert heard == pytest.approx(seen, abs=2)


def test_mute_leaves_the_sound_out(cli):
    Tape(level("1-1"), bytes(20)).save(Path("a.json"))
    assert cli("replay", "a.json", "--engine", "fast", "--out", "a.mp4", "--mute").status == 0
    assert len(sound_of("a.mp4")) == 0


def test_a_ghost_is_a_translucent_mario_where_its_own_game_has_him():
    leader, jumper = (
        Tape(level("1-1"), bytes([LEFT]) * 40),
        Tape(level("1-1"), bytes(30) + bytes([A]) * 10),
    )
    *_, haunted = ghosts.film(Replay(leader, "fast"), [jumper])
    alone, solid = (list(Replay(t, "fast").film())[-1].screen / 1 for t in (leader, jumper))
    changed = (haunted.screen != alone).any(axis=-1)
    assert 100 < changed.sum() < 256
    assert abs(haunted.screen - (alone + solid) / 2)[changed].max() <= 1


def test_record_films_ghosts_with_the_tape_of_the_solid_mario(cli, run):
    assert cli("record", "--ghosts", 3, "--scale", 1).status == 0
    assert {path.name for path in Path("video").iterdir()} == {
        "1-1_3_ghosts.mp4",
        "1-1_3_ghosts.json",
    }


def test_play_saves_the_keys_as_a_human_s_tape(cli, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("SDL_AUDIODRIVER", "dummy")
    monkeypatch.setattr(window.time, "sleep", lambda _: None)
    held = {window.pygame.K_RIGHT: True, window.pygame.K_z: True}
    monkeypatch.setattr(
        window.pygame.key, "get_pressed", lambda: dict.fromkeys(window._KEYS) | held
    )
    said = cli("play", "--race")
    tape = tapes.load(Path("video/1-1_human_death.json"))
    assert (set(tape.buttons), tape.source, "The agent: " in said.out) == (
        {RIGHT | B},
        "human",
        True,
    )
    assert "A person played" in cli("replay", "video/1-1_human_death.json", "--engine", "fast").out
