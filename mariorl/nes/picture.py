"""Drawing a rectangle of the screen, during which no register changes.

For each line that the canvas wants, the background is laid out as palette entries. The wanted
columns are picked from those and shaded, 16 at a time, and then the sprites are painted over them.
"""

import numpy as np

from mariorl.nes import patterns, scroll
from mariorl.nes.jit import inline, linked
from mariorl.nes.patterns import COLOUR_BITS
from mariorl.nes.registers import BACKGROUND_AT_EDGE, SHOW_BACKGROUND, SHOW_SPRITES, SPRITES_AT_EDGE
from mariorl.nes.simd import LANES, look_up, store_word
from mariorl.nes.state import (
    SCREEN_WIDTH,
    SPRITES_PER_LINE,
    TILES_TOUCHED,
    Canvas,
    Cartridge,
    Ppu,
)

SPRITE_PALETTES = 0x10  # their first entry
EACH_PIXEL = 0x0101010101010101


@inline
def _shade_palette(ppu: Ppu, canvas: Canvas) -> None:
    """The transparent entry of every palette shows the backdrop."""
    for entry in range(len(ppu.palette)):
        colour = ppu.palette[entry if entry & COLOUR_BITS else 0]
        canvas.scratch.shades[entry] = canvas.shades[colour & 0x3F]


@inline
def _find_sprites(ppu: Ppu, canvas: Canvas, top: int, bottom: int) -> None:
    """List the first eight sprites on each wanted line from `top` up to `bottom`."""
    counts = canvas.scratch.sprite_counts
    for row in range(canvas.rows_above[top], canvas.rows_above[bottom]):
        counts[np.uint64(row)] = 0
    if not ppu.mask & SHOW_SPRITES:
        return
    for sprite in range(0, len(ppu.sprites), 4):
        line = patterns.sprite_top(ppu, sprite)
        if line >= bottom or line + 8 <= top:
            continue
        first, last = canvas.rows_above[max(line, top)], canvas.rows_above[min(line + 8, bottom)]
        for row in range(np.uint64(first), np.uint64(last)):
            if counts[row] < SPRITES_PER_LINE:
                canvas.scratch.sprites[row, counts[row]] = sprite
                counts[row] += 1


@inline
def _fetch_tiles(ppu: Ppu, cartridge: Cartridge, canvas: Canvas, leftmost: int) -> bool:
    """Look up a row of tiles, which serves eight lines; returns whether all are transparent."""
    is_blank = True
    for tile in range(TILES_TOUCHED):
        start = patterns.tile_at(ppu, scroll.move_right(leftmost, tile))
        canvas.scratch.tiles[tile] = start
        is_blank &= cartridge.is_blank[start >> 3] != 0
    return is_blank


@inline
def _fetch_palettes(ppu: Ppu, canvas: Canvas, leftmost: int) -> None:
    """Tiles share a palette in pairs, of which the first may begin left of the screen."""
    for tile in range(0, TILES_TOUCHED, 2):
        palette = patterns.palette_at(ppu, scroll.move_right(leftmost & ~1, tile))
        entries = (palette << 2) * EACH_PIXEL
        canvas.scratch.palettes[tile] = canvas.scratch.palettes[tile + 1] = entries


@inline
def _lay_out(ppu: Ppu, cartridge: Cartridge, canvas: Canvas, rows: range, start: int) -> None:
    """Write the background of each row's whole line as palette entries, unless it is blank."""
    scratch, fetched, is_blank = canvas.scratch, -1, True
    for row in rows:
        address = scroll.after_lines(ppu, canvas.lines[row] - ppu.line)
        leftmost = scroll.move_right(address & ~scroll.FINE_Y, -(ppu.fine_x + start >> 3))
        if leftmost != fetched and ppu.mask & SHOW_BACKGROUND:
            fetched, is_blank = leftmost, _fetch_tiles(ppu, cartridge, canvas, leftmost)
            if not is_blank:
                _fetch_palettes(ppu, canvas, leftmost)
        scratch.is_blank[row] = is_blank
        if not is_blank:
            for tile in range(TILES_TOUCHED):
                pixels = cartridge.tile_rows[scratch.tiles[tile] | address >> 12 & 7]
                words = pixels | scratch.palettes[tile + (leftmost & 1)]
                store_word(scratch.entries[row], 8 * tile, words)
            if not ppu.mask & BACKGROUND_AT_EDGE:
                store_word(scratch.entries[row], ppu.fine_x, 0)


