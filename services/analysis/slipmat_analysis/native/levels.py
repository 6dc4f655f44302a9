"""Silence at either end, and how alike the first two channels are."""

import math

import numpy as np

from slipmat_analysis.kernels import kernel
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
            samples = chunk.without_history(row)
            first, after_last = _first_audible(samples), _after_last_audible(samples)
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
            left, right = map(chunk.without_history, chunk.channels[:2])
            _add_products(left, right, self._sums)

    def correlation(self) -> float | None:
        """1 for identical channels, 0 for unrelated ones, -1 for opposite ones. None for mono or a silent channel."""
        left, right, both = self._sums.tolist()
        return round(both / math.sqrt(left * right), 3) if left * right > 0 else None


@kernel("i8(f4[::1])")
def _first_audible(samples: Floats) -> int:
    first = 0
    while first < len(samples) and abs(samples[first]) <= _AUDIBLE:
        first += 1
    return first


@kernel("i8(f4[::1])")
def _after_last_audible(samples: Floats) -> int:
    after_last = len(samples)
    while after_last and abs(samples[after_last - 1]) <= _AUDIBLE:
        after_last -= 1
    return after_last


@kernel("void(f4[::1], f4[::1], f8[::1])", fastmath=True)
def _add_products(left: Floats, right: Floats, sums: np.ndarray) -> None:
    left_sum = right_sum = both = np.float32(0)
    for i in range(len(left)):
        left_sum += left[i] * left[i]
        right_sum += right[i] * right[i]
        both += left[i] * right[i]
    sums[0], sums[1], sums[2] = sums[0] + left_sum, sums[1] + right_sum, sums[2] + both
