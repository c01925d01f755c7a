"""The scroll position, which the picture unit keeps in its video address while it draws."""

from mariorl.nes.jit import inline
from mariorl.nes.registers import SHOW_ALL, SHOW_BACKGROUND
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Ppu

# The parts of a video address.
COARSE_X = 0x001F
COARSE_Y = 0x03E0
NAMETABLE_X = 0x0400
NAMETABLE_Y = 0x0800
FINE_Y = 0x7000
X_BITS = NAMETABLE_X | COARSE_X
Y_BITS = FINE_Y | NAMETABLE_Y | COARSE_Y
TILES_PER_LINE = SCREEN_WIDTH // 8


@inline
def move_right(address: int, tiles: int) -> int:
    """The video address some tiles to the right, running on into the next nametable."""
    column = (address & COARSE_X) + tiles
    return (address & ~COARSE_X | column & COARSE_X) ^ (column << 5 & NAMETABLE_X)


@inline
def move_down(address: int, lines: int) -> int:
    """The video address up to a screen lower, running on into the next nametable.

    From the attribute table, which lies below the last row of tiles, it wraps in the same one.
    """
    y = (address & COARSE_Y) >> 2 | (address & FINE_Y) >> 12
    if y < SCREEN_HEIGHT <= y + lines:
        address ^= NAMETABLE_Y
        y -= SCREEN_HEIGHT
    y += lines
    return address & ~(FINE_Y | COARSE_Y) | y << 2 & COARSE_Y | y << 12 & FINE_Y


@inline
def reloaded(ppu: Ppu, address: int, bits: int) -> int:
    """The address with some bits set back to the scroll that the program asked for."""
    if ppu.mask & SHOW_ALL != SHOW_ALL:
        return address
    return address & ~bits | ppu.next_address & bits


@inline
def after_lines(ppu: Ppu, lines: int) -> int:
    """The video address once some whole visible lines have run."""
    if lines == 0 or not ppu.mask & SHOW_BACKGROUND:
        return ppu.address
    return reloaded(ppu, move_down(move_right(ppu.address, lines * TILES_PER_LINE), lines), X_BITS)
