"""The fast engine's inner loops: whole steps of many games, on threads, with no Python."""

from typing import Annotated

import numpy as np

from mariorl.game import foveation, tiles
from mariorl.game import rules as game_rules
from mariorl.game.episode import Episode, Rules
from mariorl.game.frames import advance
from mariorl.game.level import DATA_END, DATA_START
from mariorl.game.outcomes import MAX_FRAMES, STALL, UNFINISHED
from mariorl.nes.console import run_frame
from mariorl.nes.jit import copy, inline, kernel, subroutine
from mariorl.nes.state import Array, Canvas, Cartridge, Console
from mariorl.nes.threads import parallel_kernel

RESTART, SKIP = -1, -2
"""Orders that a game can be given in place of buttons."""


class Game:
    """All that an episode needs to go on. A copy is a snapshot."""

    console: Console
    episode: Episode
    tracks: tiles.Tracks
    at_boot: bool  # one frame short of its stage's true start


class Totals:
    """What an episode has come to since it was started in its slot."""

    number: int  # of episodes started in the slot
    true_start: bool
    start_progress: int
    idle_frames: int
    steps: int
    reward: float


class Slot:
    """One game of an engine."""

    game: Game
    gaze: foveation.Gaze
    playing: bool
    totals: Totals
    taped: int
    tape: Annotated[Array, np.uint8, MAX_FRAMES]


class Step:
    """What one step of one game came to. The fields after `outcome` are set only at an ending."""

    reward: float
    # Of the observation that follows this step, which after an ending is a new episode's:
    age: int  # steps since the episode's start
    seen_level: int
    is_practice: bool
    outcome: int
    level: int
    progress: int
    totals: Totals


class Shelved:
    """A level as the engine keeps it."""

    cartridge: int  # its index among the engine's
    has_data: bool
    data: Annotated[Array, np.uint8, DATA_END - DATA_START]


type Machine = tuple[Cartridge, Canvas, Rules, Array]  # the array holds waypoints
# `Shelved` levels, and then the same as arrays, with cartridges and a canvas for each thread.
# Last are the games' indices, in the order in which they take their turns.
type World = tuple[Array, Array, Array, Array, Array, Array]
type Starts = tuple[Array, Array, Array]  # as in `episodes.StartTable`
type Outputs = tuple[Array, Array, Array, Array]  # as in `engine.Buffers`


@subroutine
def _play_frame(game: Game, machine: Machine) -> float:
    cartridge, canvas, rules, waypoints = machine
    goes_on = advance(game.console, cartridge, canvas, game.episode.buttons)
    reward = game_rules.after_frame(game.console.ram, game.episode, rules, waypoints)
    if not goes_on and game.episode.outcome == UNFINISHED:  # the ROM has locked up
        game.episode.outcome = STALL
    return reward


@inline
def _play_taped_frame(slot: Slot, machine: Machine) -> float:
    slot.tape[slot.taped] = slot.game.episode.buttons
    slot.taped += 1
    return _play_frame(slot.game, machine)


@subroutine
def make_picture(
    pixels: Array, rules: Rules, buttons: int, gaze: foveation.Gaze, picture: Array, over_last: bool
) -> None:
    """Foveate or copy what a canvas has drawn. With `over_last`, keep the brighter of the two."""
    if rules.foveated and len(picture):
        foveation.foveate(pixels[:], buttons, gaze, picture)
        return
    for row in range(picture.shape[0]):
        source, target = pixels[row], picture[row]
        for column in range(len(target)):
            target[column] = max(source[column], target[column]) if over_last else source[column]


@inline
def _show(slot: Slot, machine: Machine, picture: Array, over_last: bool) -> None:
    _, canvas, rules, _ = machine
    make_picture(canvas.pixels, rules, slot.game.episode.buttons, slot.gaze, picture, over_last)


