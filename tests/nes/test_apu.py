"""Each sound channel against the hardware's formulas."""

import numpy as np
import pytest

from mariorl.nes import apu
from mariorl.nes.jit import records

CPU_HZ, RATE = 1_662_607, 48_000
QUARTER_FRAME = 8313 / CPU_HZ


def sound(writes, seconds=1.0):
    samples = np.zeros(int(seconds * RATE), np.int16)
    packed = [register << 8 | value for register, value in {0x15: 0x0F, **writes}.items()]
    apu.play(records(apu.Apu)[0], np.array(packed), samples)
    return samples.astype(float)


def pitch(samples):
    spectrum = abs(np.fft.rfft(samples * np.hanning(len(samples)), 8 * RATE))
    return spectrum.argmax() / 8


def loudness(samples, seconds):
    """The height of the wave's edges in the 4 milliseconds after a moment."""
    part = samples[int(seconds * RATE) :][:192]
    return abs(part[2:] - part[:-2]).max()


def pulse_level(volume):
    return 95.88 / (8128 / volume + 100)


@pytest.mark.parametrize("first", [0, 4])
@pytest.mark.parametrize("period", [0x040, 0x0FD, 0x3F8])
def test_a_pulse_s_frequency(first, period):
    writes = {first: 0xBF, first + 2: period & 0xFF, first + 3: period >> 8}
    assert pitch(sound(writes)) == pytest.approx(CPU_HZ / (16 * (period + 1)), rel=0.002)


@pytest.mark.parametrize(("duty", "share"), [(0, 0.125), (1, 0.25), (2, 0.5), (3, 0.75)])
def test_a_pulse_s_duty(duty, share):
    assert (sound({0: duty << 6 | 0x3F, 2: 0x60, 3: 0})[4800:] > 0).mean() == pytest.approx(
        share, abs=0.02
    )


@pytest.mark.parametrize("first", [0, 4, 12])
def test_an_envelope_falls_a_level_every_period_plus_one_quarter_frames(first):
    samples = sound({first: 0x87, first + 2: 0x05 if first == 12 else 0x40, first + 3: 0x08})

    def level(volume):
        return 159.79 / (12241 / volume + 100) if first == 12 else pulse_level(volume)

    heard = [loudness(samples, (1 + 8 * fallen + 4) * QUARTER_FRAME) for fallen in (0, 5, 10, 16)]
    wanted = [level(volume) / level(15) for volume in (15, 10, 5)]
    assert np.array(heard) / heard[0] == pytest.approx([*wanted, 0], abs=0.04)


def test_a_note_ends_after_its_length_in_half_frames():
    samples = sound({0: 0x9F, 2: 0x40, 3: 2 << 3})  # entry 2 of the table is 20
    assert loudness(samples, 39 * QUARTER_FRAME) > 100 * loudness(samples, 44 * QUARTER_FRAME)


@pytest.mark.parametrize(("sweep", "factor"), [(0xF3, 9 / 8), (0xFB, 7 / 8)])
def test_a_sweep_changes_the_period_by_a_share_every_eight_half_frames(sweep, factor):
    samples = sound({4: 0xBF, 5: sweep, 6: 0x00, 7: 0x01})
    first, second = (
        pitch(samples[int(start * QUARTER_FRAME * RATE) :][:3000]) for start in (3, 19)
    )
    assert first / second == pytest.approx(factor, rel=0.01)


def test_the_triangle_is_an_octave_below_a_pulse_and_stops_with_its_linear_counter():
    assert pitch(sound({8: 0xFF, 10: 0xFD, 11: 0x08})) == pytest.approx(
        CPU_HZ / (32 * 254), rel=0.002
    )
    short = sound({8: 20, 10: 0x40, 11: 0x08})
    assert loudness(short, 19 * QUARTER_FRAME) > 20 * loudness(short, 26 * QUARTER_FRAME)


@pytest.mark.parametrize(("setting", "cycles"), [(0x0B, 472), (0x0D, 944)])
def test_noise_changes_at_half_of_its_shifts(setting, cycles):
    edges = abs(np.diff(sound({12: 0x3F, 14: setting, 15: 0}, seconds=8))) > 1500
    changes = (edges[1:] & ~edges[:-1]).sum()
    assert changes / 8 == pytest.approx(CPU_HZ / cycles / 2, rel=0.08)


def test_short_noise_repeats_every_93_shifts():
    samples, lag = sound({12: 0x3F, 14: 0x8B, 15: 0}), round(93 * 472 / CPU_HZ * RATE)
    assert np.corrcoef(samples[9600:-lag], samples[9600 + lag :])[0, 1] > 0.9
