"""Finds each beat's place in its bar, from how the music repeats and changes from beat to beat."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from slipmat_analysis.features import MEL_FPS, PITCH_BINS_PER_SEMITONE, PITCH_FPS, Floats, Levels
from slipmat_analysis.kernels import kernel
from slipmat_analysis.neural.arithmetic import softmax
from slipmat_analysis.neural.network import run_network
from slipmat_analysis.neural.rhythm.pulse import Pulse

PLACES = ((1, 4), (2, 4), (3, 4), (4, 4), (1, 3), (2, 3), (3, 3))
"""The bar network's classes: a beat's place, and the beats in its bar."""

RIGHT, TOO_FAST, TOO_SLOW, ASTRAY = VERDICTS = range(4)
"""Its verdicts on the beats that it is given: the music's own, twice or half as many, or off the beat altogether."""

BANDS, PARTS = 16, 4
_BAND_EDGES = np.array([0, 1, 2, 4, 6, 9, 13, 18, 24, 31, 38, 45, 52, 59, 66, 73, 80])
_LAGS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 32])
_SPANS = np.array([2, 3, 4, 8, 16])
_REACH = 32
_PARTS_AT_ONCE = 8192
_BASS_SEMITONES = 24
_CONTEXT_BEATS = 96
_SHIFT_COST, _METER_COST = 70.0, 80.0
_READILY = 0.15
_WALTZ_COST = 0.1
_PULSE_WEIGHT, _WEIGHT, _WEIGHT_IF_PLAYED = 1.5, 0.6, 0.1
"""The bar network has heard mostly sequenced music, and counts for little where people keep the time."""
_OPENING_SHARE = 0.15


@dataclass(frozen=True, eq=False)
class Bars:
    places: np.ndarray
    """For each beat, an index into `PLACES`."""
    margin: float
    """The mean log odds, per beat, of these places over the best other way to count."""
    disputed: float
    """The share of beats that would get another place if bars were let restart more readily."""
    verdicts: np.ndarray
    """For each beat, the probability of each of the `VERDICTS`."""


def find_bars(
    levelled_mel: Levels,
    pitch: Levels,
    beats: np.ndarray,
    pulse: Pulse,
    *,
    played: bool = False,
    keep_count: bool = False,
) -> Bars:
    """The count restarts after an odd bar where a long passage plainly calls for it.

    With `keep_count`, it runs on from the opening instead, as DJ players and their grids do.
    """
    downbeat = np.minimum(pulse.downbeat_at(beats) / (pulse.beat_at(beats) + 0.02), 1)
    (outputs,) = run_network("bars", describe_beats(levelled_mel, pitch, beats), context=_CONTEXT_BEATS, chunk=2048)
    logits, verdicts = outputs[:, : len(PLACES)], softmax(outputs[:, len(PLACES) :])
    starts_bar = np.array([place == 1 for place, _ in PLACES])
    second_opinion = np.log(np.where(starts_bar, downbeat[:, None], 1 - downbeat[:, None]) + 0.03)
    scores = (_WEIGHT_IF_PLAYED if played else _WEIGHT) * np.log(
        softmax(logits) + np.exp(-4)
    ) + _PULSE_WEIGHT * second_opinion
    scores[:, 4:] -= _WALTZ_COST
    following = np.array([PLACES.index((place % meter + 1, meter)) for place, meter in PLACES])
    meters = np.array([meter for _, meter in PLACES])
    costs = np.where(meters[:, None] == meters, _SHIFT_COST, _METER_COST)
    costs[np.arange(len(PLACES)), following] = 0
    places, counts = _best_places(scores, costs), np.arange(len(beats))
    rival, rival_scores = places, []
    for _ in range(3):
        rival = following[rival]
        rival_scores.append(np.where(rival == places, -9, scores[counts, rival]).mean())
    margin = float(scores[counts, places].mean() - max(rival_scores))
    if keep_count and np.ptp(meters[places]) == 0:
        opening = int(_OPENING_SHARE * len(beats))  # a short intro may be an odd length
        place, meter = PLACES[places[opening]]
        places = PLACES.index((1, meter)) + (place - 1 - opening + counts) % meter
    return Bars(places, margin, float(np.mean(_best_places(scores, costs * _READILY) != places)), verdicts)


