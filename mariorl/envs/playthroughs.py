"""Whole games on our console, from power-on. Nothing here writes to RAM or restores a snapshot.

An agent sees the picture and the RAM that the console latches at vertical blank. In an episode's
first 7,500 frames those are what a frame's end shows too, so it sees what it was trained on.
"""

from typing import Annotated

import numpy as np

from mariorl.config.settings import GameSettings
from mariorl.envs import observations
from mariorl.envs.episodes import NO_WAYPOINTS, rules_of
from mariorl.envs.kernels import SKIP, make_picture
from mariorl.envs.observations import STACK
from mariorl.game import foveation, frames, playthrough, tiles
from mariorl.game import ram as at
from mariorl.game import rules as game_rules
from mariorl.game.actions import START
from mariorl.game.episode import Episode, Rules
from mariorl.game.outcomes import MAX_GAME_FRAMES, UNFINISHED
from mariorl.game.playthrough import Playthrough
from mariorl.nes.console import power_on, run_frame
from mariorl.nes.jit import inline, kernel, records, subroutine
from mariorl.nes.state import Array, Canvas, Cartridge, Console

_TITLE_FRAMES = 150  # before the idle frames, so that a film shows the title
_FRAMES_PER_PRESS = 16  # of start


class Slot:
    """One game."""

    console: Console
    game: Playthrough
    episode: Episode  # the present life in the present stage
    tracks: tiles.Tracks
    gaze: foveation.Gaze
    start_frame: int
    is_new_life: bool  # whether the last observation is the first of an episode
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
    episode.outcome = episode.frames = episode.frames_waited = episode.buttons = 0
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
    slot.is_new_life = has_waited and (episode.outcome != UNFINISHED or not episode.frames)
    if slot.is_new_life:
        _begin_life(slot, ram)
    over_last = rules.max_pool and not has_waited
    make_picture(canvas.latched_pixels, rules, episode.buttons, slot.gaze, picture, over_last)


@kernel
def _step(
    slots: Array, orders: Array, cartridge: Cartridge, canvases: Array, rules: Rules,
    waypoints: Array, grids: Array, pictures: Array,
) -> None:  # fmt: skip
    for index in range(len(slots)):
        slot, canvas = slots[index], canvases[index]
        if orders[index] != SKIP:
            _play_step(slot, orders[index], cartridge, canvas, rules, (waypoints, pictures[index]))
            tiles.observe(canvas.latched_ram, slot.episode.buttons, slot.tracks, grids[index])


class Playthroughs:
    """Some games, each stepped from one moment at which Mario has control to the next."""

    def __init__(self, settings: GameSettings, seeds: list[int]) -> None:
        """Tiles are always made. Frames are too, if the settings' `obs` is pixels."""
        games, side = len(seeds), observations.side(settings) * (settings.obs == "pixels")
        self._settings = settings
        self._rules = rules_of(settings.model_copy(update={"patience": None}))[0]
        self._canvases = observations.canvases_for(settings, games)
        self._canvases["latching"], self._canvases["drawing"] = True, side > 0
        self._screens = observations.screens_for(settings, games)
        self._frames = np.zeros((games, side, side), np.uint8)
        self.stacks = np.zeros((games, STACK, side, side), np.uint8)
        self.tiles = np.zeros((games, tiles.SIZE), np.int16)
        self.slots = records(Slot, games)
        """The live `Slot` records."""
        self.slots["console"] = power_on(np.array([frames.cartridge()]))
        self.slots["episode"]["random"] = seeds
        for slot in self.slots:
            idle_frames = game_rules.draw_idle_frames(slot["episode"], self._rules)
            slot["start_frame"] = _TITLE_FRAMES + idle_frames
        self.step(np.arange(games), np.zeros(games, int))

    def step(self, games: Array, buttons: Array) -> None:
        """Hold buttons for a step in some of the games, and bring their observations up to date."""
        orders, draws = np.full(len(self.slots), SKIP), self._frames.size > 0
        orders[games] = buttons
        pictures = self._screens if draws and self._screens.size else self._frames
        machine = frames.cartridge(), self._canvases, self._rules, NO_WAYPOINTS
        _step(self.slots, orders, *machine, self.tiles, pictures)
        if draws:
            held = self.slots["episode"]["buttons"]
            observations.finish_frames(self._settings, pictures, held, games, self._frames)
            older = self.stacks[games, 1:] * ~self.slots["is_new_life"][games, None, None, None]
            self.stacks[games] = np.concatenate((older, self._frames[games, None]), axis=1)
