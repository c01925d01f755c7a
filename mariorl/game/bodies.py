"""What is on the screen, as RAM has it: the kinds of blocks, and the boxes of moving things."""

import numpy as np

from mariorl.game import ram as at
from mariorl.nes.jit import inline
from mariorl.nes.state import SCREEN_WIDTH, Array

NOTHING, SOLID, PLATFORM, ENEMY, HAZARD, SPECIAL = range(-1, 5)

_PASSABLE = [0x24, 0x25, 0x26, 0x5F, 0x60, 0xC5]  # the pole, vines, hidden blocks and the axe
_ENTRANCES = [0x10, 0x11, 0x1F, 0x6C]  # the mouths of open pipes
IS_SOLID = ~np.isin(np.arange(256), [0x00, 0xC2, 0xC3, *_PASSABLE])  # nor air, nor coins
IS_SPECIAL = np.isin(np.arange(256), _PASSABLE + _ENTRANCES)
CANNON = 0x64  # the block that holds the barrel

SMALL_LIFTS = (0x2B, 0x2C)  # each is a pair, half a screen apart
_DEFEATED = 0x20  # in an enemy's state
_SECOND_HALF = 0x80  # in `ACTIVE`, above the number of the enemy that needs this slot too
_HAMMER = 0x80  # in a missile's state
_GOOMBA, _FLATTENED = 0x06, 4
_FIRST_FIRE_BAR, _LONG_FIRE_BAR = 0x1B, 0x1F
_BALL_SPACING, _BAR_POSITIONS = 8, 32
_SINES = np.sin(np.arange(_BAR_POSITIONS * 5 // 4) * 2 * np.pi / _BAR_POSITIONS)

# By kind of enemy: its class, then the top, width and height of its body.
_BODIES = np.tile([NOTHING, 0, 0, 0], (256, 1))
_BODIES[[0x00, 0x01, 0x02, 0x03, 0x04, 0x06, 0x08, 0x09]] = ENEMY, 8, 16, 16  # walkers, bullets
_BODIES[[0x0E, 0x0F, 0x10, 0x11, 0x14, 0x33]] = ENEMY, 8, 16, 16  # fliers, Lakitu
_BODIES[0x05] = ENEMY, 0, 16, 28  # Hammer Brother
_BODIES[[0x07, 0x0A, 0x0B, 0x0C, 0x0D, 0x12]] = HAZARD, 8, 16, 16  # swimmers, lava, plant, Spiny
_BODIES[0x15] = HAZARD, 0, 24, 8  # Bowser's flame
_BODIES[at.BOWSER] = HAZARD, 0, 24, 24
_BODIES[0x24 : SMALL_LIFTS[1] + 1] = PLATFORM, 0, 0, 16
_BODIES[0x2E] = SPECIAL, 8, 16, 16  # power-up
_BODIES[0x32] = SPECIAL, 0, 16, 32  # springboard

# By kind of enemy: two digits from -1 to 1, which tell apart the kinds that share a class.
_CODES = np.zeros((256, 2), np.int64)
for _kinds, _code in {
    (0x00, 0x01, 0x02, 0x12, 0x24): (1, 0),  # green Koopa or Beetle; Spiny; balance lift
    (0x03, 0x04, 0x07, 0x25): (1, 1),  # red Koopa; Blooper; lift that goes up and down
    (0x09, 0x0E, 0x0A, 0x0B, 0x29): (0, 1),  # hopping Paratroopa; swimming fish; falling lift
    (0x0F, 0x0C, 0x2A): (-1, 1),  # Paratroopa that flies up and down; lava bubble; carrying lift
    (0x08, 0x33, 0x15, 0x28): (-1, 0),  # bullet; flame; lift that goes to and fro
    (0x05, 0x11, at.BOWSER): (-1, -1),  # Hammer Brother or Lakitu; Bowser
    (0x14, 0x0D, 0x32): (0, -1),  # leaping fish; plant; springboard
    (0x10, *range(_FIRST_FIRE_BAR, _LONG_FIRE_BAR + 1)): (
        1,
        -1,
    ),  # Paratroopa that flies to and fro; fire bar
}.items():
    _CODES[list(_kinds)] = _code
_PLATFORM_WIDTH = np.array([0, 0, 0, 0, 24, 32, 48, 0])  # by the shape of its box


@inline
def body(ram: Array, slot: int) -> tuple[int, int, int, int]:
    """The class of the thing in a slot, and the top, width and height of its box."""
    state = ram[at.STATE + slot]
    if slot >= at.FIRST_MISSILE and state & _HAMMER:
        return HAZARD, -4, 16, 16
    if slot >= at.FIRST_ENEMY + at.ENEMIES or not ram[at.ACTIVE + slot]:
        return NOTHING, 0, 0, 0
    kind, flag = ram[at.KIND + slot], ram[at.ACTIVE + slot]
    if flag & _SECOND_HALF and ram[at.KIND + at.FIRST_ENEMY + (flag & 7)] != at.BOWSER:
        return NOTHING, 0, 0, 0  # a long fire bar's, with the kind of whatever was there before
    what, top, width, height = _BODIES[kind]
    if what == PLATFORM:
        return what, top, _PLATFORM_WIDTH[ram[at.BOX_SHAPE + slot] & 7], height
    if state & _DEFEATED or (kind == _GOOMBA and state == _FLATTENED):
        return NOTHING, 0, 0, 0
    return what, top, width, height


@inline
def code(ram: Array, slot: int) -> tuple[int, int]:
    """The two digits of the kind of thing in a slot. A Goomba's and a hammer's are 0."""
    kind = ram[at.KIND + slot] + 0 if slot < at.FIRST_ENEMY + at.ENEMIES else _GOOMBA
    return _CODES[kind, 0], _CODES[kind, 1]


@inline
def fire_balls(ram: Array, slot: int) -> int:
    """How many balls an enemy has, its hub included. A bar burns only while its hub is in view."""
    kind, across = ram[at.KIND + slot], at.x_of(ram, slot) - at.screen_left(ram)
    is_bar = ram[at.ACTIVE + slot] == 1 and _FIRST_FIRE_BAR <= kind <= _LONG_FIRE_BAR
    if not is_bar or not 0 <= across < SCREEN_WIDTH:
        return 0
    return 12 if kind == _LONG_FIRE_BAR else 6


@inline
def fire_ball(ram: Array, slot: int, ball: int) -> tuple[int, int]:
    """How far right of its hub and below it a ball is.

    It follows from the bar's angle. The balls' sprites cannot be read, since the game may be
    wiping them at the moment when a frame ends.
    """
    angle, radius = ram[at.SPIN_ANGLE + slot] % _BAR_POSITIONS, ball * _BALL_SPACING
    sine, cosine = _SINES[angle], _SINES[angle + _BAR_POSITIONS // 4]
    return round(radius * sine), -round(radius * cosine)
