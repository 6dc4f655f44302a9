"""The power in each band of a run of frames: taper, Fourier transform and filter bank in one pass.

The transform works on many frames side by side, so every step fills the processor's widest vectors. That makes it
several times as fast as a library's, which has to take one frame's samples apart to use them.
"""

import numpy as np
from numpy.typing import NDArray

from slipmat_analysis.kernels import aligned_zeros, kernel

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]

_LANES = 32
"""How many frames are transformed together."""


class BandPower:
    """For Hann-tapered frames of `window` samples, which must be a power of two. A full-scale sine has a power of 1."""

    def __init__(self, window: int, hop: int, bank: Floats) -> None:
        size = window // 2
        taper = np.hanning(window + 1)[:-1]
        self._hop, self._taper = hop, (taper / taper.sum()).astype(np.float32)
        bits = np.arange(size.bit_length() - 1)
        self._reversed = (np.arange(size)[:, None] >> bits & 1) @ (1 << bits[::-1])
        self._turns = _unit_circle(self._reversed[: size // 2] / window)
        self._untangling = _unit_circle(np.arange(size) / window)
        self._bank = bank
        self._starts = (bank > 0).argmax(axis=1)
        self._stops = self._starts + np.count_nonzero(bank, axis=1)
        self._real, self._imaginary, self._power = (aligned_zeros((size * _LANES,)) for _ in range(3))

    def of(self, samples: Floats, frames: int) -> Floats:
        """Shaped (frames, bands). Frame `i` starts at sample `i * hop`."""
        bands = aligned_zeros((-(-frames // _LANES), len(self._bank), _LANES))
        tables = self._taper, self._turns, self._untangling, self._reversed, self._bank, self._starts, self._stops
        _measure(samples, self._hop, frames, *tables, self._real, self._imaginary, self._power, bands)
        return bands.transpose(0, 2, 1).reshape(-1, len(self._bank))[:frames]


def _unit_circle(turns: np.ndarray) -> Floats:
    """The cosine and sine of each clockwise turn."""
    return np.stack([np.cos(2 * np.pi * turns), -np.sin(2 * np.pi * turns)], axis=1).astype(np.float32)


@kernel(
    "void(f4[::1], i8, i8, f4[::1], f4[:, ::1], f4[:, ::1], i8[::1], f4[:, ::1], i8[::1], i8[::1],"
    " f4[::1], f4[::1], f4[::1], f4[:, :, ::1])",
    fastmath={"contract"},
)
def _measure(
    samples: Floats,
    hop: int,
    frames: int,
    taper: Floats,
    turns: Floats,
    untangling: Floats,
    reversed_bits: Indices,
    bank: Floats,
    starts: Indices,
    stops: Indices,
    real: Floats,
    imaginary: Floats,
    power: Floats,
    bands: Floats,
) -> None:
    """`real`, `imaginary` and `power` are room to work in, with a row of `_LANES` for each point of the transform."""
    for group in range(len(bands)):
        _load(samples[group * _LANES * hop :], hop, min(frames - group * _LANES, _LANES), taper, real, imaginary)
        _transform(real, imaginary, turns)
        _untangle(real, imaginary, untangling, reversed_bits, stops[-1], power)
        for band in range(len(bank)):
            total = bands[group, band]
            total[:] = 0
            for bin_ in range(starts[band], stops[band]):
                row, weight = power[bin_ * _LANES :], bank[band, bin_]
                for lane in range(len(total)):
                    total[lane] += weight * row[lane]


@kernel()
def _load(samples: Floats, hop: int, lanes: int, taper: Floats, real: Floats, imaginary: Floats) -> None:
    """Even samples become real parts and odd ones imaginary, so a transform of half the size does."""
    for first in range(0, len(taper) // 2, 8):  # a few rows at a time, which then stay in the nearest cache
        weights, reals, imaginaries = taper[2 * first :], real[first * _LANES :], imaginary[first * _LANES :]
        for lane in range(lanes):
            source = samples[np.uint64(lane * hop + 2 * first) :]
            for row in range(8):
                at = np.uint64(row * _LANES + lane)
                reals[at] = source[2 * row] * weights[2 * row]
                imaginaries[at] = source[2 * row + 1] * weights[2 * row + 1]


@kernel(fastmath={"contract"})
def _transform(real: Floats, imaginary: Floats, turns: Floats) -> None:
    """Radix 2, in place, leaving the rows in bit-reversed order. In that form a whole block shares one twiddle."""
    half = len(real) // 2
    while half >= _LANES:
        for block in range(len(real) // (2 * half)):
            cosine, sine, at = turns[block, 0], turns[block, 1], 2 * half * block
            a_real, a_imaginary, b_real, b_imaginary = (
                real[at:],
                imaginary[at:],
                real[at + half :],
                imaginary[at + half :],
            )
            for i in range(half):
                x, y = b_real[i] * cosine - b_imaginary[i] * sine, b_real[i] * sine + b_imaginary[i] * cosine
                u, v = a_real[i], a_imaginary[i]
                a_real[i], a_imaginary[i], b_real[i], b_imaginary[i] = u + x, v + y, u - x, v - y
        half //= 2


@kernel(fastmath={"contract"})
def _untangle(real: Floats, imaginary: Floats, turns: Floats, reversed_bits: Indices, bins: int, power: Floats) -> None:
    """Parts the spectra of the even and the odd samples, and joins them into the power of the whole frame's bins."""
    size = len(reversed_bits)
    for bin_ in range(bins):
        here, mirror = reversed_bits[bin_] * _LANES, reversed_bits[(size - bin_) % size] * _LANES
        a_real, a_imaginary, b_real, b_imaginary = real[here:], imaginary[here:], real[mirror:], imaginary[mirror:]
        cosine, sine, row = turns[bin_, 0], turns[bin_, 1], power[bin_ * _LANES : (bin_ + 1) * _LANES]
        for lane in range(len(row)):
            odd_real, odd_imaginary = a_imaginary[lane] + b_imaginary[lane], b_real[lane] - a_real[lane]
            x = a_real[lane] + b_real[lane] + odd_real * cosine - odd_imaginary * sine
            y = a_imaginary[lane] - b_imaginary[lane] + odd_real * sine + odd_imaginary * cosine
            row[lane] = x * x + y * y
