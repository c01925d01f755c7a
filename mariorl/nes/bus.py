"""The registers between RAM and ROM: the picture unit's, sound, sprite DMA and the controller.

Writes to the sound registers are only logged, for `apu` to play later.
"""

from mariorl.nes import ppu as clock
from mariorl.nes.addresses import (
    ADDRESS,
    CONTROL,
    DATA,
    DMA_CYCLES,
    MASK,
    SCROLL,
    SPRITE_ADDRESS,
    SPRITE_DATA,
    SPRITE_DMA,
    STATUS,
)
from mariorl.nes.jit import inline, linked
from mariorl.nes.registers import STEP_BY_ROW, VBLANK
from mariorl.nes.state import RAM_BYTES, Canvas, Cartridge, Console, Ppu

PPU_END = 0x4000
PPU_MIRROR = 0x2007
FIRST_SOUND, LAST_SOUND = 0x4000, 0x4017
CONTROLLER_1 = 0x4016
CONTROLLER_2 = 0x4017
OPEN_BUS = 0x40
# The loop that waits on the picture unit: LDA status, AND #bits, then BEQ or BNE to the LDA.
AND_IMMEDIATE, BNE, BEQ, BACK_TO_THE_LOAD = 0x29, 0xD0, 0xF0, 0xF9
POLL_CYCLES = 9

NAMETABLES_START = 0x2000
PALETTE_START = 0x3F00
VIDEO_MIRROR = 0x3FFF


@inline
def _palette_entry(address: int) -> int:
    """The first colour of each sprite palette is the matching background one."""
    return address & (0x1F if address & 3 else 0x0F)


@inline
def _next_video_address(ppu: Ppu) -> int:
    address = ppu.address & VIDEO_MIRROR
    ppu.address = ppu.address + (32 if ppu.control & STEP_BY_ROW else 1) & 0xFFFF
    return address


@inline
def _read_video(ppu: Ppu, cartridge: Cartridge) -> int:
    """Reads below the palette come one read late."""
    address = _next_video_address(ppu)
    if address >= PALETTE_START:
        colour: int = ppu.palette[_palette_entry(address)] + 0
        return colour
    value = ppu.read_buffer
    if address < NAMETABLES_START:
        ppu.read_buffer = cartridge.patterns[address]
    else:
        ppu.read_buffer = ppu.nametables[address & 0x7FF]
    return value


@inline
def _write_ppu(ppu: Ppu, register: int, value: int) -> None:
    if register == DATA:
        address = _next_video_address(ppu)
        if address >= PALETTE_START:
            ppu.palette[_palette_entry(address)] = value
        elif address >= NAMETABLES_START:
            ppu.nametables[address & 0x7FF] = value
    elif register == CONTROL:
        ppu.control = value
        ppu.next_address = ppu.next_address & ~0x0C00 | (value & 3) << 10
    elif register == MASK:
        ppu.mask = value
    elif register == SPRITE_ADDRESS:
        ppu.sprite_address = value
    elif register == SPRITE_DATA:
        ppu.sprites[ppu.sprite_address] = value
        ppu.sprite_address = ppu.sprite_address + 1 & 0xFF
    elif register == SCROLL:
        if ppu.second_write:
            ppu.next_address = ppu.next_address & ~0x73E0 | (value & 7) << 12 | (value & 0xF8) << 2
        else:
            ppu.next_address = ppu.next_address & ~0x1F | value >> 3
            ppu.fine_x = value & 7
        ppu.second_write = not ppu.second_write
    elif register == ADDRESS:
        if ppu.second_write:
            ppu.address = ppu.next_address = ppu.next_address & ~0xFF | value
        else:
            ppu.next_address = ppu.next_address & 0xFF | (value & 0x3F) << 8
        ppu.second_write = not ppu.second_write


@linked
def read(console: Console, cartridge: Cartridge, canvas: Canvas, address: int, cycle: int) -> int:
    """Read a register during `cycle`."""
    if address < PPU_END:
        ppu = console.ppu
        clock.catch_up_for_access(ppu, cartridge, canvas, cycle)
        if address & PPU_MIRROR == STATUS:
            status = ppu.status
            ppu.status &= ~VBLANK
            ppu.second_write = False
            return status
        return _read_video(ppu, cartridge) if address & PPU_MIRROR == DATA else 0
    if address == CONTROLLER_1:
        if console.strobe:
            return OPEN_BUS | console.buttons & 1
        bit = console.button_latch & 1
        console.button_latch >>= 1
        return OPEN_BUS | bit
    return OPEN_BUS if address == CONTROLLER_2 else 0


@linked
def write(
    console: Console, cartridge: Cartridge, canvas: Canvas, address: int, value: int, cycle: int
) -> int:
    """Write a register during `cycle`; returns the cycles for which that halts the CPU."""
    ppu = console.ppu
    if address < PPU_END:
        clock.catch_up_for_access(ppu, cartridge, canvas, cycle)
        _write_ppu(ppu, address & PPU_MIRROR, value)
    elif address == SPRITE_DMA:
        clock.catch_up_for_access(ppu, cartridge, canvas, cycle)
        page, first = value << 8 & RAM_BYTES - 1, ppu.sprite_address
        for offset in range(256):
            ppu.sprites[first + offset & 0xFF] = console.ram[page + offset]
        return DMA_CYCLES + (cycle + 1 & 1)
    elif address == CONTROLLER_1:
        console.strobe = value & 1 != 0
        if not console.strobe:
            console.button_latch, canvas.has_read_buttons = console.buttons, True
    elif canvas.listening and address <= LAST_SOUND and canvas.heard < len(canvas.sound_writes):
        canvas.sound_writes[canvas.heard] = (address - FIRST_SOUND) << 8 | value & 0xFF
        canvas.heard += 1
    return 0


@linked
def cycles_of_polling(
    console: Console, cartridge: Cartridge, canvas: Canvas, after: int, status: int, cycle: int
) -> int:
    """How long a loop that has just read `status` would go round before anything can change.

    `after` is the address that follows the load. The result is 0 if there is no such loop.
    """
    program = cartridge.program
    if (
        program[after] != AND_IMMEDIATE
        or program[after + 2] != (BNE if status & program[after + 1] else BEQ)
        or program[after + 3] != BACK_TO_THE_LOAD
        or (after - 3 ^ after + 4) & 0xFF00
        or status != console.ppu.status
    ):
        return 0
    quiet = min(console.cpu.limit, clock.next_status_change(console.ppu, cartridge)) - 1 - cycle
    return max(quiet, 0) // POLL_CYCLES * POLL_CYCLES
