"""Regroups decoded blocks into chunks of one size, so that no figure depends on how a decoder splits its output."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slipmat_analysis.kernels import aligned_zeros, kernel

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
    rows = aligned_zeros((channel_count + 1, HISTORY_FRAMES + CHUNK_FRAMES))
    start = filled = 0
    for block in blocks:
        in_planes, taken = not block.flags.c_contiguous, 0
        samples = block.ravel("F" if in_planes else "C")
        while frames := min(len(block) - taken, CHUNK_FRAMES - filled):
            _split(samples, in_planes, taken, frames, rows, HISTORY_FRAMES + filled)
            taken, filled = taken + frames, filled + frames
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


@kernel("void(f4[::1], i8, i8, i8, f4[:, ::1], i8)")
def _split(samples: Floats, in_planes: bool, first: int, frames: int, rows: Floats, at: int) -> None:
    """Some frames of a block into a row per channel and a last row for their mean.

    The block's samples are interleaved, or else `in_planes`: all of one channel, then all of the next.
    """
    count = len(rows) - 1
    frame_step, channel_step = (1, len(samples) // count) if in_planes else (count, 1)
    source, mono = samples[first * frame_step :], rows[count, at:]
    if count == 2 and in_planes:
        _split_stereo(source, source[channel_step:], 1, frames, rows[0, at:], rows[1, at:], mono)
    elif count == 2:
        _split_stereo(source, source[1:], 2, frames, rows[0, at:], rows[1, at:], mono)
    else:
        mono[:frames] = 0
        for channel in range(count):
            row = rows[channel, at:]
            for i in range(frames):
                row[i] = _undamaged(source[frame_step * i + channel_step * channel])
                mono[i] += row[i] * np.float32(1 / count)


@kernel(forceinline=True)
def _split_stereo(
    first: Floats, second: Floats, step: int, frames: int, left: Floats, right: Floats, mono: Floats
) -> None:
    """A `step` that the compiler knows lets it use vector instructions."""
    for i in range(frames):
        a, b = _undamaged(first[step * i]), _undamaged(second[step * i])
        left[i], right[i], mono[i] = a, b, np.float32(0.5) * (a + b)


@kernel(forceinline=True)
def _undamaged(sample: np.float32) -> np.float32:
    """NaN and infinity become silence."""
    return sample if abs(sample) < np.float32(_LOUDEST_SAMPLE) else np.float32(0)
