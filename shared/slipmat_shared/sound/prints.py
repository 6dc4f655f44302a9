"""A sound print as arrays, and finding how far one lies behind another."""

import zlib
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from slipmat_shared.contracts.sounds import (
    PRINT_ATTACK_FPS,
    PRINT_ATTACK_STEP_DB,
    PRINT_BANDS,
    PRINT_FPS,
    PRINT_STEP_DB,
    SoundPrint,
)

Floats = NDArray[np.float32]

_POWERS = (10 ** (np.arange(256) * PRINT_STEP_DB / 10)).astype(np.float32)
_AUDIBLE_STEPS = round(35 / PRINT_STEP_DB)
"""How far below a track's loud moments its sound is taken to start and end."""
_RANGE_STEPS = round(50 / PRINT_STEP_DB)
_TUNEFUL_BANDS = slice(1, 12, 2)
_STEEPEST_RISE_STEPS = round(10 / PRINT_STEP_DB)


class Sound:
    """Every measure is relative to the track's own level, so that a quieter copy gives the same."""

    def __init__(self, stored: SoundPrint) -> None:
        self._stored = stored

    @cached_property
    def levels(self) -> NDArray[np.uint8]:
        return np.frombuffer(zlib.decompress(self._stored.bands), np.uint8).reshape(PRINT_BANDS, -1)

    def power(self, frames: slice) -> Floats:
        """Shaped (bands, frames), where the track's loud moments are about 1."""
        power: Floats = (_POWERS / _POWERS[self.loud_level]).take(self.levels[:, frames], mode="wrap")
        return power

    @property
    def frames(self) -> int:
        return int(self.levels.shape[1])

    @cached_property
    def loud_level(self) -> int:
        heard = np.sort(self._peaks[self._peaks >= int(self._peaks.max()) - _AUDIBLE_STEPS], kind="stable")
        return int(heard[len(heard) * 9 // 10])

    @cached_property
    def _peaks(self) -> NDArray[np.uint8]:
        peaks: NDArray[np.uint8] = self.levels.max(axis=0)
        return peaks

    @cached_property
    def audible(self) -> range:
        """The frames from the first sound to the last."""
        heard = np.flatnonzero(self._peaks >= self.loud_level - _AUDIBLE_STEPS)
        return range(heard[0], heard[-1] + 1)

    @cached_property
    def notes(self) -> Floats:
        """How far each pitch stands out from its neighbours, as a vector of unit length."""
        levels = np.frombuffer(self._stored.notes, np.uint8).astype(np.float32)
        levels = np.maximum(levels, levels.max() - _RANGE_STEPS)
        peaks = levels[2:-2] - np.convolve(levels, np.full(5, 0.2, np.float32), "valid")
        unit: Floats = peaks / max(np.linalg.norm(peaks), 1e-6)
        return unit

    def floored(self, bands: slice) -> NDArray[np.int16]:
        """Levels, where all that is very quiet is alike."""
        return np.maximum(self.levels[bands].astype(np.int16), max(self.loud_level - _RANGE_STEPS, 0))

    @cached_property
    def onsets(self) -> Floats:
        """How much the bands rise at each frame."""
        levels = self.floored(slice(None))
        rises = np.minimum(np.maximum(levels[:, 1:] - levels[:, :-1], -_STEEPEST_RISE_STEPS), _STEEPEST_RISE_STEPS)
        return np.concatenate([[0], rises.sum(axis=0, dtype=np.int16)], dtype=np.float32)

    @cached_property
    def attacks(self) -> Floats:
        """The same for the treble alone, at `PRINT_ATTACK_FPS`."""
        steps = np.frombuffer(zlib.decompress(self._stored.attack), np.uint8).astype(np.float32)
        power = 10 ** ((steps - np.quantile(steps, 0.99)) * np.float32(PRINT_ATTACK_STEP_DB / 10))
        # Unblurred, a voice's pulses would match their neighbours, a few milliseconds off.
        blurred = np.convolve(np.pad(power, 3), np.array([1, 3, 4, 3, 1], np.float32), "valid")
        changes: Floats = np.sqrt(blurred[2:]) - np.sqrt(blurred[:-2])
        return changes


def best_lag(one: Floats, other: Floats, near: float, reach: int, within: range | None = None) -> float:
    """The lag, at most `reach` frames from `near`, at which `other` best repeats `one`, or its part `within`."""
    lags = range(round(near) - reach, round(near) + reach + 1)
    start, stop = (max(within.start, 0), min(within.stop, len(one))) if within else (0, len(one))
    scores = np.zeros(len(lags))
    for number, lag in enumerate(lags):
        low, high = max(start, -lag), min(stop, len(other) - lag)
        if low < high:
            scores[number] = one[low:high] @ other[low + lag : high + lag]
    return float(lags[0] + peak(scores, int(scores.argmax()))) if scores.any() else near


def likely_lags(one: Sound, other: Sound, count: int) -> list[float]:
    """The lags at which much of `other` repeats `one`, best first.

    Every rhythm in a band counts alike, however strong. Otherwise the drums would win, and they fit at every bar.
    """
    size = 1 << (one.frames + other.frames).bit_length()
    ours, theirs = (
        np.fft.rfft(np.diff(sound.floored(_TUNEFUL_BANDS).astype(np.float32)), size) for sound in (one, other)
    )
    cross = theirs * ours.conj()
    whitened = (cross / (np.abs(cross) + 1)).sum(axis=0)
    # Fading out the quickest rhythms widens each peak, so that a lag between two frames is not missed.
    circular = np.fft.irfft(whitened * np.hanning(2 * len(whitened))[len(whitened) :])
    scores = np.roll(circular, one.frames)[: one.frames + other.frames]
    tops = np.flatnonzero((scores[1:-1] > scores[:-2]) & (scores[1:-1] >= scores[2:])) + 1
    return [peak(scores, top) - one.frames for top in tops[np.argsort(-scores[tops])[:count]]]


def peak(scores: np.ndarray, top: int) -> float:
    """Where between the frames the highest score lies, by the parabola through it and its neighbours."""
    if not 0 < top < len(scores) - 1:
        return float(top)
    before, at, after = scores[top - 1 : top + 2]
    bend = before - 2 * at + after
    return float(top + (before - after) / (2 * bend)) if bend < 0 else float(top)


def exact_shift_seconds(one: Sound, other: Sound, lag: float, within: range | None = None) -> float:
    """A lag in the bands' frames, made exact to a fraction of a millisecond by the attacks."""
    finer = PRINT_ATTACK_FPS // PRINT_FPS
    part = range(within.start * finer, within.stop * finer) if within else None
    return best_lag(one.attacks, other.attacks, lag * finer, finer // 2, part) / PRINT_ATTACK_FPS


def decibels(power: Floats) -> Floats:
    levels: Floats = np.log(power) * np.float32(10 / np.log(10))
    return levels
