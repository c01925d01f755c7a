"""The memory map, as far as both the bus and translated code need it."""

RAM_END = 0x2000
ROM_START = 0x8000
CONTROL, MASK, STATUS, SPRITE_ADDRESS, SPRITE_DATA, SCROLL, ADDRESS, DATA = range(0x2000, 0x2008)
SPRITE_DMA, DMA_CYCLES = 0x4014, 513
