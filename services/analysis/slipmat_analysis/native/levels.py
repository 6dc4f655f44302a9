"""Silence at either end, and how alike the first two channels are."""

import math

import numba
import numpy as np

from slipmat_analysis.native.chunks import Chunk, Floats

_AUDIBLE = 10 ** (-60 / 20)


class SilenceMeter:
    """Finds the first and the last sample above -60 dBFS in any channel."""

    def __init__(self) -> None:
        self._first: int | None = None
        self._after_last = self._frames = 0

    def feed(self, chunk: Chunk) -> None:
        self._frames += chunk.frames
        for row in chunk.channels:
            first, after_last = _audible_span(chunk.without_history(row))
            if first < after_last:
                self._first = min(chunk.start + first, self._frames if self._first is None else self._first)
                self._after_last = max(self._after_last, chunk.start + after_last)

    def silent_frames(self) -> tuple[int, int]:
        """At the start and at the end. A file that is all silence has it at the start."""
        return (self._frames, 0) if self._first is None else (self._first, self._frames - self._after_last)


class CorrelationMeter:
    def __init__(self) -> None:
        self._sums = np.zeros(3)

    def feed(self, chunk: Chunk) -> None:
        if len(chunk.channels) > 1:
            self._sums += _products(chunk.without_history(chunk.channels[0]), chunk.without_history(chunk.channels[1]))

    def correlation(self) -> float | None:
        """1 for identical channels, 0 for unrelated ones, -1 for opposite ones. None for mono or a silent channel."""
        left, right, both = self._sums.tolist()
        return round(both / math.sqrt(left * right), 3) if left * right > 0 else None


@numba.njit(cache=True, nogil=True)
def _audible_span(samples: Floats) -> tuple[int, int]:
    first, after_last = 0, len(samples)
    while first < after_last and abs(samples[first]) <= _AUDIBLE:
        first += 1
    while first < after_last and abs(samples[after_last - 1]) <= _AUDIBLE:
        after_last -= 1
    return first, after_last


@numba.njit(cache=True, nogil=True, fastmath=True)
def _products(left: Floats, right: Floats) -> tuple[np.float32, np.float32, np.float32]:
    left_sum = right_sum = both = np.float32(0)
    for i in range(len(left)):
        left_sum += left[i] * left[i]
        right_sum += right[i] * right[i]
        both += left[i] * right[i]
    return left_sum, right_sum, both
