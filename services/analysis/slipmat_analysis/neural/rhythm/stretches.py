"""Divides followed beats into stretches of one tempo: as few, and as long, as the music allows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

_SEED_BEATS = 16
_REACH_BEATS = 2048
_JITTER_SECONDS = 0.02
_QUARTER_FITS = np.array([1.0, 0.55, 0.65, 0.55])
"""How well a beat on each quarter of a grid's beat agrees with it: trackers slip onto off-beats in breakdowns."""
_BREAK_EVEN_FIT = 0.72
_LARGEST_SETBACK = 12.0
_END_BONUS, _END_BONUS_SHARE = 6.0, 0.04
_SMALLEST_GAIN = 3.0
_FOLLOWING_SECONDS = 0.018


@dataclass(frozen=True)
class Stretch:
    """From `start` to `stop`, beats fall at `anchor` plus whole periods. All are in seconds."""

    start: float
    stop: float
    anchor: float
    period: float
    steady: bool = True
    """False for a few beats that only follow a tempo on the move."""

    def beats(self) -> np.ndarray:
        first, last = np.ceil((np.array([self.start, self.stop]) - self.anchor) / self.period)
        return self.anchor + self.period * np.arange(first, last)


@dataclass(frozen=True)
class _Claim:
    first: int
    gains: np.ndarray
    """For each beat from `first` on, how much better this grid serves than following the beat."""
    anchor: float
    period: float
    bonus: float


def divide(beats: np.ndarray, weights: np.ndarray) -> list[Stretch]:
    """`weights` say how clearly each beat was heard. The stretches join up, and cover all the beats."""
    edges = np.r_[beats[0] - 0.1, (beats[1:] + beats[:-1]) / 2, beats[-1] + 0.1]
    owners = np.full(len(beats), -1)
    claims = sorted(_claims(beats, weights), key=lambda claim: -claim.gains.sum() - claim.bonus)
    for number, claim in enumerate(claims):
        window = owners[claim.first : claim.first + len(claim.gains)]
        for first, stop in _runs(window):
            whole = stop - first == len(beats)
            if window[first] < 0 and (whole or claim.gains[first:stop].sum() > _SMALLEST_GAIN):
                window[first:stop] = number
    stretches: list[Stretch] = []
    for first, stop in _runs(owners):
        if owners[first] >= 0:
            claim = claims[owners[first]]
            line = _refit(beats[first:stop], weights[first:stop], claim.anchor, claim.period)
            stretches.append(Stretch(edges[first], edges[stop], *line))
        elif stop - first < 4 and stretches:
            stretches[-1] = replace(stretches[-1], stop=edges[stop])
        elif stop - first > 1:
            stretches += _follow(beats[first:stop], weights[first:stop])
    return stretches


def _runs(labels: np.ndarray) -> list[tuple[int, int]]:
    return list(pairwise([0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]))


def _claims(beats: np.ndarray, weights: np.ndarray) -> Iterator[_Claim]:
    """Grows a constant grid outwards from each run of beats that no earlier grid explains."""
    explained = np.zeros(len(beats))
    end_bonus = min(_END_BONUS, _END_BONUS_SHARE * weights.sum())
    for seed in range(0, max(len(beats) - _SEED_BEATS, 0) + 1, _SEED_BEATS // 2):
        span = slice(seed, seed + _SEED_BEATS)
        if np.average(explained[span], weights=weights[span]) > 0.85:
            continue
        anchor, period = _line(np.arange(len(beats[span])), beats[span], weights[span])
        if np.average(_fits(beats[span], anchor, period), weights=weights[span]) < _BREAK_EVEN_FIT:
            continue
        centre, reach, first, stop = seed + len(beats[span]) // 2, _SEED_BEATS, seed, seed + _SEED_BEATS
        while reach <= _REACH_BEATS:
            low, high = max(centre - reach, 0), min(centre + reach, len(beats))
            for _ in range(2):
                fits = _fits(beats[low:high], anchor, period)
                gains = weights[low:high] * (fits - _BREAK_EVEN_FIT)
                first = centre - _extent(gains[: centre - low][::-1], end_bonus * (low == 0))
                stop = centre + _extent(gains[centre - low :], end_bonus * (high == len(beats)))
                anchor, period = _refit(beats[first:stop], weights[first:stop], anchor, period)
            if high - low == len(beats) or stop - first < reach / 4:
                break
            reach *= 2
        kept = slice(first - low, stop - low)
        explained[first:stop] = np.maximum(explained[first:stop], fits[kept])
        yield _Claim(first, gains[kept], anchor, period, end_bonus * ((first == 0) + (stop == len(beats))))


def _extent(gains: np.ndarray, end_bonus: float) -> int:
    """How many beats to take for the largest total gain, without crossing a long passage that disagrees."""
    totals = np.concatenate([[0], gains.cumsum()])
    setbacks = np.flatnonzero(np.maximum.accumulate(totals) - totals > _LARGEST_SETBACK)
    totals[-1] += end_bonus
    return int(totals[: setbacks[0] if len(setbacks) else None].argmax())


def _fits(beats: np.ndarray, anchor: float, period: float) -> np.ndarray:
    quarters = np.rint((beats - anchor) / period * 4)
    errors = beats - anchor - quarters * period / 4
    fits: np.ndarray = _QUARTER_FITS[quarters.astype(int) % 4] * np.exp(-0.5 * (errors / _JITTER_SECONDS) ** 2)
    return fits


def _refit(beats: np.ndarray, weights: np.ndarray, anchor: float, period: float) -> tuple[float, float]:
    weights = weights * _fits(beats, anchor, period) ** 2
    if np.count_nonzero(weights > 0.01) < 4:
        return anchor, period
    return _line(np.rint((beats - anchor) / period * 4) / 4, beats, weights)


def _line(counts: np.ndarray, beats: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Weighted least squares: the time of count 0, and the period."""
    weights = weights / weights.sum()
    mean_count, mean_time = weights @ counts, weights @ beats
    spread = weights * (counts - mean_count)
    period = spread @ (beats - mean_time) / (spread @ (counts - mean_count))
    return float(mean_time - mean_count * period), float(period)


def _follow(beats: np.ndarray, weights: np.ndarray) -> Iterator[Stretch]:
    """Short stretches that stay close to every clearly heard beat."""
    first = 0
    while first < len(beats):
        for length in (32, 16, 12, 8, 6, 4, 3, 2):
            stop = first + length if first + length < len(beats) - 1 else len(beats)
            counts, heard = np.arange(stop - first), weights[first:stop]
            anchor, period = _line(counts, beats[first:stop], heard + 0.1)
            errors = np.abs(beats[first:stop] - anchor - period * counts)
            if (errors * np.sqrt(heard + 0.1)).max() < _FOLLOWING_SECONDS:
                break
        yield Stretch(anchor - period / 4, anchor + period * (stop - first - 0.5), anchor, period, steady=False)
        first = stop
