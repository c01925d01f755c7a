"""The picture unit's clock. It lags behind the CPU, and catches up when something could tell.

A picture is 262 lines of 341 dots, numbered from 1: the pre-render line, 240 visible lines, an
idle one, and 20 of vertical blank.
"""

from mariorl.nes import patterns, picture, scroll
from mariorl.nes.jit import inline, linked, subroutine
from mariorl.nes.registers import NMI_ENABLED, SHOW_ALL, SHOW_BACKGROUND, SPRITE_ZERO_HIT, VBLANK
from mariorl.nes.state import SCREEN_HEIGHT, SCREEN_WIDTH, Canvas, Cartridge, Ppu

DOTS_PER_CYCLE = 3
DOTS_PER_LINE = 341
PRE_RENDER_LINE = -1
VBLANK_LINE = 241
LAST_LINE = 260
NEXT_ROW_DOT = 257
RELOAD_X_DOT = 258
RELOAD_Y_FIRST_DOT, RELOAD_Y_LAST_DOT = 281, 304


@inline
def _awaits_sprite_zero(ppu: Ppu) -> bool:
    return ppu.mask & SHOW_ALL == SHOW_ALL and not ppu.status & SPRITE_ZERO_HIT


@inline
def _run_visible(ppu: Ppu, cartridge: Cartridge, canvas: Canvas, first: int, end: int) -> None:
    """Dots 1 to 256 draw a pixel each; the next two move to the start of the following line."""
    start, stop = first - 1, min(end - 1, SCREEN_WIDTH)
    if start < stop:
        if canvas.drawing:
            picture.draw(ppu, cartridge, canvas, 1, start, stop)
        may_hit = _awaits_sprite_zero(ppu) and 0 <= ppu.line - patterns.sprite_top(ppu, 0) < 8
        if may_hit and patterns.sprite_zero_hits(ppu, cartridge, start, stop):
            ppu.status |= SPRITE_ZERO_HIT
        if ppu.mask & SHOW_BACKGROUND:
            tiles = (ppu.fine_x + stop >> 3) - (ppu.fine_x + start >> 3)
            ppu.address = scroll.move_right(ppu.address, tiles)
    if first <= NEXT_ROW_DOT < end and ppu.mask & SHOW_BACKGROUND:
        ppu.address = scroll.move_down(ppu.address, 1)
    if first <= RELOAD_X_DOT < end:
        ppu.address = scroll.reloaded(ppu, ppu.address, scroll.X_BITS)


@inline
def _run_pre_render(ppu: Ppu, first: int, end: int) -> None:
    if first <= 1 < end:
        ppu.status = 0
    if first <= RELOAD_X_DOT < end:
        ppu.address = scroll.reloaded(ppu, ppu.address, scroll.X_BITS)
    if first <= RELOAD_Y_LAST_DOT and end > RELOAD_Y_FIRST_DOT:
        ppu.address = scroll.reloaded(ppu, ppu.address, scroll.Y_BITS)


@inline
def _run_whole_lines(ppu: Ppu, cartridge: Cartridge, canvas: Canvas, most: int) -> int:
    """Run at once up to `most` lines on which the status cannot change; returns how many.

    They stop short of the last line, whose end starts the next picture.
    """
    if ppu.line >= SCREEN_HEIGHT:
        lines = min(most, (VBLANK_LINE if ppu.line <= VBLANK_LINE else LAST_LINE) - ppu.line)
    else:
        lines, top = min(most, SCREEN_HEIGHT - ppu.line), patterns.sprite_top(ppu, 0)
        if _awaits_sprite_zero(ppu) and ppu.line < top + 8:
            lines = min(lines, max(top - ppu.line, 0))
        if canvas.drawing:
            picture.draw(ppu, cartridge, canvas, lines, 0, SCREEN_WIDTH)
        ppu.address = scroll.after_lines(ppu, lines)
    ppu.line += lines
    return lines


@linked
def catch_up(ppu: Ppu, cartridge: Cartridge, canvas: Canvas, cycle: int) -> None:
    """Run every dot that comes before the CPU's work in `cycle`."""
    remaining = (cycle + 1) * DOTS_PER_CYCLE - ppu.dots
    ppu.dots += remaining
    rendering = ppu.mask & SHOW_ALL == SHOW_ALL
    while remaining > 0:
        if remaining > DOTS_PER_LINE and ppu.dot == 1 and ppu.line != PRE_RENDER_LINE:
            most = (remaining - 1) // DOTS_PER_LINE
            remaining -= _run_whole_lines(ppu, cartridge, canvas, most) * DOTS_PER_LINE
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


@inline
def catch_up_for_access(ppu: Ppu, cartridge: Cartridge, canvas: Canvas, cycle: int) -> None:
    """Catch up before a register is used. Within vertical blank, no dot does anything."""
    is_blanking = ppu.line > VBLANK_LINE or (ppu.line == VBLANK_LINE and ppu.dot > 1)
    if not is_blanking or cycle >= _cycle_of(ppu, LAST_LINE + 1, 1):
        catch_up(ppu, cartridge, canvas, cycle)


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
        top = patterns.sprite_top(ppu, 0)
        left = ppu.sprites[patterns.SPRITE_X] + 1
        for line in range(max(top, ppu.line), min(top + 8, SCREEN_HEIGHT)):
            is_past = line == ppu.line and ppu.dot >= left + 8
            if not is_past and patterns.sprite_row(ppu, cartridge, 0, line):
                return _cycle_of(ppu, line, left)
    return next_event(ppu)
