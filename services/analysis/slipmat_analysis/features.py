"""The streaming front end: everything that the networks hear, taken in one pass over the samples."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, BinaryIO, Self

import numpy as np
import soxr
from numpy.typing import NDArray

from slipmat_analysis.band_power import BandPower
from slipmat_analysis.kernels import kernel

Floats = NDArray[np.float32]
Levels = NDArray[np.uint8]
"""Power in steps of half a decibel: see `decibels`."""

FLOOR_DB = -120.0
DB_PER_LEVEL = 0.5

MEL_FPS = 50
MEL_BANDS = 80
MEL_RANGE_HZ = (30.0, 10_000.0)

PITCH_FPS = 10
PITCH_LOWEST_MIDI = 24
PITCH_BINS_PER_SEMITONE = 3
PITCH_BINS = 72 * PITCH_BINS_PER_SEMITONE

ATTACK_FPS = 350

_MEL_RATE, _MEL_WINDOW = 22_050, 1024
_PITCH_RATE, _PITCH_WINDOW = 4410, 2048
_BATCH_FRAMES = 128


@dataclass(frozen=True, eq=False)
class Features:
    """A track's spectrograms, with time on the first axis. Frame `i` is centred on `i / fps` seconds."""

    duration_seconds: float
    mel: Levels
    """`MEL_BANDS` bands, evenly spaced in mels over `MEL_RANGE_HZ`, at `MEL_FPS`."""
    pitch: Levels
    """C1 to B6 at `PITCH_FPS`. Bin `3 * n + 1` is centred on MIDI note `PITCH_LOWEST_MIDI + n` at A = 440 Hz."""
    attack: Levels
    """Treble-weighted power at `ATTACK_FPS`, which places a drum hit more finely than the spectrograms can."""

    def save(self, file: BinaryIO, **extras: Any) -> None:
        np.savez(file, **{field.name: getattr(self, field.name) for field in fields(self)}, **extras)

    @classmethod
    def load(cls, archive: Mapping[str, Any]) -> Self:
        """From what `numpy.load` makes of a saved file."""
        return cls(float(archive["duration_seconds"]), archive["mel"], archive["pitch"], archive["attack"])


def decibels(levels: Levels) -> Floats:
    """Levels as decibels, where a full-scale sine reads about 0 and digital silence reads `FLOOR_DB`."""
    return levels * np.float32(DB_PER_LEVEL) + np.float32(FLOOR_DB)


