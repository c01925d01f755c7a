"""Where the game keeps things, and what they mean. No other module holds a RAM address."""

from mariorl.game.areas import STAGES_PER_WORLD
from mariorl.nes.jit import inline
from mariorl.nes.state import Array

# Moving objects share tables, indexed by slot: Mario, six enemies, then smaller things.
MARIO = 0
FIRST_ENEMY, ENEMIES = 1, 6
FIRST_MISSILE, MISSILES = 13, 9  # hammers and jumping coins
OBJECTS = FIRST_MISSILE + MISSILES
ACTIVE = 0x0E  # for enemies; Mario's entry is ROUTINE
KIND = 0x15
STATE = 0x1D  # for Mario: whether he stands, jumps, falls or climbs
FACING = 0x33  # for a fire bar: 0 when it turns clockwise
X_SPEED = 0x57
X_PAGE = 0x6D
X_LOW = 0x86
Y_SPEED = 0x9F
Y_PAGE = 0xB5
Y_LOW = 0xCE
SPIN_ANGLE, SPIN_SPEED = Y_SPEED, 0x387  # a fire bar's, in 32nds of a turn clockwise from the top
X_SUBPIXEL, Y_SPEED_FRACTION = 0x400, 0x433
BOX_SHAPE = 0x499
SCREEN_Y = 0x3B8  # Mario's, as he is drawn

ROUTINE = 0x0E
FRAME_COUNTER = 0x09
MARIO_SPRITES = slice(1, 9)  # among the picture unit's 64
TOP_SPEED = 0x456  # to the right, for now
WHIRLPOOL = 0x47D
FREE_SIDES = 0x490  # a bit is clear for the side on which Mario touches a wall
BLOCKS = 0x500  # two pages of 13 rows by 16 columns, reused as the screen scrolls
BLOCK_ROWS = 13
BLOCKS_TOP = 32
HARD_ENEMIES = 0x6CC
MAZE_PASSED, MAZE_TRIED = 0x6D9, 0x6DA
AREA_CHANGE_TIMER = 0x6DE
SWIMMING = 0x704
JUMP_ORIGIN = 0x708
GRAVITY, FALLING_GRAVITY = 0x709, 0x70A  # they differ only while A keeps a jump going
CROUCHING = 0x714
SCREEN_PAGE, SCREEN_LOW = 0x71A, 0x71C
MAZE_CHECK_AHEAD = 0x745
FREEZE_TIMER = 0x747  # while it runs, as when Mario grows, nothing else moves
AREA_TYPE, AREA_NUMBER = 0x74E, 0x74F
PIPE_AREA, PIPE_PAGE = 0x750, 0x751  # where the next pipe leads
IS_SMALL, SIZE = 0x754, 0x756
SPARE_LIVES = 0x75A
STAGE, WORLD, AREA_IN_WORLD = 0x75C, 0x75F, 0x760
COINS = 0x75E
MODE, TASK = 0x770, 0x772
SCROLLED = 0x775  # pixels, in the last frame
INTERVAL_TIMER, INTERVAL_FRAMES = 0x77F, 18  # the slow timers tick whenever it runs out
RUNNING_TIMER = 0x783
INJURY_TIMER, STAR_TIMER = 0x79E, 0x79F
INTRO_TIMER = 0x7A0
RANDOM, RANDOM_BYTES = 0x7A7, 7
PAUSE_SOUND = 0x7B2  # not 0 while the chime of pausing or unpausing plays
SCORE, SCORE_DIGITS = 0x7DE, 6
COINS_SHOWN, COIN_DIGITS = 0x7ED, 2
CLOCK, CLOCK_DIGITS = 0x7F8, 3

STANDING, FALLING, CLIMBING = 0, 2, 3  # values of Mario's STATE
DEAD, LAST_CUTSCENE, IN_CONTROL, DYING = 6, 7, 8, 11  # values of ROUTINE
TITLE, IN_GAME, VICTORY, GAME_OVER = range(4)  # values of MODE
SHOWING_CARD, PLAYING = 1, 3  # values of TASK in the game
LAST_MESSAGE_SHOWN = 4  # its value after a victory
BOWSER, CASTLE_FLAG = 0x2D, 0x31  # values of KIND
AREAS = 128


