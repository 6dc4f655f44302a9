"""True peak and clipping. Only the samples near the highest peak so far are oversampled."""

import math

import numpy as np

from slipmat_analysis.kernels import kernel
from slipmat_analysis.native.chunks import HISTORY_FRAMES, Chunk, Floats

_FULL_SCALE = 32_767 / 32_768
_GROUP = 64
_TAPS, _OVERSAMPLING = 32, 8
_GROUP_MARGIN = 0.6  # a sine at a quarter of the sample rate can hide 3 dB between samples; this allows 4.4
_MIDPOINT_MARGIN = 0.88  # with the midpoints known, the same sine can hide 0.7 dB; this allows 1.1


def _interpolator(offsets: list[float], taps: int, beta: float) -> Floats:
    """Kaiser-windowed sincs that each give the signal at an offset after the tap just before the middle."""
    distances = np.arange(taps) - (taps // 2 - 1) - np.array(offsets)[:, None]
    kernels = np.sinc(distances) * np.i0(beta * np.sqrt(1 - (2 * distances / taps) ** 2))
    normalised: Floats = (kernels / kernels.sum(axis=1, keepdims=True)).astype(np.float32)
    return normalised


_FINE = _interpolator([phase / _OVERSAMPLING for phase in range(1, _OVERSAMPLING)], _TAPS, beta=9)
_MIDPOINT = _interpolator([0.5], 8, beta=3)[0]


class PeakMeter:
    def __init__(self) -> None:
        self.clipped_samples = 0
        """Samples at or beyond full scale that follow another such, so a merely normalised file has none."""
        self._peak = 0.0
        self._tails = np.zeros((0, _TAPS), np.float32)
        self._rough = np.empty(_GROUP, np.float32)

    def feed(self, chunk: Chunk) -> None:
        end = HISTORY_FRAMES + chunk.frames
        for row in chunk.channels:
            self._peak = _raise_peak(row[HISTORY_FRAMES - _TAPS : end], self._peak, _MIDPOINT, _FINE, self._rough)
            if self._peak >= _FULL_SCALE:
                self.clipped_samples += _count_clipped(row[HISTORY_FRAMES - 1 : end])
        self._tails = chunk.channels[:, end - _TAPS : end].copy()

    def true_peak_dbtp(self) -> float | None:
        peak = self._peak
        for tail in self._tails:
            peak = _raise_peak(np.pad(tail, (0, _TAPS)), peak, _MIDPOINT, _FINE, self._rough)
        return round(20 * math.log10(peak), 2) if peak else None


@kernel("f8(f4[::1], f8, f4[::1], f4[:, ::1], f4[::1])", fastmath=True)
def _raise_peak(samples: Floats, peak: float, midpoint: Floats, fine: Floats, rough: Floats) -> float:
    """The higher of `peak` and the true peak of the samples that have `_TAPS / 2` others on both sides."""
    count = len(samples) - _TAPS
    best = max(np.float32(peak), _largest(samples[_TAPS:]))
    m0, m1, m2, m3 = midpoint[:4]
    for start in range(0, count, _GROUP):
        size = min(_GROUP, count - start)
        near = samples[start + _TAPS // 2 - 4 :]  # the gap after `near[i + 3]` is the one in question
        if _largest(near[3 : size + 3]) <= best * np.float32(_GROUP_MARGIN):
            continue
        for i in range(size):
            middle = m0 * (near[i] + near[i + 7]) + m1 * (near[i + 1] + near[i + 6])
            middle += m2 * (near[i + 2] + near[i + 5]) + m3 * (near[i + 3] + near[i + 4])
            rough[i] = max(abs(middle), abs(near[i + 3]), abs(near[i + 4]))
        if _largest(rough[:size]) <= best * np.float32(_MIDPOINT_MARGIN):
            continue
        for i in range(size):
            # How far the signal can rise between known points depends on how sharply it bends there.
            bend = abs(near[i + 2] - 2 * near[i + 3] + near[i + 4]) + abs(near[i + 3] - 2 * near[i + 4] + near[i + 5])
            if rough[i] > best * np.float32(_MIDPOINT_MARGIN) and rough[i] + np.float32(0.1) * bend > best:
                around = samples[start + i :]
                for phase in range(_OVERSAMPLING - 1):
                    value = np.float32(0)
                    for tap in range(_TAPS):
                        value += around[tap] * fine[phase, tap]
                    best = max(best, abs(value))
    return float(best)


@kernel(forceinline=True)
def _largest(samples: Floats) -> np.float32:
    """The largest magnitude, found on the bits: they sort the same way, and compile to vector instructions."""
    bits = np.int32(0)
    for i in range(len(samples)):
        bits = max(bits, np.int32(np.float32(samples[i]).view(np.int32) & 0x7FFF_FFFF))
    return np.int32(bits).view(np.float32)


@kernel("i8(f4[::1])")
def _count_clipped(samples: Floats) -> int:
    count, limit = np.int32(0), np.float32(_FULL_SCALE)
    for i in range(len(samples) - 1):
        count = np.int32(count + ((abs(samples[i]) >= limit) & (abs(samples[i + 1]) >= limit)))
    return int(count)
