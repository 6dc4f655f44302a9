"""Loudness by ITU-R BS.1770 and EBU R 128, and its range by EBU Tech 3342."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slipmat_analysis.kernels import aligned_zeros, kernel
from slipmat_analysis.native.chunks import HISTORY_FRAMES, Chunk, Floats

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
        self._states = np.zeros((len(self._weights), 4))
        self._pair = aligned_zeros((2, -(-self._step_frames // 8) * 8), np.float64)  # whole cache lines each
        self._energies: list[float] = [0.0]
        """Weighted sums of squares, one for each step. The last is still being filled."""

    def feed(self, chunk: Chunk) -> None:
        filled = chunk.start % self._step_frames
        step = self._step_frames
        energies = np.zeros((filled + chunk.frames) // step + 1)
        tables = self._weights, *self._filter, self._states, self._pair
        _add_energies(chunk.channels, chunk.frames, filled, step, *tables, energies)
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
    lufs: Doubles = 10 * np.log10(np.maximum(power, 1e-20)) - 0.691
    return lufs


def _moving_mean(power: Doubles, steps: int) -> Doubles:
    return np.convolve(power, np.full(steps, 1 / steps), "valid") if len(power) >= steps else power[:0]


def _gated(power: Doubles, relative_lu: float) -> Doubles:
    audible = power[_lufs(power) > SILENCE_LUFS]
    return audible[audible > audible.mean() * 10 ** (relative_lu / 10)] if len(audible) else audible


def _k_weighting(sample_rate: int) -> tuple[Floats, Doubles]:
    """The standard's shelf and high-pass at any rate: the shelf's b0, b1 and b2, then a1 and a2 of each."""

    def poles(hz: float, q: float) -> tuple[float, float, float, float]:
        k = math.tan(math.pi * hz / sample_rate)
        a0 = 1 + k / q + k * k
        return k, a0, 2 * (k * k - 1) / a0, (1 - k / q + k * k) / a0

    q, treble_gain = 0.7071752369554196, 10 ** (3.999843853973347 / 20)
    k, a0, a1, a2 = poles(1681.974450955533, q)
    band = treble_gain**0.4996667741545416 * k / q
    zeros = np.array([treble_gain + band + k * k, 2 * (k * k - treble_gain), treble_gain - band + k * k]) / a0
    return zeros.astype(np.float32), np.array([a1, a2, *poles(38.13547087602444, 0.5003270373238773)[2:]])


@kernel(fastmath={"contract"})
def _apply_zeros(samples: Floats, zeros: Floats, out: Doubles) -> None:
    """Both filters' numerators, which need no earlier output and so run in vector instructions."""
    b0, b1, b2 = zeros
    for i in range(len(out)):
        d0, d1 = samples[i + 1] - samples[i], samples[i + 2] - samples[i + 1]
        d2, d3 = samples[i + 3] - samples[i + 2], samples[i + 4] - samples[i + 3]
        # The offset keeps the filters from decaying into denormal numbers, which are very slow on x86.
        out[i] = np.float32(1e-25) + b2 * (d1 - d0) + b1 * (d2 - d1) + b0 * (d3 - d2)


@kernel(fastmath={"contract"})
def _apply_poles(left: Doubles, right: Doubles, poles: Doubles, states: Doubles) -> tuple[float, float]:
    """Each channel's sum of squares. Two go at once, since a sample has to wait for the one before it."""
    a1, a2, c1, c2 = -poles[0], -poles[1], -poles[2], -poles[3]
    ly1, ly2, lz1, lz2 = states[0]
    ry1, ry2, rz1, rz2 = states[1]
    left_sum = right_sum = 0.0
    for i in range(len(left)):
        ly1, ly2 = left[i] + a2 * ly2 + a1 * ly1, ly1
        ry1, ry2 = right[i] + a2 * ry2 + a1 * ry1, ry1
        lz1, lz2 = ly1 + c2 * lz2 + c1 * lz1, lz1
        rz1, rz2 = ry1 + c2 * rz2 + c1 * rz1, rz1
        left_sum += lz1 * lz1
        right_sum += rz1 * rz1
    states[0, 0], states[0, 1], states[0, 2], states[0, 3] = ly1, ly2, lz1, lz2
    states[1, 0], states[1, 1], states[1, 2], states[1, 3] = ry1, ry2, rz1, rz2
    return left_sum, right_sum


@kernel("void(f4[:, ::1], i8, i8, i8, f8[::1], f4[::1], f8[::1], f8[:, ::1], f8[:, ::1], f8[::1])")
def _add_energies(
    channels: Floats,
    frames: int,
    filled: int,
    step: int,
    weights: Doubles,
    zeros: Floats,
    poles: Doubles,
    states: Doubles,
    pair: Doubles,
    energies: Doubles,
) -> None:
    """The weighted energy that a chunk adds to each step, of which the first already has `filled` frames."""
    for number in range(len(energies)):
        start, stop = max(number * step - filled, 0), min((number + 1) * step - filled, frames)
        left, right = pair[0, : stop - start], pair[1, : stop - start]
        for first in range(0, len(channels), 2):
            _apply_zeros(channels[first, HISTORY_FRAMES + start - 4 :], zeros, left)
            _apply_zeros(channels[min(first + 1, len(channels) - 1), HISTORY_FRAMES + start - 4 :], zeros, right)
            left_sum, right_sum = _apply_poles(left, right, poles, states[first : first + 2])
            energies[number] += weights[first] * left_sum + weights[first + 1] * right_sum