@inline
def _start(slot: Slot, snapshot: Game, seed: int, machine: Machine, picture: Array) -> None:
    """Begin an episode, and draw its first picture."""
    game, totals, (cartridge, canvas, rules, _) = slot.game, slot.totals, machine
    copy(game, snapshot)
    game.episode.random, game.at_boot = seed, False
    longer = game_rules.vary_start(game.console.ram, game.episode, rules, snapshot.at_boot)
    slot.playing, slot.taped = True, 0
    totals.number += 1
    totals.true_start, totals.start_progress = snapshot.at_boot, game.episode.progress
    totals.steps, totals.reward = 0, 0.0
    totals.idle_frames = game_rules.draw_idle_frames(game.episode, rules) if snapshot.at_boot else 0
    totals.idle_frames += longer
    canvas.drawing = len(picture) > 0 and totals.idle_frames == 0
    if snapshot.at_boot:
        run_frame(game.console, cartridge, canvas, 0)
        game_rules.begin(game.console.ram, game.episode)
    else:
        _play_frame(game, machine)
    for frame in range(totals.idle_frames):
        canvas.drawing = len(picture) > 0 and frame == totals.idle_frames - 1
        _play_taped_frame(slot, machine)
    if longer:
        game.episode.frames_waited = 0  # that wait was not the agent's
    game.episode.outcome = UNFINISHED  # if those frames ended it, so will the next
    slot.gaze.has_seen, slot.gaze.x, slot.gaze.y = False, 0, 0
    _show(slot, machine, picture, False)


@inline
def _play_step(slot: Slot, buttons: int, machine: Machine, step: Step, picture: Array) -> None:
    episode, (_, canvas, rules, _) = slot.game.episode, machine
    drawn_frames = 1 + rules.max_pool if len(picture) else 0
    step.reward = 0.0
    for frames_left in range(rules.frame_skip, 0, -1):
        canvas.drawing = frames_left <= drawn_frames
        game_rules.hold(episode, rules, buttons)
        step.reward += _play_taped_frame(slot, machine)
        if episode.outcome != UNFINISHED:
            break
        if canvas.drawing:
            _show(slot, machine, picture, frames_left < drawn_frames)
    slot.totals.steps += 1
    slot.totals.reward += step.reward
    step.outcome = episode.outcome
    if episode.outcome != UNFINISHED:
        step.level, step.progress, slot.playing = episode.level, episode.progress, False
        copy(step.totals, slot.totals)


@subroutine
def _insert(level: Shelved, cartridges: Array) -> int:
    """A thread's own cartridges take each level's bytes in turn. Returns which has this one's."""
    if level.has_data:
        window, data = cartridges[level.cartridge].program[DATA_START:DATA_END], level.data
        for offset in range(DATA_END - DATA_START):
            window[offset] = data[offset]
    return level.cartridge


@parallel_kernel
def step(
    thread: int, slots: Array, orders: Array, world: World, starts: Starts, out: Outputs
) -> None:
    """Carry out an order in each of a thread's games. There is a thread for each canvas."""
    levels, cartridges, canvases, rules, waypoints, turns = world
    own = cartridges[thread]
    snapshots, choices, seeds = starts
    steps, grids, pictures, rams = out
    for turn in range(thread, len(slots), len(canvases)):
        index = turns[turn]
        slot, order = slots[index], orders[index]
        if order == SKIP or not (slot.playing or order == RESTART):
            continue
        if order != RESTART:
            cartridge = own[_insert(levels[slot.game.episode.level], own)]
            machine = cartridge, canvases[thread], rules[0], waypoints
            _play_step(slot, order, machine, steps[index], pictures[index])
            for address in range(rams.shape[1]):
                rams[index, address] = slot.game.console.ram[address]
        if order == RESTART or (not slot.playing and choices.shape[1]):
            number = slot.totals.number
            column = number % choices.shape[1]
            snapshot, seed = snapshots[choices[index, column]], seeds[index, column]
            # A game that goes round its row of starts must not repeat its luck.
            luck = seed + number // choices.shape[1] if choices.shape[1] > 1 else seed
            cartridge = own[_insert(levels[snapshot.episode.level], own)]
            machine = cartridge, canvases[thread], rules[0], waypoints
            _start(slot, snapshot, luck, machine, pictures[index])
        step = steps[index]
        step.age, step.seen_level = slot.totals.steps, slot.game.episode.level
        step.is_practice = not slot.totals.true_start
        if slot.playing and grids.shape[1]:
            game = slot.game  # a slice of its RAM has the type for which Python compiles this too
            tiles.observe(game.console.ram[:], game.episode.buttons, game.tracks, grids[index])


@kernel
def trace(starts: Array, buttons: Array, machine: Machine, trails: Array) -> None:
    """Play a row of buttons from each start, and fill its trail with evenly spaced snapshots."""
    every = buttons.shape[1] // trails.shape[1]
    for row in range(len(starts)):
        for index in range(trails.shape[1]):
            game = trails[row, index]
            copy(game, trails[row, index - 1] if index else starts[row])
            for frame in range(index * every, (index + 1) * every):
                if game.episode.outcome == UNFINISHED:
                    game.episode.buttons = buttons[row, frame]
                    _play_frame(game, machine)
