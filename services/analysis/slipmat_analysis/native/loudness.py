"""Loudness by ITU-R BS.1770 and EBU R 128, and its range by EBU Tech 3342."""

import math
from typing import NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from slipmat_analysis.native.chunks import Chunk, Floats

Doubles = NDArray[np.float64]

SILENCE_LUFS = -70.0
"""The absolute gate, and the floor of the short-term curve."""

_STEPS_PER_SECOND = 10
_MOMENTARY_STEPS, _SHORT_TERM_STEPS = 4, 30
_WEIGHTS = {"LFE": 0.0, "LFE2": 0.0} | dict.fromkeys(("BL", "BC", "BR", "SL", "SR", "SDL", "SDR"), 1.41)


class Loudness(NamedTuple):
    integrated_lufs: float | None
    range_lu: float | None
    short_term_lufs: tuple[float, ...]
    """Value `i` is of the three seconds centred on the middle of second `i`."""


class LoudnessMeter:
    def __init__(self, sample_rate: int, channel_names: tuple[str, ...]) -> None:
        self._step_frames = round(sample_rate / _STEPS_PER_SECOND)
        self._filter = _k_weighting(sample_rate)
        weights = [_WEIGHTS.get(name, 1.0) for name in channel_names]
        self._weights = np.array(weights + [0.0] * (len(weights) % 2))
        self._states = np.zeros((len(self._weights), 6))
        self._energies: list[float] = [0.0]
        """Weighted sums of squares, one for each step. The last is still being filled."""

    def feed(self, chunk: Chunk) -> None:
        filled = chunk.start % self._step_frames
        energies = np.zeros((filled + chunk.frames) // self._step_frames + 1)
        rows = [chunk.without_history(row) for row in chunk.channels]
        for first in range(0, len(rows), 2):
            pair = slice(first, first + 2)
            left, right = rows[pair][0], rows[pair][-1]
            _add_energy(
                left, right, self._weights[pair], self._filter, self._states[pair], self._step_frames, filled, energies
            )
        energies[0] += self._energies.pop()
        self._energies += energies.tolist()

    def finish(self) -> Loudness:
        power = np.array(self._energies[:-1]) / self._step_frames
        momentary = _gated(_moving_mean(power, _MOMENTARY_STEPS), relative_lu=-10)
        short_term = _gated(_moving_mean(power, _SHORT_TERM_STEPS), relative_lu=-20)
        centred = np.pad(power, _SHORT_TERM_STEPS // 2, "symmetric") if len(power) else power
        curve = _moving_mean(centred, _SHORT_TERM_STEPS)[_STEPS_PER_SECOND // 2 :: _STEPS_PER_SECOND]
        return Loudness(
            round(float(_lufs(momentary.mean())), 2) if len(momentary) else None,
            round(float(np.ptp(np.percentile(_lufs(short_term), (10, 95), method="nearest"))), 2)
            if len(short_term)
            else None,
            tuple(np.maximum(_lufs(curve), SILENCE_LUFS).round(1).tolist()),
        )


def _lufs(power: Doubles) -> Doubles:
    return 10 * np.log10(np.maximum(power, 1e-20)) - 0.691


def _moving_mean(power: Doubles, steps: int) -> Doubles:
    return np.convolve(power, np.full(steps, 1 / steps), "valid") if len(power) >= steps else power[:0]


def _gated(power: Doubles, relative_lu: float) -> Doubles:
    audible = power[_lufs(power) > SILENCE_LUFS]
    return audible[audible > audible.mean() * 10 ** (relative_lu / 10)] if len(audible) else audible


def _k_weighting(sample_rate: int) -> Doubles:
    """The standard's shelf (b0, b1, b2, a1, a2) and high-pass (a1, a2), from analogue forms that fit its table."""

    def poles(hz: float, q: float) -> tuple[float, float, float, float]:
        k = math.tan(math.pi * hz / sample_rate)
        a0 = 1 + k / q + k * k
        return k, a0, 2 * (k * k - 1) / a0, (1 - k / q + k * k) / a0

    q, treble_gain = 0.7071752369554196, 10 ** (3.999843853973347 / 20)
    k, a0, a1, a2 = poles(1681.974450955533, q)
    band = treble_gain**0.4996667741545416 * k / q
    zeros = (treble_gain + band + k * k) / a0, 2 * (k * k - treble_gain) / a0, (treble_gain - band + k * k) / a0
    return np.array([*zeros, a1, a2, *poles(38.13547087602444, 0.5003270373238773)[2:]])


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def _add_energy(
    left: Floats,
    right: Floats,
    weights: Doubles,
    coefficients: Doubles,
    states: Doubles,
    step_frames: int,
    filled: int,
    energies: Doubles,
) -> None:
    """Filters two channels at once, since each sample of one has to wait for the sample before it."""
    b0, b1, b2, a1, a2, c1, c2 = coefficients
    lx1, lx2, ly1, ly2, lz1, lz2 = states[0]
    rx1, rx2, ry1, ry2, rz1, rz2 = states[1]
    for step in range(len(energies)):
        start, stop = max(step * step_frames - filled, 0), min((step + 1) * step_frames - filled, len(left))
        left_sum = right_sum = 0.0
        # A trace of offset keeps both filters from decaying into denormal numbers, which are very slow on x86.
        for i in range(np.uint64(start), np.uint64(stop)):
            lx, rx = np.float64(left[i]), np.float64(right[i])
            ly = 1e-30 + b2 * lx2 + b1 * lx1 + b0 * lx - a2 * ly2 - a1 * ly1
            ry = 1e-30 + b2 * rx2 + b1 * rx1 + b0 * rx - a2 * ry2 - a1 * ry1
            lz = ly2 - 2 * ly1 + ly + 1e-30 - c2 * lz2 - c1 * lz1
            rz = ry2 - 2 * ry1 + ry + 1e-30 - c2 * rz2 - c1 * rz1
            left_sum += lz * lz
            right_sum += rz * rz
            lx1, lx2, ly1, ly2, lz1, lz2 = lx, lx1, ly, ly1, lz, lz1
            rx1, rx2, ry1, ry2, rz1, rz2 = rx, rx1, ry, ry1, rz, rz1
        energies[step] += weights[0] * left_sum + weights[1] * right_sum
    states[0, :] = (lx1, lx2, ly1, ly2, lz1, lz2)
    states[1, :] = (rx1, rx2, ry1, ry2, rz1, rz2)