class FeatureExtractor:
    """Takes mono samples in blocks. How they are split into blocks makes no difference to the result."""

    def __init__(self, sample_rate: int) -> None:
        self._sample_rate = sample_rate
        self._samples = 0
        self._to_mel_rate = soxr.ResampleStream(sample_rate, _MEL_RATE, 1, quality="LQ")
        self._to_pitch_rate = soxr.ResampleStream(_MEL_RATE, _PITCH_RATE, 1, quality="MQ")
        self._mel = _Spectrogram(_MEL_WINDOW, _MEL_RATE // MEL_FPS, _mel_bank())
        self._pitch = _Spectrogram(_PITCH_WINDOW, _PITCH_RATE // PITCH_FPS, _pitch_bank())
        self._attack = _Attack(_MEL_RATE // ATTACK_FPS)

    def feed(self, mono: Floats) -> None:
        self._samples += len(mono)
        self._advance(np.ascontiguousarray(mono, dtype=np.float32), last=False)

    def finish(self) -> Features:
        self._advance(np.zeros(0, np.float32), last=True)
        mel, pitch = self._mel.finish().reshape(-1, MEL_BANDS), self._pitch.finish().reshape(-1, PITCH_BINS)
        return Features(self._samples / self._sample_rate, mel, pitch, self._attack.finish())

    def _advance(self, mono: Floats, *, last: bool) -> None:
        samples = self._to_mel_rate.resample_chunk(mono, last=last)
        self._mel.feed(samples)
        self._attack.feed(samples)
        self._pitch.feed(self._to_pitch_rate.resample_chunk(samples, last=last))


class _Framer:
    """Cuts a stream into centred frames and measures them in batches that start at fixed frame numbers."""

    def __init__(self, window: int, hop: int, batch_frames: int) -> None:
        self._window, self._hop, self._batch_frames = window, hop, batch_frames
        self._pending = np.zeros(window // 2, np.float32)
        self._levels = bytearray()  # it grows in place, where joining a long mix's batches would need them twice

    def feed(self, samples: Floats) -> None:
        self._pending = np.concatenate([self._pending, samples])
        while len(self._pending) >= self._window + self._batch_frames * self._hop:
            self._take(self._batch_frames)

    def finish(self) -> Levels:
        frames = (len(self._pending) - self._window // 2) // self._hop + 1
        self._pending = np.pad(self._pending, (0, self._window))
        self._take(frames)
        return np.frombuffer(self._levels, np.uint8)

    def _take(self, frames: int) -> None:
        power = self._power(self._pending, frames).ravel()
        levels = np.empty(len(power), np.uint8)
        _look_up(power.view(np.uint32), _level_table(), levels)
        self._levels += levels.data
        self._pending = self._pending[frames * self._hop :]

    def _power(self, samples: Floats, frames: int) -> Floats:
        raise NotImplementedError


class _Spectrogram(_Framer):
    def __init__(self, window: int, hop: int, bank: Floats) -> None:
        super().__init__(window, hop, _BATCH_FRAMES)
        self._bands = BandPower(window, hop, bank)

    def _power(self, samples: Floats, frames: int) -> Floats:
        return self._bands.of(samples, frames)


class _Attack(_Framer):
    def __init__(self, hop: int) -> None:
        super().__init__(hop + 1, hop, 8 * _BATCH_FRAMES)

    def _power(self, samples: Floats, frames: int) -> Floats:
        power = np.empty(frames, np.float32)
        _slope_power(samples, self._hop, power)
        return power


@cache
def _mel_bank() -> Floats:
    """Triangles on Slaney's mel scale, which is linear up to 1 kHz and logarithmic above. It is librosa's bank."""
    low_hz, high_hz = MEL_RANGE_HZ
    log_step = np.log(6.4) / 27
    mels = np.linspace(low_hz * 0.015, 15 + np.log(high_hz / 1000) / log_step, MEL_BANDS + 2)
    edges_hz = np.where(mels < 15, mels / 0.015, 1000 * np.exp(log_step * (mels - 15)))
    bins_hz = np.fft.rfftfreq(_MEL_WINDOW, 1 / _MEL_RATE)
    return np.array([np.interp(bins_hz, edges_hz[band : band + 3], (0, 1, 0)) for band in range(MEL_BANDS)], np.float32)


@cache
def _pitch_bank() -> Floats:
    """Triangles that meet at their neighbours' centres, widened in the bass so that each covers an FFT bin."""
    notes = PITCH_LOWEST_MIDI + (np.arange(PITCH_BINS) - 1) / PITCH_BINS_PER_SEMITONE
    centres_hz = 440 * 2 ** ((notes[:, None] - 69) / 12)
    bins_hz = np.fft.rfftfreq(_PITCH_WINDOW, 1 / _PITCH_RATE)
    widths_hz = np.maximum(centres_hz * (2 ** (1 / 12 / PITCH_BINS_PER_SEMITONE) - 1), bins_hz[1])
    bank: Floats = np.maximum(1 - np.abs(bins_hz - centres_hz) / widths_hz, 0).astype(np.float32)
    return bank


@cache
def _level_table() -> Levels:
    """The level for each value of a float32's upper 16 bits. Looking it up is far quicker than a logarithm."""
    table = np.zeros(1 << 16, np.uint8)  # a damaged file's NaN and infinity read as silence
    powers = (np.arange(0x7F80, dtype=np.uint32) << 16 | 0x8000).view(np.float32)
    powers = np.maximum(powers, np.float32(1e-30))  # a processor that flushes denormals would see zero
    table[: len(powers)] = np.rint((10 * np.log10(powers, dtype=float) - FLOOR_DB) / DB_PER_LEVEL).clip(0, 255)
    return table


@kernel("void(u4[::1], u1[::1], u1[::1])")
def _look_up(bits: NDArray[np.uint32], table: Levels, levels: Levels) -> None:
    for i in range(len(bits)):
        levels[i] = table[bits[i] >> 16]


@kernel("void(f4[::1], i8, f4[::1])", fastmath={"reassoc", "contract"})
def _slope_power(samples: Floats, hop: int, power: Floats) -> None:
    for frame in range(len(power)):
        source = samples[frame * hop :]
        total = np.float32(0)
        for i in range(hop):
            slope = source[i + 1] - source[i]
            total += slope * slope
        power[frame] = total / hop
