"""Pixels: the background, the sprites, and where sprite 0 meets the background.

Everything here covers a span of one line, during which no register changes. Sprites are 8x8.
"""

import numpy as np

from mariorl.nes.jit import inline, subroutine
from mariorl.nes.state import Canvas, Cartridge, Ppu

# The control register.
SPRITE_TABLE = 0x08
BACKGROUND_TABLE = 0x10
# The mask register.
BACKGROUND_AT_EDGE = 0x02
SPRITES_AT_EDGE = 0x04
SHOW_BACKGROUND = 0x08
SHOW_SPRITES = 0x10
SHOW_ALL = SHOW_BACKGROUND | SHOW_SPRITES
EDGE_PIXELS = 8
# A sprite's four bytes, and the bits of its attributes.
SPRITE_Y, SPRITE_TILE, SPRITE_ATTRIBUTES, SPRITE_X = range(4)
BEHIND_BACKGROUND = 0x20
FLIP_X = 0x40
FLIP_Y = 0x80
SPRITES_PER_LINE = 8
# The scroll position within a video address.
COARSE_X = 0x001F
NAMETABLE_X = 0x0400
ATTRIBUTE_TABLE = 0x3C0
# A pixel while a line is composed: a palette entry, and whether a sprite has claimed it.
COLOUR_BITS = 0x03
SPRITE_PALETTES = 0x10
ENTRY_BITS = 0x1F
CLAIMED = 0x80
LOW_BIT_OF_EACH_PIXEL = 0x0101010101010101


@inline
def move_right(address: int, tiles: int) -> int:
    """The video address some tiles to the right, running on into the next nametable."""
    column = (address & COARSE_X) + tiles
    return (address & ~COARSE_X | column & COARSE_X) ^ (column << 5 & NAMETABLE_X)


@inline
def _background_row(ppu: Ppu, cartridge: Cartridge, address: int) -> int:
    """Eight background pixels as palette entries; transparent ones are 0."""
    tile = ppu.nametables[address & 0x7FF]
    table = (ppu.control & BACKGROUND_TABLE) << 7
    pixels: int = cartridge.tile_rows[table | tile << 3 | address >> 12 & 7]
    block = address & NAMETABLE_X | ATTRIBUTE_TABLE | address >> 4 & 0x38 | address >> 2 & 7
    palette: int = ppu.nametables[block] >> (address >> 4 & 4 | address & 2) & 3
    opaque = (pixels | pixels >> 1) & LOW_BIT_OF_EACH_PIXEL
    return pixels | opaque * (palette << 2)


@inline
def sprite_row(ppu: Ppu, cartridge: Cartridge, sprite: int, line: int) -> int:
    """The eight pixels of a sprite on a line that it covers. It shows one line below its y."""
    row = (line - 1 - ppu.sprites[sprite + SPRITE_Y]) & 7
    if ppu.sprites[sprite + SPRITE_ATTRIBUTES] & FLIP_Y:
        row ^= 7
    table = (ppu.control & SPRITE_TABLE) << 8
    pixels: int = cartridge.tile_rows[table | ppu.sprites[sprite + SPRITE_TILE] << 3 | row]
    return pixels


@inline
def covers(ppu: Ppu, sprite: int, line: int) -> bool:
    """Whether the sprite, given by its first byte, has a row on the line."""
    row: int = line - 1 - ppu.sprites[sprite + SPRITE_Y]
    return row & ~7 == 0


@inline
def _sprite_pixel(ppu: Ppu, sprite: int, pixels: int, x: int) -> int:
    column: int = x - ppu.sprites[sprite + SPRITE_X]
    if ppu.sprites[sprite + SPRITE_ATTRIBUTES] & FLIP_X:
        column ^= 7
    return pixels >> 8 * column & COLOUR_BITS


@inline
def _sprite_span(ppu: Ppu, sprite: int, start: int, stop: int, needs: int) -> range:
    """The part of a span under a sprite, less the left edge unless the mask has `needs`."""
    left = ppu.sprites[sprite + SPRITE_X] + 0
    edge = 0 if ppu.mask & needs == needs else EDGE_PIXELS
    return range(max(left, start, edge), min(left + 8, stop))


@subroutine
def sprite_zero_hits(ppu: Ppu, cartridge: Cartridge, start: int, stop: int) -> bool:
    """Whether an opaque pixel of sprite 0 lies on opaque background in the span."""
    pixels = sprite_row(ppu, cartridge, 0, ppu.line)
    for x in _sprite_span(ppu, 0, start, stop, BACKGROUND_AT_EDGE | SPRITES_AT_EDGE):
        if _sprite_pixel(ppu, 0, pixels, x):
            offset = (ppu.fine_x + start & 7) + x - start
            background = _background_row(ppu, cartridge, move_right(ppu.address, offset >> 3))
            if background >> 8 * (offset & 7) & COLOUR_BITS:
                return True
    return False


@inline
def _compose_sprites(ppu: Ppu, cartridge: Cartridge, canvas: Canvas, start: int, stop: int) -> None:
    """The first opaque sprite claims a pixel, even when the background then hides it."""
    entries = canvas.tiles.view(np.uint8)
    shift = (ppu.fine_x + start & 7) - start
    found = 0
    for sprite in range(0, 256, 4):
        if not covers(ppu, sprite, ppu.line):
            continue
        pixels = sprite_row(ppu, cartridge, sprite, ppu.line)
        attributes = ppu.sprites[sprite + SPRITE_ATTRIBUTES]
        for x in _sprite_span(ppu, sprite, start, stop, SPRITES_AT_EDGE):
            colour, under = _sprite_pixel(ppu, sprite, pixels, x), entries[x + shift]
            if colour and not under & CLAIMED:
                hidden = under and attributes & BEHIND_BACKGROUND
                entry = SPRITE_PALETTES | (attributes & 3) << 2 | colour
                entries[x + shift] = CLAIMED | (under if hidden else entry)
        found += 1
        if found == SPRITES_PER_LINE:
            break


@subroutine
def draw_span(ppu: Ppu, cartridge: Cartridge, canvas: Canvas, start: int, stop: int) -> None:
    """Draw the canvas's columns from `start` up to `stop` of the current line."""
    entries = canvas.tiles.view(np.uint8)
    shift = (ppu.fine_x + start & 7) - start
    for tile in range((stop + shift + 7) >> 3):
        row = _background_row(ppu, cartridge, move_right(ppu.address, tile))
        canvas.tiles[tile] = row if ppu.mask & SHOW_BACKGROUND else 0
    if not ppu.mask & BACKGROUND_AT_EDGE:
        for x in range(start, EDGE_PIXELS):
            entries[x + shift] = 0
    if ppu.mask & SHOW_SPRITES:
        _compose_sprites(ppu, cartridge, canvas, start, stop)

    first, last = 0, canvas.width
    while first < last and canvas.columns[first] < start:
        first += 1
    while first < last and canvas.columns[last - 1] >= stop:
        last -= 1
    pixels = canvas.pixels[canvas.row_of_line[ppu.line]]
    for column in range(np.uint64(first), np.uint64(last)):
        entry = entries[np.uint64(canvas.columns[column] + shift)] & ENTRY_BITS
        pixels[column] = canvas.shades[ppu.palette[entry] & 0x3F]
