"""What sounds in each beat, and how that differs from the beats around it."""

from dataclasses import dataclass
from functools import reduce
from typing import Self

import numpy as np

from slipmat_analysis.features import MEL_FPS, PITCH_BINS_PER_SEMITONE, PITCH_FPS, Floats, Levels
from slipmat_analysis.kernels import kernel
from slipmat_analysis.neural.arithmetic import means_between, moving_mean

BANDS, PARTS = 16, 4
_BAND_EDGES = np.array([0, 1, 2, 4, 6, 9, 13, 18, 24, 31, 38, 45, 52, 59, 66, 73, 80])
_LAGS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 32])
_SPANS = np.array([2, 3, 4, 8, 16])
_REACH = 32
_PARTS_AT_ONCE, _BEATS_AT_ONCE = 8192, 2048
_BASS_OCTAVES = 2
_BACKGROUND_BINS = 13
_RANGE_LEVELS = 100


@dataclass(frozen=True, eq=False)
class BeatSounds:
    """Each field has a row for each beat."""

    seconds: np.ndarray
    """How long it lasts."""
    patterns: Floats
    """The level of each of its `PARTS` in each of `BANDS`, against the track's usual level there."""
    notes: Floats
    """Each semitone's strength, where the strongest is 1."""
    clear_notes: Floats
    """How far each semitone stands out from the pitches around it, which a drum's do not."""

    @classmethod
    def of(cls, levelled_mel: Levels, pitch: Levels, beats: np.ndarray) -> Self:
        bounds = np.append(beats, 2 * beats[-1] - beats[-2])
        frames, starts = bounds * PITCH_FPS + 0.5, range(0, len(beats), _BEATS_AT_ONCE)
        notes = [_notes(means_between(pitch, frames[start : start + _BEATS_AT_ONCE + 1])) for start in starts]
        return cls(np.diff(bounds), _patterns(levelled_mel, bounds), *np.concatenate(notes, axis=1))


def describe_beats(sounds: BeatSounds) -> Floats:
    """The bar network's input: each beat's pattern, how it differs from the beats before it, and its tempo.

    Harmony enters only through differences, so the key makes no difference.
    """
    beats = len(sounds.seconds)
    changes = [_changes(part.reshape(beats, -1) / 4) for part in np.split(sounds.patterns, [4, 10], axis=2)]
    changes += [_changes(unit(notes) * 2) for notes in (*bass_and_treble(sounds.notes), sounds.notes)]
    tempo = -2 * np.log2(2 * sounds.seconds)[:, None]
    return np.hstack([sounds.patterns.reshape(beats, -1), *changes, tempo], dtype=np.float32)


def bass_and_treble(notes: Floats) -> tuple[Floats, Floats]:
    """Each as twelve pitch classes."""
    octaves = notes.reshape(len(notes), -1, 12)
    return octaves[:, :_BASS_OCTAVES].sum(axis=1), octaves[:, _BASS_OCTAVES:].sum(axis=1)


def _patterns(levelled_mel: Levels, bounds: np.ndarray) -> Floats:
    beats = len(bounds) - 1
    part_bounds = np.interp(np.arange(PARTS * beats + 1) / PARTS, np.arange(len(bounds)), bounds)
    frames, starts = part_bounds * MEL_FPS - 0.5, range(0, PARTS * beats, _PARTS_AT_ONCE)
    means = (means_between(levelled_mel, frames[start : start + _PARTS_AT_ONCE + 1]) for start in starts)
    bands = np.concatenate([np.add.reduceat(some, _BAND_EDGES[:-1], axis=1) for some in means])
    bands = np.maximum(bands / np.diff(_BAND_EDGES).astype(np.float32), 30).reshape(beats, PARTS, BANDS)
    return np.asarray((bands - np.median(bands.mean(axis=1), axis=0)) / 20)


def _notes(levels: Floats) -> tuple[Floats, Floats]:
    """The fields `notes` and `clear_notes`, from each beat's mean pitch levels."""
    notes, loudest = _by_semitone(levels), levels.max(axis=1, keepdims=True)
    heard = np.maximum(levels - np.percentile(loudest, 90), -_RANGE_LEVELS, dtype=np.float32)
    background = moving_mean(heard.T, _BACKGROUND_BINS).T.astype(np.float32)
    clear = _by_semitone(np.maximum(heard - background, 0) * np.exp(heard / 80))
    return np.exp((notes - loudest) / 24), clear * np.float32(0.1)


def _by_semitone(bins: Floats) -> Floats:
    return reduce(np.maximum, (bins[:, first::PITCH_BINS_PER_SEMITONE] for first in range(PITCH_BINS_PER_SEMITONE)))


def unit(rows: np.ndarray) -> np.ndarray:
    """Each less its mean, and scaled to a length of about 1 unless it is nearly flat."""
    rows = rows - rows.mean(axis=1, keepdims=True)
    scaled: np.ndarray = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 0.1)
    return scaled


def _changes(rows: np.ndarray) -> Floats:
    """Each row's distance from those `_LAGS` before it, then between the means of `_SPANS` before and from it."""
    changes = np.empty((len(rows), len(_LAGS) + len(_SPANS)), np.float32)
    totals = np.pad(rows, ((_REACH + 1, _REACH), (0, 0)), "edge").astype(float, order="C")
    _fill_changes(np.cumsum(totals, axis=0, out=totals), changes)
    compressed: Floats = 2 * np.log1p(2 * changes) - 2
    return compressed


@kernel("void(f8[:, ::1], f4[:, ::1])", fastmath=True)
def _fill_changes(totals: np.ndarray, changes: Floats) -> None:
    for row in range(len(changes)):
        for column in range(changes.shape[1]):
            span = 1 if column < len(_LAGS) else _SPANS[column - len(_LAGS)]
            lag, at = _LAGS[column] if column < len(_LAGS) else span, row + _REACH
            start, stop, earlier_start, earlier_stop = (
                totals[at],
                totals[at + span],
                totals[at - lag],
                totals[at - lag + span],
            )
            total = 0.0
            for i in range(len(start)):
                total += (stop[i] - start[i] - earlier_stop[i] + earlier_start[i]) ** 2
            changes[row, column] = np.sqrt(total) / span if row >= lag else 0.86  # which the network reads as 0
