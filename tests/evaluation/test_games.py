"""Playthroughs of the whole game."""

import json
import re
import subprocess
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest

import mariorl
from mariorl import tapes
from mariorl.config.game import GameSettings
from mariorl.envs.emulators import BareFastEmulator
from mariorl.envs.episodes import Start
from mariorl.envs.game_replay import BLANK_FRAMES, ENDING_FRAMES, GameReplay
from mariorl.envs.playthroughs import PlaythroughVecEnv
from mariorl.evaluation import finding, measuring, referee
from mariorl.game import playthrough
from mariorl.game import ram as at
from mariorl.game.outcomes import WARP
from mariorl.game.stages import GAME
from mariorl.nes.console import CYCLES_PER_FRAME
from mariorl.nes.jit import records
from tests.support import results


@pytest.fixture(scope="module")
def played():
    return results(None, pretrained=True, obs="tiles", game=True, episodes=4)


def test_the_bundled_agents_finish_the_game_and_its_tape_replays(played):
    finished = next(game for game in played if game.cleared)
    replay, seen = GameReplay(finished.tape, "fast"), []
    for _ in replay.steps():
        seen.append((replay.emulator.ram[at.WORLD], replay.emulator.ram[at.STAGE]))
    assert sorted(set(seen)) == [(world, stage) for world in range(8) for stage in range(4)]
    wanted = {"outcome": "clear", "frames": len(finished.tape.buttons), "stages": 32}
    assert replay.summary().items() >= (wanted | {"deaths": sum(finished.deaths)}).items()
    names = replay.emulator.console["ppu"]["nametables"].tobytes()
    assert bytes(ord(letter) - ord("A") + 10 for letter in "QUEST") in names


@pytest.mark.long
def test_a_whole_playthrough_is_the_same_on_bare_nes_py(played):
    game = next(game for game in played if game.cleared)
    assert referee.check([game], "nespy") == len(game.tape.buttons)


def test_a_playthrough_depends_on_its_number_alone(played):
    options = {"pretrained": True, "obs": "tiles", "game": True, "episodes": 1}
    assert list(measuring.play(*finding.team(None, options), first=2)) == [played[2]]
    assert len({game.tape for game in played}) == 4


@pytest.mark.parametrize("obs", ["tiles", "pixels"])
def test_what_an_agent_sees_does_not_depend_on_how_far_the_frame_has_drifted(obs):
    """The games differ only in where in the picture their frames end."""
    shifts = [0, 5_000, 12_000, 20_000, 26_500, 27_800, 28_300]
    settings = GameSettings(obs=obs, sticky=0, idle_frames=0)
    env = PlaythroughVecEnv(settings, len(shifts), lambda game: Start(GAME, 0))
    env.reset()
    ppu, cpu = env.engine.slots["console"]["ppu"], env.engine.slots["console"]["cpu"]
    later = np.array(shifts) - CYCLES_PER_FRAME * (np.array(shifts) > 27_300)
    cpu["cycle"] -= later
    ppu["dots"] -= 3 * later
    env.step(np.zeros(len(shifts), int))
    for step in range(30):
        seen = env.step(np.full(len(shifts), 3 + (step % 9 > 4)))[0][obs]
        seen = seen if obs == "tiles" else seen[:, -1]
        assert [np.array_equal(each, seen[0]) for each in seen] == [True] * len(shifts), step


def test_an_agent_that_cannot_play_ends_at_game_over(cli, run):
    summary = json.loads(cli("eval", "--game", "--episodes", 2, "--json").out)
    assert (summary["clears"], summary["outcomes"], summary["mean_stages"]) == (0, {"death": 2}, 0)
    assert (summary["deaths_by_stage"], summary["mean_deaths"]) == ({"1-1": 6}, 3)


def test_a_film_of_the_game_has_chapters_and_a_tape_that_replays(cli):
    flags = ["--pretrained", "--obs", "tiles", "--sticky", 0.97]  # so that it is soon over
    assert cli("record", *flags, "--game", "--scale", 1).status == 0
    tape = tapes.load(Path("video/game_death_episode0.json"))
    command = [
        imageio_ffmpeg.get_ffmpeg_exe(),
        "-i",
        "video/game_death_episode0.mp4",
        "-f",
        "null",
        "-",
    ]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert re.findall(r"title\s*: (.*)", said)[:2] == ["Title", "World 1-1"]
    assert (
        int(re.findall(r"frame=\s*(\d+)", said)[-1])
        == len(tape.buttons) + ENDING_FRAMES - BLANK_FRAMES
    )
    replayed = json.loads(
        cli("replay", "video/game_death_episode0.json", "--engine", "fast", "--json").out
    )
    assert (tape.level.name, replayed["outcome"], replayed["deaths"]) == ("game", "death", 3)


def test_a_warp_ends_a_playthrough(played):
    emulator, game = BareFastEmulator(drawing=False), records(playthrough.Playthrough)[0]
    for buttons in played[0].tape.buttons[:500]:
        emulator.step(buttons)
    emulator.ram[at.WORLD] = 3
    playthrough.after_frame(emulator.ram, game)
    assert game["outcome"] == WARP


@pytest.mark.parametrize(
    ("options", "cause"), [({"stage": "1-1"}, "leave out --stage"), ({"gif": True}, "one long MP4")]
)
def test_what_a_playthrough_cannot_have(options, cause):
    with pytest.raises(mariorl.InputError, match=cause):
        mariorl.record(pretrained=True, game=True, **options)


def test_a_game_that_has_locked_up_ends_soon():
    env = PlaythroughVecEnv(GameSettings(obs="tiles"), 1, lambda game: Start(GAME, 0))
    env.reset()
    ram = env.engine.slots["console"]["ram"][0]
    # As when he takes a pole at the screen's edge: the game walks him on, and he is left climbing.
    ram[at.ROUTINE], ram[at.STATE] = 5, at.CLIMBING
    infos = (env.step(np.zeros(1, int))[3][0] for _ in range(5))
    result = next(info["result"] for info in infos if "result" in info)
    assert (result.outcome, len(result.tape.buttons) < 2500) == ("stall", True)
