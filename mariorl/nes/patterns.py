"""Rows of tiles and of sprites, and where sprite 0 meets the background. Sprites are 8x8."""

from mariorl.nes.jit import inline, subroutine
from mariorl.nes.registers import (
    BACKGROUND_AT_EDGE,
    BACKGROUND_TABLE,
    SPRITE_TABLE,
    SPRITES_AT_EDGE,
)
from mariorl.nes.scroll import NAMETABLE_X, move_right
from mariorl.nes.state import Cartridge, Ppu

EDGE_PIXELS = 8
# A sprite's four bytes, and the bits of its attributes.
SPRITE_Y, SPRITE_TILE, SPRITE_ATTRIBUTES, SPRITE_X = range(4)
BEHIND_BACKGROUND = 0x20
FLIP_X = 0x40
FLIP_Y = 0x80
ATTRIBUTE_TABLE = 0x3C0
COLOUR_BITS = 0x03  # of a palette entry; 0 is transparent


@inline
def tile_at(ppu: Ppu, address: int) -> int:
    """Where the background tile at a video address starts in the cartridge's `tile_rows`."""
    start: int = (ppu.control & BACKGROUND_TABLE) << 7 | ppu.nametables[address & 0x7FF] << 3
    return start


@inline
def palette_at(ppu: Ppu, address: int) -> int:
    """Which of the four background palettes the tile at a video address has."""
    block = address & NAMETABLE_X | ATTRIBUTE_TABLE | address >> 4 & 0x38 | address >> 2 & 7
    palette: int = ppu.nametables[block] >> (address >> 4 & 4 | address & 2) & 3
    return palette


@inline
def sprite_top(ppu: Ppu, sprite: int) -> int:
    """The first line of a sprite, given by its first byte. It shows one line below its y."""
    line: int = ppu.sprites[sprite + SPRITE_Y] + 1
    return line


@inline
def sprite_row(ppu: Ppu, cartridge: Cartridge, sprite: int, line: int) -> int:
    """The eight pixels of a sprite on a line that it covers."""
    row = line - sprite_top(ppu, sprite) & 7
    if ppu.sprites[sprite + SPRITE_ATTRIBUTES] & FLIP_Y:
        row ^= 7
    table = (ppu.control & SPRITE_TABLE) << 8
    pixels: int = cartridge.tile_rows[table | ppu.sprites[sprite + SPRITE_TILE] << 3 | row]
    return pixels


@inline
def sprite_pixel(ppu: Ppu, sprite: int, pixels: int, x: int) -> int:
    """The colour, within its palette, that a row of a sprite has at a column of the screen."""
    column: int = x - ppu.sprites[sprite + SPRITE_X]
    if ppu.sprites[sprite + SPRITE_ATTRIBUTES] & FLIP_X:
        column ^= 7
    return pixels >> 8 * column & COLOUR_BITS


@inline
def sprite_span(ppu: Ppu, sprite: int, start: int, stop: int, needs: int) -> tuple[int, int]:
    """The part of a span under a sprite, less the left edge unless the mask has `needs`."""
    left = ppu.sprites[sprite + SPRITE_X] + 0
    edge = 0 if ppu.mask & needs == needs else EDGE_PIXELS
    return max(left, start, edge), min(left + 8, stop)


@subroutine
def sprite_zero_hits(ppu: Ppu, cartridge: Cartridge, start: int, stop: int) -> bool:
    """Whether an opaque pixel of sprite 0 lies on opaque background in a span of this line."""
    pixels = sprite_row(ppu, cartridge, 0, ppu.line)
    if not pixels:
        return False
    left, right = sprite_span(ppu, 0, start, stop, BACKGROUND_AT_EDGE | SPRITES_AT_EDGE)
    for x in range(left, right):
        if sprite_pixel(ppu, 0, pixels, x):
            offset = (ppu.fine_x + start & 7) + x - start
            tile = tile_at(ppu, move_right(ppu.address, offset >> 3))
            if cartridge.tile_rows[tile | ppu.address >> 12 & 7] >> 8 * (offset & 7) & COLOUR_BITS:
                return True
    return False
