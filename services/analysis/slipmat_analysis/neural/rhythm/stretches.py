"""Divides followed beats into stretches of one tempo: as few, and as long, as the music allows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import pairwise

import numpy as np

_SEED_BEATS = 16
_REACH_BEATS = 2048
_JITTER_SECONDS = 0.02
_QUARTER_FITS = np.array([1.0, 0.55, 0.65, 0.55])
"""How well a beat on each quarter of a grid's beat agrees with it: trackers slip onto off-beats in breakdowns."""
_SMALLEST_GAIN = 2.5
_SEQUENCED_SECONDS, _SEQUENCED_SHARE, _SEQUENCED_BEATS = 0.007, 0.7, 16
_MOSTLY_SEQUENCED, _LONGEST_CHANCE_SECONDS = 0.8, 25.0
_FOLLOWING_SECONDS = 0.014
_AUDIBLE = 0.15
_LASTING_SECONDS, _CLEARLY_HEARD = 20.0, 0.3
_SAME_TEMPO, _OTHER_TEMPO_OCTAVES = 0.06, 0.2


@dataclass(frozen=True)
class _Patience:
    """How much disagreement a constant grid survives, in units of one clearly heard beat."""

    break_even_fit: float
    largest_setback: float
    end_bonus: float
    """What it is worth to reach the start or the end of the track."""
    weight_power: float
    """Below 1, faintly heard beats count for more."""


_WITH_SEQUENCERS = _Patience(0.58, 8.0, 3.5, 1.0)
_WITH_PLAYERS = _Patience(0.75, 1.5, 0.3, 0.4)


class Timing(Enum):
    SEQUENCED = auto()
    """Kept by a machine, to a few milliseconds."""
    PLAYED = auto()
    """Held steady by people."""
    MOVING = auto()
    """A few beats of a tempo on the move."""


@dataclass(frozen=True)
class Stretch:
    """From `start` to `stop`, beats fall at `anchor` plus whole periods. All are in seconds."""

    start: float
    stop: float
    anchor: float
    period: float
    timing: Timing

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


def divide(beats: np.ndarray, heard: np.ndarray) -> list[Stretch]:
    """`heard` is the probability of each beat. Passages with no audible beat are left as gaps."""
    weights = _weights(heard)
    edges = np.r_[beats[0] - 0.1, (beats[1:] + beats[:-1]) / 2, beats[-1] + 0.1]
    owners = np.full(len(beats), -1)
    claims = sorted(_claims(beats, weights), key=lambda claim: -claim.gains.sum() - claim.bonus)
    for number, claim in enumerate(claims):
        window = owners[claim.first : claim.first + len(claim.gains)]
        for first, stop in runs(window):
            if window[first] < 0 and (stop - first == len(beats) or claim.gains[first:stop].sum() > _SMALLEST_GAIN):
                window[first:stop] = number
    stretches: list[Stretch] = []
    for first, stop in runs(owners):
        if owners[first] >= 0:
            claim = claims[owners[first]]
            line = _refit(beats[first:stop], weights[first:stop], claim.anchor, claim.period)
            timing = Timing.SEQUENCED if _is_sequenced(beats[first:stop], weights[first:stop], *line) else Timing.PLAYED
            stretches.append(Stretch(edges[first], edges[stop], *line, timing))
        elif stop - first >= 4:
            stretches += _follow(beats[first:stop], heard[first:stop])
    return _without_chance_exactness(stretches)


def refitted(stretch: Stretch, beats: np.ndarray, heard: np.ndarray) -> Stretch:
    """With the line that best fits those of the `beats` that lie within it."""
    within = slice(*np.searchsorted(beats, [stretch.start, stretch.stop]))
    anchor, period = _refit(beats[within], _weights(heard)[within], stretch.anchor, stretch.period)
    return replace(stretch, anchor=anchor, period=period)


def share_of(timing: Timing, stretches: list[Stretch]) -> float:
    """By time."""
    lengths = [stretch.stop - stretch.start for stretch in stretches]
    return float(np.average([stretch.timing is timing for stretch in stretches], weights=lengths))


def runs(labels: np.ndarray) -> list[tuple[int, int]]:
    return list(pairwise([0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]))


def _weights(heard: np.ndarray) -> np.ndarray:
    weights: np.ndarray = np.minimum(heard / np.percentile(heard, 85), 1) ** 3 + 1e-4
    return weights


def _without_chance_exactness(stretches: list[Stretch]) -> list[Stretch]:
    """Good players are as exact as a machine for a few bars at a time."""
    if not stretches or share_of(Timing.SEQUENCED, stretches) > _MOSTLY_SEQUENCED:
        return stretches
    return [
        replace(each, timing=Timing.PLAYED)
        if each.timing is Timing.SEQUENCED and each.stop - each.start < _LONGEST_CHANCE_SECONDS
        else each
        for each in stretches
    ]


