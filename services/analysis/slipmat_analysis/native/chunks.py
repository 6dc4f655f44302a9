"""Regroups decoded blocks into chunks of one size, so that no figure depends on how a decoder splits its output."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slipmat_analysis.kernels import kernel

Floats = NDArray[np.float32]

CHUNK_FRAMES = 131_072  # large enough that the calls for each chunk cost little beside its arithmetic
HISTORY_FRAMES = 512

_LOUDEST_SAMPLE = 1e6  # anything beyond is damage, and its square would overflow
_CANCELLED_POWER = 0.1  # a silent right channel leaves a quarter
_PROBE_STEP = 61


@dataclass(frozen=True, slots=True)
class Chunk:
    """Buffers that the next chunk overwrites. Each row begins with the `HISTORY_FRAMES` that came before."""

    start: int
    frames: int
    channels: Floats
    mono: Floats

    def without_history(self, row: Floats) -> Floats:
        return row[HISTORY_FRAMES : HISTORY_FRAMES + self.frames]


def chunks(blocks: Iterable[Floats], channel_count: int) -> Iterator[Chunk]:
    rows = np.zeros((channel_count + 1, HISTORY_FRAMES + CHUNK_FRAMES), np.float32)
    start = filled = 0
    for block in blocks:
        while len(block):
            part, block = block[: CHUNK_FRAMES - filled], block[CHUNK_FRAMES - filled :]
            _split(part.reshape(-1), rows, HISTORY_FRAMES + filled)
            filled += len(part)
            if filled == CHUNK_FRAMES:
                yield _chunk(start, filled, rows)
                rows[:, :HISTORY_FRAMES] = rows[:, -HISTORY_FRAMES:]
                start, filled = start + filled, 0
    if filled:
        yield _chunk(start, filled, rows)


def _chunk(start: int, frames: int, rows: Floats) -> Chunk:
    """A wrongly wired cable inverts one channel, and then the mean of the two is silent. Their difference is not."""
    chunk = Chunk(start, frames, rows[:-1], rows[-1])
    if len(chunk.channels) == 2:
        left, right, mono = map(chunk.without_history, (*chunk.channels, chunk.mono))
        some_left, some_mono = left[::_PROBE_STEP], mono[::_PROBE_STEP]
        if np.square(some_mono).sum() < _CANCELLED_POWER * np.square(some_left).sum():
            mono[:] = (left - right) / 2
    return chunk


@kernel("void(f4[::1], f4[:, ::1], i8)")
def _split(samples: Floats, rows: Floats, at: int) -> None:
    """Interleaved samples into a row per channel and a last row for their mean. NaN and infinity become silence."""
    count, zero, limit = len(rows) - 1, np.float32(0), np.float32(_LOUDEST_SAMPLE)
    frames, mono = len(samples) // count, rows[count, at:]
    if count == 2:  # a stride that the compiler knows lets it use vector instructions
        left, right = rows[0, at:], rows[1, at:]
        for i in range(frames):
            a, b = samples[2 * i], samples[2 * i + 1]
            a, b = a if abs(a) < limit else zero, b if abs(b) < limit else zero
            left[i], right[i], mono[i] = a, b, np.float32(0.5) * (a + b)
        return
    mono[:frames] = 0
    for channel in range(count):
        row = rows[channel, at:]
        for i in range(frames):
            a = samples[count * i + channel]
            row[i] = a if abs(a) < limit else zero
            mono[i] += row[i] * np.float32(1 / count)