@inline
def x_of(ram: Array, slot: int) -> int:
    """An object's left edge, in pixels from the start of the area."""
    x: int = ram[X_PAGE + slot] * 256 + ram[X_LOW + slot]
    return x


@inline
def y_of(ram: Array, slot: int) -> int:
    """An object's top, in pixels down from the top of the screen."""
    y: int = (ram[Y_PAGE + slot] - 1) * 256 + ram[Y_LOW + slot]
    return y


@inline
def screen_left(ram: Array) -> int:
    """The x of the screen's left edge."""
    x: int = ram[SCREEN_PAGE] * 256 + ram[SCREEN_LOW]
    return x


@inline
def block_at(ram: Array, row: int, column: int) -> int:
    """The kind of a 16x16 block on or near the screen."""
    kind: int = ram[BLOCKS + ((column >> 4 & 1) * BLOCK_ROWS + row) * 16 + (column & 15)] + 0
    return kind


@inline
def _decimal(ram: Array, address: int, digits: int) -> int:
    number = 0
    for digit in range(digits):
        number = number * 10 + ram[address + digit]
    return number


@inline
def clock(ram: Array) -> int:
    """The time left, as the status bar shows it."""
    return _decimal(ram, CLOCK, CLOCK_DIGITS)


@inline
def score(ram: Array) -> int:
    """The score, as the status bar shows it."""
    return _decimal(ram, SCORE, SCORE_DIGITS)


@inline
def coins(ram: Array) -> int:
    """The coins, as the status bar shows them."""
    return _decimal(ram, COINS_SHOWN, COIN_DIGITS)


@inline
def stage(ram: Array) -> int:
    """The index of the stage in play, 0 for 1-1."""
    index: int = ram[WORLD] * STAGES_PER_WORLD + ram[STAGE]
    return index


@inline
def area(ram: Array) -> int:
    """Which stretch of scenery this is: a stage, a coin room, the way out of an underground."""
    number: int = (ram[AREA_TYPE] & 3) << 5 | ram[AREA_NUMBER] & 31
    return number


@inline
def lane(ram: Array) -> int:
    """The area, with the game's count of right and wrong turns in a maze."""
    key: int = area(ram) << 16 | ram[MAZE_PASSED] << 8 | ram[MAZE_TRIED]
    return key


@inline
def next_pipe(ram: Array) -> int:
    """Where the next pipe leads, which tells apart places that look the same."""
    key: int = ram[PIPE_AREA] * 256 + ram[PIPE_PAGE]
    return key


@inline
def has_footing(ram: Array) -> bool:
    """Whether Mario is on the ground or in water, and so can still choose where to go."""
    return bool(ram[STATE] == STANDING or ram[SWIMMING] != 0)


@inline
def is_dying(ram: Array) -> bool:
    """Hit, out of time, or below the screen."""
    return bool(ram[ROUTINE] == DYING or ram[ROUTINE] == DEAD or ram[Y_PAGE] > 1)


@inline
def is_at_goal(ram: Array) -> bool:
    """On the flagpole or past the axe. A vine is climbed too, but has no castle behind it."""
    if ram[STATE] == CLIMBING:
        for slot in range(FIRST_ENEMY, FIRST_ENEMY + ENEMIES - 1):
            if ram[KIND + slot] == CASTLE_FLAG or ram[KIND + slot] == BOWSER:
                return True
    return bool(ram[MODE] == VICTORY)


@inline
def is_in_cutscene(ram: Array) -> bool:
    """Whether the game is moving Mario for him, as through a pipe."""
    return bool((ram[ROUTINE] <= LAST_CUTSCENE and ram[ROUTINE] != DEAD) or ram[MODE] == VICTORY)


@inline
def has_control(ram: Array) -> bool:
    """Whether a stage is in play, and the buttons move Mario."""
    is_playing = ram[MODE] == IN_GAME and ram[TASK] == PLAYING
    return bool(is_playing and ram[ROUTINE] >= IN_CONTROL and ram[ROUTINE] != DYING)
