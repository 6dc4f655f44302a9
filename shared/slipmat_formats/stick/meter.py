"""Measures what a player's waveforms are drawn from. Analysis stores the result, so that an export need not decode."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from slipmat_formats.offsets import read_start
from slipmat_formats.rekordbox.vocabulary import lead_in
from slipmat_shared.contracts.reports import PlayerColumns
from slipmat_shared.media.decode import Decoder
from slipmat_shared.media.source import AudioPath, open_file

Floats = NDArray[np.float32]

_COLUMNS_PER_SECOND = 150
_MIDDLE_RATE = 5512
"""Averaging down to this rate removes the treble, and to a quarter of it most of the middle."""
_WHITENESS_HZ = 150
_FILTER_TAPS = 11  # numpy's convolution is several times as fast up to this length
_SMOOTHING = np.array([0.25, 0.5, 0.25], np.float32)


def lead_in_of(path: AudioPath, container: str) -> int:
    """How many samples rekordbox plays before the first that FFmpeg gives."""
    with open_file(path) as file:
        return lead_in(read_start(file, container))


def measure_columns(path: Path, lead_in_samples: int) -> PlayerColumns:
    """Runs a decoder, so call it in a process of its own."""
    with Decoder(path) as decoder:
        meter = ColumnMeter(decoder.info.sample_rate, lead_in_samples)
        for block in decoder.blocks():
            meter.feed(list(np.nan_to_num(np.ascontiguousarray(block.T), copy=False)))
    return meter.finish()


class ColumnMeter:
    """Finds the peaks of each 150th of a second. It works on whole seconds, in which the columns always lie alike."""

    def __init__(self, sample_rate: int, lead_in_samples: int) -> None:
        self._rate, self._lead_in = sample_rate, lead_in_samples
        self._stride = max(round(sample_rate / _MIDDLE_RATE), 1)
        self._history = 4 * self._stride * _FILTER_TAPS
        self._edges = np.rint(np.arange(_COLUMNS_PER_SECOND) * sample_rate / _COLUMNS_PER_SECOND).astype(np.intp)
        # The impulse response of a second-order Butterworth low-pass filter.
        angles = np.arange(_FILTER_TAPS) * np.sqrt(2) * np.pi * _WHITENESS_HZ * 4 * self._stride / sample_rate
        response = np.exp(-angles) * np.sin(angles)
        self._below_whiteness = (response / response.sum()).astype(np.float32)
        # No encoder's padding is near a second long, so more than that is a damaged header.
        self._pending = np.zeros(self._history + min(lead_in_samples, sample_rate), np.float32)
        self._frames = 0
        self._peaks = bytearray()  # it grows in place, where joining a long mix's pieces would need them twice

    def feed(self, channels: Sequence[Floats]) -> None:
        """Takes a row of samples for each channel."""
        self._frames += len(channels[0])
        samples = np.empty(len(self._pending) + len(channels[0]), np.float32)
        samples[: len(self._pending)] = self._pending
        # rekordbox clips each channel first. A lossy file overshoots, which would otherwise lower every column.
        mono = np.clip(channels[0], -1, 1, out=samples[len(self._pending) :])
        for channel in channels[1:]:
            mono += channel.clip(-1, 1)
        mono *= 1 / len(channels)
        self._measure(samples)

    def finish(self) -> PlayerColumns:
        self._measure(np.concatenate((self._pending, np.zeros(self._rate, np.float32))))
        peak, deep, *bands = np.frombuffer(self._peaks, np.float32).reshape(-1, 5).T
        loudest = float(peak.max())
        scale = 1 / loudest if loudest else 0
        heights = (31.5 * np.square(peak * scale)).astype(np.uint8)
        whiteness = 7 - np.minimum(8 * deep / np.maximum(peak, 1e-9), 7).astype(np.uint8) * (peak > 0)
        low, mid, high = (np.minimum(band * (255 * scale) + 0.5, 255).astype(np.uint8).tobytes() for band in bands)
        return PlayerColumns(
            sample_rate=self._rate,
            frames=self._frames,
            lead_in_samples=self._lead_in,
            peak=loudest,
            outline=(whiteness << 5 | heights).tobytes(),
            low=low,
            mid=mid,
            high=high,
        )

    def _measure(self, samples: Floats) -> None:
        seconds, stride = (len(samples) - self._history) // self._rate, self._stride
        self._pending = samples[seconds * self._rate :]
        if not seconds:
            return
        samples = samples[: self._history + seconds * self._rate]
        edges = (self._history + self._rate * np.arange(seconds)[:, None] + self._edges).ravel()
        below_treble = _averaged(samples, stride)
        slow = _averaged(below_treble, 4)
        low = np.convolve(slow, _SMOOTHING, "same")
        centres = 0.5 * (below_treble[1::4][: len(slow)] + below_treble[2::4][: len(slow)])
        signals = (
            (samples, 1),
            (np.convolve(slow, self._below_whiteness)[: len(slow)], 4 * stride),
            (low, 4 * stride),
            (centres - low, 4 * stride),
            (samples[stride // 2 :: stride][: len(below_treble)] - below_treble, stride),
        )
        self._peaks += np.array([_peaks(signal, edges // step) for signal, step in signals]).T.tobytes()


def _averaged(samples: Floats, count: int) -> Floats:
    return samples[: len(samples) // count * count].reshape(-1, count) @ np.full(count, 1 / count, np.float32)


def _peaks(signal: Floats, edges: NDArray[np.intp]) -> Floats:
    # The bits of positive floats are in the same order as their values, and integers are compared faster.
    return np.maximum.reduceat(np.abs(signal).view(np.int32), edges).view(np.float32)