def describe_beats(levelled_mel: Levels, pitch: Levels, beats: np.ndarray) -> Floats:
    """A row for each beat: its pattern in `PARTS` by `BANDS`, how it differs from the beats before it, and its tempo.

    Harmony enters only through differences, so the key makes no difference.
    """
    bounds = np.append(beats, 2 * beats[-1] - beats[-2])
    pattern = _patterns(levelled_mel, bounds)
    notes = _notes(pitch, bounds)
    octaves = notes.reshape(len(beats), -1, 12)
    bass, treble = octaves[:, : _BASS_SEMITONES // 12].sum(axis=1), octaves[:, _BASS_SEMITONES // 12 :].sum(axis=1)

    views = [part.reshape(len(beats), -1) / 4 for part in np.split(pattern, [4, 10], axis=2)]
    views += [_unit(bass) * 2, _unit(treble) * 2, _unit(notes) * 2]
    changes = np.concatenate([_changes(np.ascontiguousarray(view, np.float32)) for view in views], axis=1)
    tempo = -2 * np.log2(2 * np.diff(bounds))[:, None]
    return np.hstack([pattern.reshape(len(beats), -1), 2 * np.log1p(2 * changes) - 2, tempo], dtype=np.float32)


def _patterns(levelled_mel: Levels, bounds: np.ndarray) -> Floats:
    beats = len(bounds) - 1
    part_bounds = np.interp(np.arange(PARTS * beats + 1) / PARTS, np.arange(len(bounds)), bounds)
    frames, starts = part_bounds * MEL_FPS - 0.5, range(0, PARTS * beats, _PARTS_AT_ONCE)
    means = (_means(levelled_mel, frames[start : start + _PARTS_AT_ONCE + 1]) for start in starts)
    bands = np.concatenate([np.add.reduceat(some, _BAND_EDGES[:-1], axis=1) for some in means])
    bands = np.maximum(bands / np.diff(_BAND_EDGES).astype(np.float32), 30).reshape(beats, PARTS, BANDS)
    return np.asarray((bands - np.median(bands.mean(axis=1), axis=0)) / 20)


def _notes(pitch: Levels, bounds: np.ndarray) -> Floats:
    """Each semitone's strength in each beat, where the strongest is 1."""
    levels = _means(pitch, bounds * PITCH_FPS + 0.5)
    notes = reduce(np.maximum, (levels[:, bin_::PITCH_BINS_PER_SEMITONE] for bin_ in range(PITCH_BINS_PER_SEMITONE)))
    return np.asarray(np.exp((notes - notes.max(axis=1, keepdims=True)) / 24))


def _unit(rows: np.ndarray) -> np.ndarray:
    rows = rows - rows.mean(axis=1, keepdims=True)
    unit: np.ndarray = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 0.1)
    return unit


def _means(levels: Levels, bounds: np.ndarray) -> Floats:
    means = np.zeros((len(bounds) - 1, levels.shape[1]), np.float32)
    _add_means(levels, bounds, means)
    return means


@kernel("void(u1[:, ::1], f8[::1], f4[:, ::1])")
def _add_means(levels: Levels, bounds: np.ndarray, means: Floats) -> None:
    for row in range(len(means)):
        first = min(max(int(bounds[row] + 0.5), 0), len(levels) - 1)
        stop = min(max(int(bounds[row + 1] + 0.5), first + 1), len(levels))
        share = np.float32(1 / (stop - first))
        for frame in range(first, stop):
            for band in range(levels.shape[1]):
                means[row, band] += share * np.float32(levels[frame, band])


def _changes(rows: Floats) -> Floats:
    """Each row's distance from those `_LAGS` before it, then between the means of `_SPANS` before and from it."""
    changes = np.empty((len(rows), len(_LAGS) + len(_SPANS)), np.float32)
    totals = np.pad(rows, ((_REACH + 1, _REACH), (0, 0)), "edge").cumsum(axis=0, dtype=float)
    _fill_changes(totals, changes)
    return changes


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


def _best_places(scores: np.ndarray, costs: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(scores) + 1, len(costs)))
    came_from = np.zeros(scores.shape, np.int64)
    _forward(scores, costs, totals, came_from)
    places = [int(totals[-1].argmax())]
    for sources in came_from[:0:-1].tolist():
        places.append(sources[places[-1]])
    return np.array(places[::-1])


@kernel("void(f8[:, ::1], f8[:, ::1], f8[:, ::1], i8[:, ::1])")
def _forward(scores: np.ndarray, costs: np.ndarray, totals: np.ndarray, came_from: np.ndarray) -> None:
    for beat in range(len(scores)):
        for place in range(len(costs)):
            best = -np.inf
            for source in range(len(costs)):
                if totals[beat, source] - costs[source, place] > best:
                    best, came_from[beat, place] = totals[beat, source] - costs[source, place], source
            totals[beat + 1, place] = best + scores[beat, place]
