"""The long-term spectrum, from a sample of frames, and the cut-off that betrays a lossy source."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from slipmat_analysis.native.chunks import Chunk
from slipmat_shared.contracts.reports import Spectrum

_BIN_HZ = 24
_BATCH_FRAMES = 32
_AUDIBLE_HZ = (20, 16_000)
_ROLLOFF_SHARE = 0.85
_LOWEST_CUTOFF_HZ = 3000
_CLIFF_DB, _CLIFF_HZ = 18, 600
_EMPTY_DB = 85


class SpectrumMeter:
    def __init__(self, sample_rate: int) -> None:
        size = 2 ** round(np.log2(sample_rate / _BIN_HZ))
        self._hz = np.fft.rfftfreq(size, 1 / sample_rate)
        self._taper = np.kaiser(size, 12).astype(np.float32)  # leaks too little to fill the space above a cut-off
        self._batch = np.zeros((_BATCH_FRAMES, size), np.float32)
        self._filled = 0
        self._magnitudes = np.zeros(len(self._hz))

    def feed(self, chunk: Chunk) -> None:
        size, mono = len(self._taper), chunk.without_history(chunk.mono)
        for start in range(0, chunk.frames - size + 1, 8 * size):
            np.multiply(mono[start : start + size], self._taper, out=self._batch[self._filled])
            self._filled += 1
            if self._filled == _BATCH_FRAMES:
                self._take_batch()

    def finish(self) -> tuple[Spectrum | None, float | None]:
        """The figures, and the cut-off in Hz: half the sample rate if there is none, None if there is no treble."""
        self._take_batch()
        heard = self._hz >= _AUDIBLE_HZ[0]
        hz, magnitudes = self._hz[heard], self._magnitudes[heard]
        if not magnitudes.any():
            return None, None
        magnitudes = np.maximum(magnitudes / magnitudes.max(), 1e-8)
        audible = magnitudes[hz <= _AUDIBLE_HZ[1]]
        spectrum = Spectrum(
            centroid_hz=round(float(np.average(hz, weights=magnitudes)), 1),
            rolloff_hz=round(float(hz[np.searchsorted(magnitudes.cumsum(), _ROLLOFF_SHARE * magnitudes.sum())]), 1),
            flatness=round(float(np.exp(np.log(audible).mean()) / audible.mean()), 4),
        )
        return spectrum, _cutoff_hz(hz, 20 * np.log10(magnitudes))

    def _take_batch(self) -> None:
        # Only the spectrum's shape matters, and an unscaled transform would widen the samples to doubles.
        self._magnitudes += np.abs(np.fft.rfft(self._batch[: self._filled], norm="forward")).sum(axis=0)
        self._filled = 0


def _cutoff_hz(hz: np.ndarray, decibels: np.ndarray) -> float | None:
    """An encoder's low-pass is a cliff that the spectrum never climbs back up. Music only slopes."""
    width = round(_CLIFF_HZ / (hz[1] - hz[0]))
    smooth = np.median(sliding_window_view(np.pad(decibels, width // 2, "edge"), width // 2 * 2 + 1), axis=1)
    if not np.any(smooth[hz > _LOWEST_CUTOFF_HZ] > -_EMPTY_DB):
        return None
    highest_beyond = np.maximum.accumulate(smooth[::-1])[::-1]
    falls = np.where(hz[:-width] > _LOWEST_CUTOFF_HZ, smooth[:-width] - highest_beyond[width:], 0)
    if not falls.max() >= _CLIFF_DB:
        return float(hz[-1])
    top = int(np.argmax(falls >= _CLIFF_DB))
    edge = top + np.argmax(smooth[top:] < smooth[top] - _CLIFF_DB / 2)
    return float(hz[edge].round(-1))
