"""The fast engine's inner loops: whole steps of many games, on threads, with no Python."""

from typing import Annotated

import numpy as np
from numba import prange

from mariorl.game import rules as referee
from mariorl.game import tiles
from mariorl.game.episode import Episode, Rules
from mariorl.game.frames import advance
from mariorl.game.outcomes import MAX_FRAMES, UNFINISHED
from mariorl.nes.console import run_frame
from mariorl.nes.jit import copy, inline, kernel, parallel_kernel, subroutine
from mariorl.nes.state import Array, Canvas, Cartridge, Console


class Game:
    """All that an episode needs to go on. A copy is a snapshot."""

    console: Console
    episode: Episode
    tracks: tiles.Tracks


class Slot:
    """A game in a vector of games, with its latest step and its totals since it was dealt."""

    game: Game
    wanted: int  # buttons
    wants_tiles: bool
    pictures: int  # how many of a step's last frames make its picture: 0, 1 or 2
    reward: float
    total_reward: float
    steps: int
    idle_frames: int
    taped: int
    tiles: Annotated[Array, np.int16, tiles.SIZE]
    tape: Annotated[Array, np.uint8, MAX_FRAMES]


type Machine = tuple[Cartridge, Canvas, Rules, Array]  # the array holds waypoints


@subroutine
def _play_frame(game: Game, machine: Machine) -> float:
    cartridge, canvas, rules, waypoints = machine
    advance(game.console, cartridge, canvas, game.episode.buttons)
    return referee.after_frame(game.console.ram, game.episode, rules, waypoints)


@inline
def _play_taped_frame(slot: Slot, machine: Machine) -> float:
    slot.tape[slot.taped] = slot.game.episode.buttons
    slot.taped += 1
    return _play_frame(slot.game, machine)


@subroutine
def _keep_picture(canvas: Canvas, picture: Array, over_last: bool) -> None:
    for row in range(picture.shape[0]):
        source, target = canvas.pixels[row], picture[row]
        for column in range(len(target)):
            target[column] = max(source[column], target[column]) if over_last else source[column]


@inline
def _observe_tiles(slot: Slot) -> None:
    if slot.wants_tiles:
        tiles.observe(
            slot.game.console.ram, slot.game.episode.buttons, slot.game.tracks, slot.tiles
        )


@kernel
def begin(
    slot: Slot, from_boot: bool, cartridge: Cartridge, canvas: Canvas, rules: Rules,
    waypoints: Array, picture: Array,
) -> None:  # fmt: skip
    """Draw the first observation of a game that was just copied into its slot."""
    game, machine = slot.game, (cartridge, canvas, rules, waypoints)
    slot.total_reward = slot.steps = slot.taped = 0
    slot.idle_frames = referee.draw_idle_frames(game.episode, rules) if from_boot else 0
    canvas.drawing = slot.pictures > 0 and slot.idle_frames == 0
    if from_boot:
        run_frame(game.console, cartridge, canvas, 0)
        referee.begin(game.console.ram, game.episode)
    else:
        _play_frame(game, machine)
        game.episode.outcome = UNFINISHED  # if that frame ended it, so will the next
    for frame in range(slot.idle_frames):
        canvas.drawing = slot.pictures > 0 and frame == slot.idle_frames - 1
        _play_taped_frame(slot, machine)
        game.episode.outcome = UNFINISHED
    _keep_picture(canvas, picture, False)
    _observe_tiles(slot)


@subroutine
def _step(slot: Slot, machine: Machine, picture: Array) -> None:
    """A step that ends the episode leaves the observation as it was."""
    episode, canvas, rules = slot.game.episode, machine[1], machine[2]
    slot.reward = 0.0
    if episode.outcome != UNFINISHED:
        return
    slot.steps += 1
    for frames_left in range(rules.frame_skip, 0, -1):
        canvas.drawing = frames_left <= slot.pictures
        referee.hold(episode, rules, slot.wanted)
        slot.reward += _play_taped_frame(slot, machine)
        if episode.outcome != UNFINISHED:
            break
        if canvas.drawing:
            _keep_picture(canvas, picture, frames_left < slot.pictures)
    else:
        _observe_tiles(slot)
    slot.total_reward += slot.reward


@parallel_kernel
def step(
    slots: Array,
    cartridges: Array,
    canvases: Array,
    rules: Array,
    waypoints: Array,
    pictures: Array,
) -> None:
    """Play one step of every unfinished game, with a thread for each canvas."""
    threads = len(canvases)
    for thread in prange(threads):
        for index in range(thread, len(slots), threads):
            _step(
                slots[index],
                (cartridges[0], canvases[thread], rules[0], waypoints),
                pictures[index],
            )


@subroutine
def _trace(start: Game, buttons: Array, machine: Machine, trail: Array) -> None:
    every = len(buttons) // len(trail)
    for index in range(len(trail)):
        game = trail[index]
        copy(game, trail[index - 1] if index else start)
        for frame in range(index * every, (index + 1) * every):
            if game.episode.outcome == UNFINISHED:
                game.episode.buttons = buttons[frame]
                _play_frame(game, machine)


@parallel_kernel
def trace(
    starts: Array, buttons: Array, cartridges: Array, canvases: Array, rules: Array,
    waypoints: Array, trails: Array,
) -> None:  # fmt: skip
    """Play a row of buttons from each start, and fill its trail with evenly spaced snapshots."""
    threads = len(canvases)
    for thread in prange(threads):
        for index in range(thread, len(starts), threads):
            machine = (cartridges[0], canvases[thread], rules[0], waypoints)
            _trace(starts[index], buttons[index], machine, trails[index])
