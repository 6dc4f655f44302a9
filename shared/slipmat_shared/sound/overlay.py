"""Lays one sound over another, and measures what differs once level, tone and an encoder's noise are allowed for."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from slipmat_shared.contracts.sounds import PRINT_BANDS, PRINT_FPS
from slipmat_shared.sound.prints import Floats, Sound, decibels

STEP_FRAMES = 2
STEP_SECONDS = STEP_FRAMES / PRINT_FPS

_SAMPLING_STEP = 7
_LOUD = 0.01
_QUIET = np.float32(1e-4)
_MASKED_BY_OTHER_BANDS = np.float32(1e-3)
_MASKED_BY_NEIGHBOURS = np.float32(0.15)
_RIDING_STEPS, _MOST_RIDING_DB = 37, 4
_WORD_STEPS = 3
_LEAST_NOISE_DB, _MOST_NOISE_DB = 0.2, 0.8
_STANDS_OUT = 2.5
"""How many times the usual noise a difference must be, in its two worst bands, to be somebody's edit."""
_PASSAGE_STEPS, _PASSAGE_DB = 25, 0.8


class Overlay:
    """Covers some `frames` of the first sound, in steps of two. The other sound comes `lag` frames later."""

    def __init__(self, one: Sound, other: Sound, lag: float, frames: range) -> None:
        self.frames = range(frames.start, frames.stop, STEP_FRAMES)
        whole = math.floor(lag)
        # Each moves by half of the fraction, so that both are blurred alike.
        half, steps = (lag - whole) / 2, len(self.frames) + 2
        ours = _resampled(one, frames.start - STEP_FRAMES - 1, 1 - half, steps)
        theirs = _resampled(other, frames.start - STEP_FRAMES + whole, half, steps)
        gains = _gains(ours[:, ::_SAMPLING_STEP], theirs[:, ::_SAMPLING_STEP])
        theirs *= gains[:, None]
        self.tone_db = decibels(gains / np.median(gains))
        """How much louder each band is in the first, throughout."""

        # What lies far below the sound around it is inaudible, and is where an encoder puts its noise.
        louder = np.maximum(ours, theirs)
        floor = np.maximum(louder[:, 2:], louder[:, :-2]) * _MASKED_BY_NEIGHBOURS
        floor += louder[:, 1:-1].max(axis=0) * _MASKED_BY_OTHER_BANDS + _QUIET
        differences = decibels((ours[:, 1:-1] + floor) / (theirs[:, 1:-1] + floor))
        # A loudness normaliser rides the level of all the bands together, slowly.
        differences -= _running_mean(differences.mean(axis=0), _RIDING_STEPS).clip(-_MOST_RIDING_DB, _MOST_RIDING_DB)
        self._differences = differences

    @cached_property
    def mean_db(self) -> float:
        return float(np.abs(self._differences[:, ::_SAMPLING_STEP]).mean())

    def frames_at(self, steps: NDArray[np.bool_]) -> NDArray[np.intp]:
        return self.frames.start + STEP_FRAMES * np.flatnonzero(steps)

    def edited(self) -> NDArray[np.bool_]:
        """The steps at which something as short as a word differs by more than these two files' noise explains."""
        lasting = self._differences.copy()
        lasting[:, 1:] += self._differences[:, :-1]
        lasting[:, :-1] += self._differences[:, 1:]
        np.abs(lasting, out=lasting)
        some = np.sort(lasting[:, ::_SAMPLING_STEP], axis=1) / _WORD_STEPS
        # The limit keeps an edit that drops very many words from passing for a noisy copy.
        noise_db = np.minimum(some[:, some.shape[1] * 19 // 20] + _LEAST_NOISE_DB, _MOST_NOISE_DB)
        lasting /= _WORD_STEPS * noise_db[:, None]
        edited: NDArray[np.bool_] = lasting.max(axis=0) > _STANDS_OUT
        edited[edited] = np.sort(lasting[:, edited], axis=0)[-2:].mean(axis=0) > _STANDS_OUT
        return edited

    def matching(self) -> NDArray[np.bool_]:
        """The steps around which both play the same passage, whatever became of a word in it."""
        distances = np.minimum(np.abs(self._differences).mean(axis=0), 3 * _PASSAGE_DB)
        return _running_mean(distances, _PASSAGE_STEPS) < _PASSAGE_DB

    def shape_distances(self) -> Floats:
        """How far apart the two spectra's shapes are at each step, in decibels, whatever their levels."""
        distances: Floats = np.abs(self._differences - np.median(self._differences, axis=0)).mean(axis=0)
        return distances


def _resampled(sound: Sound, start: int, fraction: float, steps: int) -> Floats:
    """Power relative to the sound's loud moments, a little blurred, with silence beyond its ends."""
    weights = np.convolve([1 - fraction, fraction], [1, 2, 2, 1]).astype(np.float32) / 6
    reach = len(weights) // STEP_FRAMES
    # The even and the odd frames are taken apart, since arithmetic on every other number is slow.
    even, odd = (_every_other(sound, start - 1 + offset, steps + reach) for offset in range(STEP_FRAMES))
    blurred: Floats = weights[0] * even[:, :steps]
    for tap in range(1, len(weights)):
        blurred += weights[tap] * (even, odd)[tap % STEP_FRAMES][:, tap // STEP_FRAMES :][:, :steps]
    return blurred


def _every_other(sound: Sound, start: int, steps: int) -> Floats:
    power = np.zeros((PRINT_BANDS, steps), np.float32)
    early = min(max(-(start // STEP_FRAMES), 0), steps)
    if early < steps:
        heard = sound.power(slice(start + STEP_FRAMES * early, start + STEP_FRAMES * steps, STEP_FRAMES))
        power[:, early : early + heard.shape[1]] = heard
    return power


def _gains(ours: Floats, theirs: Floats) -> Floats:
    """Each band's median ratio, where both are loud."""
    loud = (ours.max(axis=0) > _LOUD) & (theirs.max(axis=0) > _LOUD)
    if not loud.any():
        return np.ones(PRINT_BANDS, np.float32)
    ratios = np.sort((ours[:, loud] + _QUIET / 10) / (theirs[:, loud] + _QUIET / 10), axis=1)
    return ratios[:, ratios.shape[1] // 2]


def _running_mean(values: Floats, steps: int) -> Floats:
    padded = np.pad(values, steps // 2, "reflect")
    return np.convolve(padded, np.full(steps, 1 / steps, np.float32), "valid")
