"""Whole games on our console, from power-on. Nothing here writes to RAM or restores a snapshot.

An agent sees the picture and the RAM that the console latches at vertical blank. In an episode's
first 7,500 frames those are what a frame's end shows too, so it sees what it was trained on.
"""

from typing import Annotated, Any

import numpy as np

from mariorl.config.game import GameSettings
from mariorl.envs import observations
from mariorl.envs.engine import Buffers, Engine
from mariorl.envs.episodes import (
    NO_WAYPOINTS,
    NextStart,
    Result,
    Start,
    StartTable,
)
from mariorl.envs.fast import FastVecEnv
from mariorl.envs.kernels import SKIP, Outputs, make_picture
from mariorl.game import foveation, frames, info, playthrough, tiles
from mariorl.game import ram as at
from mariorl.game import rules as game_rules
from mariorl.game.actions import START
from mariorl.game.areas import STAGES_PER_GAME
from mariorl.game.episode import Episode, Rules
from mariorl.game.outcomes import MAX_GAME_FRAMES, OUTCOMES, UNFINISHED
from mariorl.game.playthrough import Playthrough
from mariorl.game.stages import GAME
from mariorl.nes.console import power_on, run_frame
from mariorl.nes.jit import inline, kernel, records, subroutine
from mariorl.nes.state import Array, Canvas, Cartridge, Console
from mariorl.tapes import Tape

_TITLE_FRAMES = 150  # before the idle frames, so that a film shows the title
_FRAMES_PER_PRESS = 16  # of start


class Slot:
    """One game."""

    console: Console
    game: Playthrough
    episode: Episode  # the present life in the present stage
    tracks: tiles.Tracks
    gaze: foveation.Gaze
    playing: bool
    start_frame: int
    age: int  # steps since that life began
    last_held: int
    reward: float
    progress: int
    tape: Annotated[Array, np.uint8, MAX_GAME_FRAMES]


@subroutine
def _play_frame(slot: Slot, cartridge: Cartridge, canvas: Canvas, held: int) -> None:
    """The game reads the buttons soon after vertical blank starts.

    If a frame ends between the two, buttons would take effect a frame sooner after the latch than
    anywhere else in the drift. So they are then pressed a frame late.
    """
    pressed, slot.last_held = held if canvas.has_read_buttons else slot.last_held, held
    slot.tape[slot.game.frames] = pressed
    run_frame(slot.console, cartridge, canvas, pressed)
    playthrough.after_frame(slot.console.ram, slot.game)


@inline
def _wait_for_control(slot: Slot, cartridge: Cartridge, canvas: Canvas) -> None:
    """Run through the title, a card, a pipe or an ending, pressing nothing but start."""
    ram, game = slot.console.ram, slot.game
    while game.outcome == UNFINISHED and not at.has_control(canvas.latched_ram):
        waited = game.frames - slot.start_frame
        starts = ram[at.MODE] == at.TITLE and waited >= 0 and waited % _FRAMES_PER_PRESS < 2
        _play_frame(slot, cartridge, canvas, START if starts else 0)


@inline
def _begin_life(slot: Slot, ram: Array) -> None:
    episode = slot.episode
    slot.age = episode.outcome = episode.frames = episode.frames_waited = episode.buttons = 0
    for area in range(at.AREAS):
        episode.furthest[area] = 0
    game_rules.begin(ram, episode)
    slot.gaze.has_seen, slot.gaze.x, slot.gaze.y = False, 0, 0


@inline
def _play_step(
    slot: Slot,
    order: int,
    cartridge: Cartridge,
    canvas: Canvas,
    rules: Rules,
    world: tuple[Array, Array],
) -> None:
    episode, ram, (waypoints, picture) = slot.episode, canvas.latched_ram, world
    for _ in range(rules.frame_skip):
        if slot.game.outcome != UNFINISHED or not at.has_control(ram):
            break
        if rules.max_pool:
            make_picture(canvas.latched_pixels, rules, episode.buttons, slot.gaze, picture, False)
        _play_frame(slot, cartridge, canvas, game_rules.hold(episode, rules, order))
        if episode.outcome == UNFINISHED:
            before = episode.progress
            slot.reward += game_rules.after_frame(ram, episode, rules, waypoints)
            slot.progress += episode.progress - before
    has_waited = not at.has_control(ram)
    _wait_for_control(slot, cartridge, canvas)
    slot.age += 1
    if has_waited and (episode.outcome != UNFINISHED or not episode.frames):
        _begin_life(slot, ram)
    over_last = rules.max_pool and not has_waited
    make_picture(canvas.latched_pixels, rules, episode.buttons, slot.gaze, picture, over_last)