@inline
def _pick_columns(ppu: Ppu, canvas: Canvas, row: int) -> None:
    """Gather the entries of the wanted columns."""
    picked = canvas.scratch.picked[row]
    if canvas.scratch.is_blank[row]:
        for x in range(0, canvas.columns_before[SCREEN_WIDTH], 8):
            store_word(picked, x, 0)
        return
    # Each group writes all of its lanes, and the next group overwrites the unwanted ones.
    entries, fine_x = canvas.scratch.entries[row], ppu.fine_x
    for group in range(SCREEN_WIDTH // LANES):
        x = group * LANES
        look_up(picked, canvas.columns_before[x], entries, fine_x + x, canvas.picks, x)


@inline
def _shade_background(canvas: Canvas, row: int, first: int, last: int) -> None:
    pixels, picked, shades = canvas.pixels[row], canvas.scratch.picked[row], canvas.scratch.shades
    if last - first < LANES:
        for column in range(first, last):
            pixels[column] = shades[picked[column]]
        return
    while first < last - LANES:
        look_up(pixels, first, shades, 0, picked, first)
        first += LANES
    look_up(pixels, last - LANES, shades, 0, picked, last - LANES)


@inline
def _paint_sprite(
    ppu: Ppu, cartridge: Cartridge, canvas: Canvas, sprite: int, row: int, start: int, stop: int
) -> None:
    """An opaque pixel covers those of later sprites, even when the background then hides it."""
    pixels = patterns.sprite_row(ppu, cartridge, sprite, canvas.lines[row])
    attributes = ppu.sprites[sprite + patterns.SPRITE_ATTRIBUTES]
    palette = SPRITE_PALETTES | (attributes & 3) << 2
    hiding = COLOUR_BITS if attributes & patterns.BEHIND_BACKGROUND else 0
    left, right = patterns.sprite_span(ppu, sprite, start, stop, SPRITES_AT_EDGE)
    for column in range(canvas.columns_before[left], canvas.columns_before[right]):
        at = np.uint64(column)
        colour = patterns.sprite_pixel(ppu, sprite, pixels, canvas.columns[at] + 0)
        under = canvas.scratch.picked[row, at]
        shade = canvas.scratch.shades[under if under & hiding else palette | colour]
        canvas.pixels[row, at] = shade if colour else canvas.pixels[row, at]


@linked
def draw(ppu: Ppu, cartridge: Cartridge, canvas: Canvas, lines: int, start: int, stop: int) -> None:
    """Draw from `start` up to `stop` of the current line, or else several whole lines."""
    first_row, last_row = canvas.rows_above[ppu.line], canvas.rows_above[ppu.line + lines]
    if first_row == last_row:
        return
    _shade_palette(ppu, canvas)
    _find_sprites(ppu, canvas, ppu.line, ppu.line + lines)
    rows = range(np.uint64(first_row), np.uint64(last_row))
    first, last = canvas.columns_before[start] + 0, canvas.columns_before[stop] + 0
    # Three passes, because the host stalls on a vector that it has only just written in pieces.
    _lay_out(ppu, cartridge, canvas, rows, start)
    for row in rows:
        _pick_columns(ppu, canvas, row)
    for row in rows:
        _shade_background(canvas, row, first, last)
        for index in range(canvas.scratch.sprite_counts[row] - 1, -1, -1):
            sprite = canvas.scratch.sprites[row, index]
            _paint_sprite(ppu, cartridge, canvas, sprite, row, start, stop)
