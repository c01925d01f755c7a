"""The picture unit's clock. It lags behind the CPU, and catches up when something could tell.

A picture is 262 lines of 341 dots, numbered from 1: the pre-render line, 240 visible lines, an
idle one, and 20 of vertical blank.
"""

from mariorl.nes import picture
from mariorl.nes.jit import inline, linked, subroutine
from mariorl.nes.picture import SHOW_ALL, SHOW_BACKGROUND
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Canvas, Cartridge, Ppu

DOTS_PER_CYCLE = 3
DOTS_PER_LINE = 341
PRE_RENDER_LINE = -1
VBLANK_LINE = 241
LAST_LINE = 260
NEXT_ROW_DOT = 257
RELOAD_X_DOT = 258
RELOAD_Y_FIRST_DOT, RELOAD_Y_LAST_DOT = 281, 304

NMI_ENABLED = 0x80  # in the control register
SPRITE_ZERO_HIT = 0x40  # in the status register
VBLANK = 0x80

# The scroll position within a video address.
X_BITS = 0x041F
Y_BITS = 0x7BE0
FINE_Y = 0x7000
COARSE_Y = 0x03E0
NAMETABLE_Y = 0x0800
LAST_TILE_ROW = 29


@inline
def _move_down(address: int) -> int:
    """The video address one pixel lower."""
    if address & FINE_Y != FINE_Y:
        return address + 0x1000
    row = (address & COARSE_Y) >> 5
    address &= ~(FINE_Y | COARSE_Y)
    return address ^ NAMETABLE_Y if row == LAST_TILE_ROW else address | (row + 1) << 5 & COARSE_Y


@inline
def _reload(ppu: Ppu, bits: int) -> None:
    if ppu.mask & SHOW_ALL == SHOW_ALL:
        ppu.address = ppu.address & ~bits | ppu.next_address & bits


@inline
def _awaits_sprite_zero(ppu: Ppu) -> bool:
    return ppu.mask & SHOW_ALL == SHOW_ALL and not ppu.status & SPRITE_ZERO_HIT


@inline
def _run_visible(ppu: Ppu, cartridge: Cartridge, canvas: Canvas, first: int, end: int) -> None:
    """Dots 1 to 256 draw a pixel each; the next two move to the start of the following line."""
    start, stop = first - 1, min(end - 1, SCREEN_WIDTH)
    if start < stop:
        if canvas.drawing and canvas.row_of_line[ppu.line] >= 0:
            picture.draw_span(ppu, cartridge, canvas, start, stop)
        may_hit = _awaits_sprite_zero(ppu) and picture.covers(ppu, 0, ppu.line)
        if may_hit and picture.sprite_zero_hits(ppu, cartridge, start, stop):
            ppu.status |= SPRITE_ZERO_HIT
        if ppu.mask & SHOW_BACKGROUND:
            tiles = (ppu.fine_x + stop >> 3) - (ppu.fine_x + start >> 3)
            ppu.address = picture.move_right(ppu.address, tiles)
    if first <= NEXT_ROW_DOT < end and ppu.mask & SHOW_BACKGROUND:
        ppu.address = _move_down(ppu.address)
    if first <= RELOAD_X_DOT < end:
        _reload(ppu, X_BITS)


@inline
def _run_pre_render(ppu: Ppu, first: int, end: int) -> None:
    if first <= 1 < end:
        ppu.status = 0
    if first <= RELOAD_X_DOT < end:
        _reload(ppu, X_BITS)
    if first <= RELOAD_Y_LAST_DOT and end > RELOAD_Y_FIRST_DOT:
        _reload(ppu, Y_BITS)


@inline
def _skip_lines(ppu: Ppu, dots: int) -> int:
    """Pass whole visible lines on which only the scroll position changes; returns the dots."""
    lines = min(dots // DOTS_PER_LINE, SCREEN_HEIGHT - ppu.line)
    address = ppu.address
    for _ in range(lines):
        address = _move_down(address)
    ppu.address = address
    ppu.line += lines
    if lines:
        _reload(ppu, X_BITS)
    return lines * DOTS_PER_LINE


@linked
def catch_up(ppu: Ppu, cartridge: Cartridge, canvas: Canvas, cycle: int) -> None:
    """Run every dot that comes before the CPU's work in `cycle`."""
    remaining = (cycle + 1) * DOTS_PER_CYCLE - ppu.dots
    ppu.dots += remaining
    rendering = ppu.mask & SHOW_ALL == SHOW_ALL
    while remaining > 0:
        hit_is_past = rendering and ppu.status & SPRITE_ZERO_HIT
        if hit_is_past and not canvas.drawing and ppu.dot == 1 and 0 <= ppu.line < SCREEN_HEIGHT:
            remaining -= _skip_lines(ppu, remaining)
        first, line_end = ppu.dot, DOTS_PER_LINE + 1
        if ppu.line == PRE_RENDER_LINE and ppu.odd_picture and rendering:
            line_end = max(DOTS_PER_LINE, first + 1)  # one dot shorter, if it is not too late
        end = min(first + remaining, line_end)
        if ppu.line == PRE_RENDER_LINE:
            _run_pre_render(ppu, first, end)
        elif ppu.line < SCREEN_HEIGHT:
            _run_visible(ppu, cartridge, canvas, first, end)
        elif ppu.line == VBLANK_LINE and first <= 1 < end:
            ppu.status |= VBLANK
            ppu.nmi_pending = ppu.control & NMI_ENABLED != 0
        remaining -= end - first
        ppu.dot = end
        if end == line_end:
            ppu.dot = 1
            ppu.line += 1
            if ppu.line > LAST_LINE:
                ppu.line = PRE_RENDER_LINE
                ppu.odd_picture = not ppu.odd_picture


@inline
def _cycle_of(ppu: Ppu, line: int, dot: int) -> int:
    """The first CPU cycle that can see the effect of a coming dot."""
    ahead = (line - ppu.line) * DOTS_PER_LINE + dot - ppu.dot
    return (ppu.dots + max(ahead, 0)) // DOTS_PER_CYCLE


@subroutine
def next_event(ppu: Ppu) -> int:
    """The cycle at which vertical blank next starts or ends, or an earlier one.

    The length of the pre-render line is known only at its end, so that is a stop too.
    """
    if ppu.line == PRE_RENDER_LINE:
        return _cycle_of(ppu, PRE_RENDER_LINE, 1 if ppu.dot <= 1 else DOTS_PER_LINE)
    if ppu.line < VBLANK_LINE or (ppu.line == VBLANK_LINE and ppu.dot == 1):
        return _cycle_of(ppu, VBLANK_LINE, 1)
    return _cycle_of(ppu, LAST_LINE + 1, 1)


@subroutine
def next_status_change(ppu: Ppu, cartridge: Cartridge) -> int:
    """A cycle before which the status register stays as it is, if nothing is written."""
    if ppu.line != PRE_RENDER_LINE and _awaits_sprite_zero(ppu):
        top = ppu.sprites[picture.SPRITE_Y] + 1
        left = ppu.sprites[picture.SPRITE_X] + 1
        for line in range(max(top, ppu.line), min(top + 8, SCREEN_HEIGHT)):
            is_past = line == ppu.line and ppu.dot >= left + 8
            if not is_past and picture.sprite_row(ppu, cartridge, 0, line):
                return _cycle_of(ppu, line, left)
    return next_event(ppu)