def _claims(beats: np.ndarray, weights: np.ndarray) -> Iterator[_Claim]:
    """Grows a constant grid outwards from each run of beats that no earlier grid explains."""
    explained = np.zeros(len(beats))
    lasting_periods = _lasting_periods(beats, weights)
    for seed in range(0, max(len(beats) - _SEED_BEATS, 0) + 1, _SEED_BEATS // 2):
        span = slice(seed, seed + _SEED_BEATS)
        if np.average(explained[span], weights=weights[span]) > 0.85:
            continue
        anchor, period = _line(np.arange(len(beats[span])), beats[span], weights[span])
        if np.average(_fits(beats[span], anchor, period), weights=weights[span]) < _WITH_PLAYERS.break_even_fit:
            continue
        claim, fits = _grown(beats, weights, lasting_periods, seed, anchor, period)
        if len(fits) >= min(_SEED_BEATS // 2, len(beats)):
            claimed = explained[claim.first : claim.first + len(fits)]
            np.maximum(claimed, fits, out=claimed)
            yield claim


def _grown(
    beats: np.ndarray, weights: np.ndarray, lasting_periods: np.ndarray, seed: int, anchor: float, period: float
) -> tuple[_Claim, np.ndarray]:
    """The claim of the grid that starts at beat `seed`, and how well it fits each beat that it claims.

    It looks twice as far each time, and is refitted to what it has taken before it looks further.
    """
    first, stop, reach = seed, seed + _SEED_BEATS, _SEED_BEATS
    centre = seed + len(beats[first:stop]) // 2
    while reach <= _REACH_BEATS:
        low, high = max(centre - reach, 0), min(centre + reach, len(beats))
        for _ in range(2):
            sequenced = _is_sequenced(beats[first:stop], weights[first:stop], anchor, period)
            patience = _WITH_SEQUENCERS if sequenced else _WITH_PLAYERS
            fits = _fits(beats[low:high], anchor, period) * _in_octaves(lasting_periods[low:high], period)
            gains = weights[low:high] ** patience.weight_power * (fits - patience.break_even_fit)
            first = centre - _extent(gains[: centre - low][::-1], patience, reaches_end=low == 0)
            stop = centre + _extent(gains[centre - low :], patience, reaches_end=high == len(beats))
            anchor, period = _refit(beats[first:stop], weights[first:stop], anchor, period)
        if high - low == len(beats) or stop - first < reach / 4:
            break
        reach *= 2
    kept, bonus = slice(first - low, stop - low), patience.end_bonus * ((first == 0) + (stop == len(beats)))
    return _Claim(first, gains[kept], anchor, period, bonus), fits[kept]


def _lasting_periods(beats: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each beat, the period of the long and clearly heard passage that it lies in. NaN where there is none."""
    periods = np.full(len(beats), np.nan)
    intervals = np.gradient(beats)
    same_tempo = np.r_[0, np.abs(np.diff(np.log(intervals))) > _SAME_TEMPO].cumsum()
    for first, stop in runs(same_tempo):
        if beats[stop - 1] - beats[first] >= _LASTING_SECONDS and np.median(weights[first:stop]) > _CLEARLY_HEARD:
            periods[first:stop] = np.median(intervals[first:stop])
    return periods


def _in_octaves(periods: np.ndarray, period: float) -> np.ndarray:
    """Beats at 200 BPM all fall on quarters of a grid at 150, yet they are another tempo."""
    octaves = np.log2(periods / period)
    agrees: np.ndarray = ~(np.abs(octaves - np.rint(octaves)) > _OTHER_TEMPO_OCTAVES)
    return agrees


def _extent(gains: np.ndarray, patience: _Patience, *, reaches_end: bool) -> int:
    """How many beats to take for the largest total gain, without crossing a long passage that disagrees."""
    totals = np.concatenate([[0], gains.cumsum()])
    setbacks = np.flatnonzero(np.maximum.accumulate(totals) - totals > patience.largest_setback)
    totals[-1] += patience.end_bonus * reaches_end
    return int(totals[: setbacks[0] if len(setbacks) else None].argmax())


def _is_sequenced(beats: np.ndarray, weights: np.ndarray, anchor: float, period: float) -> bool:
    """Whether the beats near this grid lie closer to it than people can play."""
    errors = np.abs((beats - anchor + period / 4) % (period / 2) - period / 4)
    near, exact = weights @ (errors < 2 * _JITTER_SECONDS), weights @ (errors < _SEQUENCED_SECONDS)
    return bool(exact > max(_SEQUENCED_SHARE * near, _SEQUENCED_BEATS))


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
        if heard.mean() > _AUDIBLE:
            yield Stretch(anchor - period / 4, anchor + period * (stop - first - 0.5), anchor, period, Timing.MOVING)
        first = stop
