"""What marks a bar line as the start of something new."""

from dataclasses import dataclass

import numpy as np

from slipmat_analysis.features import PITCH_FPS
from slipmat_analysis.neural.arithmetic import means_between
from slipmat_analysis.neural.key import FRAMES_PER_STEP, Notes
from slipmat_analysis.neural.rhythm.beat_sounds import bass_and_treble
from slipmat_analysis.neural.texture import BASS, STEPS_PER_SECOND, TREBLE, Texture

_MIDDLE, _CYMBALS = slice(4, 13), slice(15, None)
_PHRASES = (4, 8)
"""The lengths, in bars, over which music is compared with what came before."""
_FARTHEST_REPEAT_BARS = 128
_BARS_AT_ONCE = 500
"""A longer track is compared a few lags at a time, to save memory."""
_SAME_CHORDS = 0.3
_NOISE_DB = 3.0


@dataclass(frozen=True, eq=False)
class Evidence:
    """One value for each bar."""

    change: np.ndarray
    """How clearly a new part starts here, in standard deviations."""
    impact: np.ndarray
    """How much that part arrives as a drop or a chorus does, likewise."""
    fullness: np.ndarray
    """In decibels, with the bass counting for half."""
    levels: np.ndarray
    """In each of the texture's bands."""


def gather_evidence(texture: Texture, notes: Notes, bar_lines: np.ndarray) -> Evidence:
    bars = len(bar_lines) - 1
    quarter_lines = np.interp(np.arange(4 * bars + 1) / 4, np.arange(bars + 1), bar_lines)
    quarters = means_between(texture.levels, quarter_lines * STEPS_PER_SECOND).reshape(bars, 4, -1)
    levels = quarters.mean(axis=1)
    # Averaging power, not decibels, keeps a punchy groove from looking thinner than a sustained pad.
    power = np.exp(texture.levels * np.float32(np.log(10) / 10))
    punch = 10 * np.log10(means_between(power, bar_lines * STEPS_PER_SECOND) + 1e-9)
    del power
    busyness = means_between(texture.busyness, bar_lines * STEPS_PER_SECOND).mean(axis=1)

    step = _around(levels, 0, 2) - _around(levels, -2, 0)
    rise = sum(_standard(step[:, register].mean(axis=1), 1.0) for register in (BASS, _MIDDLE, TREBLE))
    cymbals = quarters[:, :2, _CYMBALS].mean(axis=(1, 2))
    coming = _around(levels, 0, 8).mean(axis=1) + _around(punch[:, 0], 0, 8)

    # Each sign counts alike. The second number is the least spread that is more than chance, so that a track in
    # which nothing happens is not divided by its noise.
    signs = (
        _standard(_arrival(quarters.reshape(bars, -1)), 0.3)
        + _standard(cymbals - _around(cymbals, 1, 4), 1.0)
        + _standard(_new_repeat(_chords(notes, bar_lines)), 0.2)
    )
    return Evidence(
        change=(signs + _standard(np.linalg.norm(step, axis=1), 4.0)) / 2,
        impact=(signs + _standard(np.asarray(rise), 1.0) + _standard(coming, 1.0)) / np.sqrt(5),
        fullness=0.5 * punch[:, BASS].mean(axis=1) + 0.5 * punch.mean(axis=1) + 0.5 * busyness,
        levels=levels,
    )


def _arrival(patterns: np.ndarray) -> np.ndarray:
    """High where a bar is like those that follow it, and the bar before, which is often a fill, is not."""
    before = np.vstack([patterns[:1], patterns[:-1]])
    arrival = np.zeros(len(patterns))
    for length in _PHRASES:
        following = _around(patterns, 1, length)
        then, now = (np.linalg.norm(bars - following, axis=1) + _NOISE_DB for bars in (before, patterns))
        arrival += np.log(then / now)
    return arrival


def _chords(notes: Notes, bar_lines: np.ndarray) -> np.ndarray:
    """Each bar's pitch classes in the bass and above it, less those of the whole track."""
    sounding = notes.measures[:, :, 0] * notes.measures[:, :, 2]
    chords = np.hstack(bass_and_treble(means_between(sounding, bar_lines * PITCH_FPS / FRAMES_PER_STEP)))
    typical = np.linalg.norm(chords.mean(axis=0))
    chords -= chords.mean(axis=0)
    unit: np.ndarray = chords / (np.linalg.norm(chords, axis=1, keepdims=True) + 0.05 * typical + 1e-6)
    return unit


def _new_repeat(chords: np.ndarray) -> np.ndarray:
    """High where the harmony starts or stops repeating another passage, as it does when a chorus comes round."""
    reach = min(_FARTHEST_REPEAT_BARS, len(chords) - 1)
    alike = np.zeros((len(chords), 2, reach + 1), np.float32)
    for lag in range(min(_PHRASES), reach + 1):
        alike[lag:, 0, lag] = alike[:-lag, 1, lag] = (chords[lag:] * chords[:-lag]).sum(axis=1)
    by_lag = alike.reshape(len(chords), -1)
    change = np.zeros(len(chords))
    for length in _PHRASES:
        squares = np.zeros(len(chords))
        for lags in np.array_split(by_lag, 1 + len(chords) // _BARS_AT_ONCE, axis=1):
            after, before = (np.maximum(_around(lags, *span) - _SAME_CHORDS, 0) for span in ((0, length), (-length, 0)))
            squares += np.square(after - before).sum(axis=1)
        change += np.sqrt(squares)
    # At either end one side is a single bar, which is like some other by chance.
    change[[0, 1, -1]] = np.minimum(change[[0, 1, -1]], np.median(change))
    return change


def _standard(values: np.ndarray, least_spread: float) -> np.ndarray:
    standard: np.ndarray = (values - values.mean()) / max(values.std(), least_spread)
    return standard


def _around(rows: np.ndarray, start: int, stop: int) -> np.ndarray:
    """For each row, the mean of those from `start` to `stop` rows after it."""
    starts = np.clip(np.arange(len(rows)) + start, 0, len(rows) - 1)
    stops = np.clip(np.arange(len(rows)) + stop, starts + 1, len(rows))
    totals = np.zeros((len(rows) + 1, *rows.shape[1:]))
    totals[1:] = rows
    np.cumsum(totals, axis=0, out=totals)
    means: np.ndarray = ((totals[stops] - totals[starts]).T / (stops - starts)).T
    return means