@kernel
def _step(
    slots: Array, orders: Array, cartridge: Cartridge, canvases: Array, rules: Rules,
    waypoints: Array, out: Outputs,
) -> None:  # fmt: skip
    steps, grids, pictures, _ = out
    for index in range(len(slots)):
        slot, canvas, order = slots[index], canvases[index], orders[index]
        if slot.playing and order != SKIP:
            _play_step(slot, max(order, 0), cartridge, canvas, rules, (waypoints, pictures[index]))
            ram = canvas.latched_ram[:]
            tiles.observe(ram, slot.episode.buttons, slot.tracks, grids[index])
            step, slot.playing = steps[index], slot.game.outcome == UNFINISHED
            step.age, step.outcome, step.seen_level = slot.age, slot.game.outcome, slot.game.stages


class Playthroughs(Engine):
    """An engine whose episode is the game. A step lasts until Mario next has control."""

    layout = Slot

    def __init__(self, settings: GameSettings, games: int) -> None:
        super().__init__(settings.model_copy(update={"patience": None}), games)
        self._canvases = observations.canvases_for(settings, games)
        self._canvases["latching"], self._canvases["drawing"] = True, settings.obs == "pixels"
        self.levels, self._blank = [GAME], self._canvases[0].copy()

    def restart(self, which: Array, starts: StartTable, out: Buffers) -> None:
        for game in np.flatnonzero(which):
            self.slots[game], self._canvases[game] = records(Slot)[0], self._blank
            slot = self.slots[game]
            slot["console"] = power_on(frames.translated(GAME.image))[0]
            slot["playing"], slot["episode"]["random"] = True, starts.seeds[game, 0]
            idle_frames = game_rules.draw_idle_frames(slot["episode"], self._rules[0])
            slot["start_frame"] = _TITLE_FRAMES + idle_frames
        super().restart(which, starts, out)

    def _play(self, orders: Array, starts: StartTable, out: Outputs) -> Any:
        machine = frames.cartridge(GAME), self._canvases, self._rules[0], NO_WAYPOINTS
        _step(self.slots, orders, *machine, out)
        return self.slots["episode"]["buttons"]

    def result(self, game: int, start: Start) -> Result:
        slot, whole = self.slots[game], self.slots[game]["game"]
        return Result(
            start, OUTCOMES[whole["outcome"]], float(slot["reward"]), int(slot["progress"]),
            Tape(GAME, slot["tape"][: whole["frames"]].tobytes(), "policy"),
            deaths=tuple(whole["deaths"].tolist()), stages=int(whole["stages"]),
        )  # fmt: skip


class PlaythroughVecEnv(FastVecEnv):
    """Each stage may have its own agent, so an observation has `stage`, `tiles` and `pixels`."""

    def __init__(self, settings: GameSettings, games: int, starts: NextStart) -> None:
        super().__init__(Playthroughs(settings, games), starts)
        self._out = Buffers.allocate(games, tiles.RICH_SIZE)
        pixels = "pixels", np.uint8, self._ring.shape
        self._kind = np.dtype([("stage", int), ("tiles", np.int16, tiles.RICH_SIZE), pixels])

    def infos(self) -> list[dict[str, Any]]:
        slots = self.engine.slots
        return info.of(slots["console"]["ram"], slots["episode"]["progress"])

    def _observations(self, games: Array | None = None) -> Array:
        games = np.arange(self.num_envs) if games is None else games
        seen, stages = np.empty(len(games), self._kind), self._out.steps["seen_level"]
        seen["stage"], seen["tiles"] = stages[games], self._out.tiles[games]
        seen["pixels"] = self._stacks(games)
        self.under_way = stages[self.engine.slots["playing"]].sum() / STAGES_PER_GAME
        return seen
