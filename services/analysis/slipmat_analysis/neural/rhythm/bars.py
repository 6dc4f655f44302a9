"""Finds each beat's place in its bar, from how the music repeats and changes from beat to beat."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slipmat_analysis.kernels import kernel
from slipmat_analysis.neural.arithmetic import softmax
from slipmat_analysis.neural.network import run_network
from slipmat_analysis.neural.rhythm.bar_starts import bar_start_scores
from slipmat_analysis.neural.rhythm.beat_sounds import BeatSounds, describe_beats
from slipmat_analysis.neural.rhythm.odd_meters import odd_meter
from slipmat_analysis.neural.rhythm.pulse import Pulse

PLACES = ((1, 4), (2, 4), (3, 4), (4, 4), (1, 3), (2, 3), (3, 3))
"""The bar network's classes: a beat's place, and the beats in its bar."""

RIGHT, TOO_FAST, TOO_SLOW, ASTRAY = VERDICTS = range(4)
"""Its verdicts on the beats that it is given: the music's own, twice or half as many, or off the beat altogether."""

_CONTEXT_BEATS = 96
_SHIFT_COST, _METER_COST = 70.0, 80.0
_READILY = 0.15
"""The share of those costs that is paid where the count may restart readily."""
_WALTZ_COST = 0.1
_OPENING_SHARE = 0.25
_BROKEN_BEAT_SHARE = 0.3
"""A beat that is this much longer or shorter than the one before it ends a passage."""


class _Trust(NamedTuple):
    """How much each model counts in placing a beat."""

    pulse_network: float
    bar_network: float
    bar_starts: float


_IF_SEQUENCED, _IF_PLAYED = _Trust(1.5, 0.6, 1.0), _Trust(1.5, 0.1, 2.0)
"""The bar network has heard mostly sequenced music, and counts for little where people keep the time."""


@dataclass(frozen=True, eq=False)
class Bars:
    places: np.ndarray
    """Each beat's place in its bar, from 1."""
    meters: np.ndarray
    """For each beat, how many there are in a full bar."""
    margin: float
    """The networks' mean log odds, per beat, of these places over the best other way to count."""
    disputed: float
    """The share of beats that the networks would give another place if bars were let restart more readily."""
    verdicts: np.ndarray
    """For each beat, the probability of each of the `VERDICTS`."""


def judge_beats(sounds: BeatSounds) -> tuple[np.ndarray, np.ndarray]:
    """For each beat, the bar network's probability of each of the `PLACES`, and of each of the `VERDICTS`."""
    (outputs,) = run_network("bars", describe_beats(sounds), context=_CONTEXT_BEATS, chunk=2048)
    return softmax(outputs[:, : len(PLACES)]), softmax(outputs[:, len(PLACES) :])


def find_bars(
    sounds: BeatSounds, beats: np.ndarray, pulse: Pulse, *, played: bool = False, keep_count: bool = False
) -> Bars:
    """The count restarts after an odd bar where a long passage plainly calls for it, and readily after a broken beat.

    With `keep_count`, it runs on from the opening instead, as DJ players and their grids do.
    """
    trust = _IF_PLAYED if played else _IF_SEQUENCED
    heard, verdicts = judge_beats(sounds)
    if odd := odd_meter(sounds):
        states = [(place, odd) for place in range(1, odd + 1)]
        scores = np.zeros((len(beats), odd))
    else:
        states = list(PLACES)
        scores = trust.bar_network * np.log(heard + np.exp(-4), dtype=float)
    places, meters = np.array(states).T
    scores += trust.pulse_network * _downbeat_scores(pulse, beats, places) - _WALTZ_COST * (meters == 3)
    starts = trust.bar_starts * np.outer(bar_start_scores(sounds), places == 1)

    following = np.array([states.index((place % meter + 1, meter)) for place, meter in states])
    costs = np.where(meters[:, None] == meters, _SHIFT_COST, _METER_COST)
    costs[np.arange(len(states)), following] = 0
    path = _best_path(scores + starts, costs, np.where(_follows_a_break(sounds.seconds), _READILY, 1.0))
    margin = _margin(scores, path, following)
    if keep_count and np.ptp(meters[path]) == 0:
        path = _in_one_count(path, states)
    disputed = float(np.mean(_best_path(scores, costs, np.full(len(beats), _READILY)) != path))
    return Bars(places[path], meters[path], margin, disputed, verdicts)


def _downbeat_scores(pulse: Pulse, beats: np.ndarray, places: np.ndarray) -> np.ndarray:
    """For each beat and place, the log probability that the pulse network gives to its being first or not."""
    downbeat = np.minimum(pulse.downbeat_at(beats) / (pulse.beat_at(beats) + 0.02), 1)[:, None]
    scores: np.ndarray = np.log(np.where(places == 1, downbeat, 1 - downbeat) + 0.03)
    return scores


def _follows_a_break(beat_seconds: np.ndarray) -> np.ndarray:
    return np.append([False, False], np.abs(beat_seconds[1:-1] / beat_seconds[:-2] - 1) > _BROKEN_BEAT_SHARE)


def _in_one_count(path: np.ndarray, states: list[tuple[int, int]]) -> np.ndarray:
    """Carries the count both ways from a little way in, since an intro may be an odd length."""
    opening = int(_OPENING_SHARE * len(path))
    place, meter = states[path[opening]]
    counted: np.ndarray = states.index((1, meter)) + (place - 1 - opening + np.arange(len(path))) % meter
    return counted


def _margin(scores: np.ndarray, path: np.ndarray, following: np.ndarray) -> float:
    beats, rival, rival_scores = np.arange(len(path)), path, []
    for _ in range(len(following) - 1):
        rival = following[rival]
        rival_scores.append(np.where(rival == path, -9, scores[beats, rival]).mean())
    return float(scores[beats, path].mean() - max(rival_scores))


def _best_path(scores: np.ndarray, costs: np.ndarray, cost_shares: np.ndarray) -> np.ndarray:
    """Viterbi search. `cost_shares` scales the `costs` of arriving at each beat."""
    totals = np.zeros((len(scores) + 1, len(costs)))
    came_from = np.zeros(scores.shape, np.int64)
    _forward(scores, costs, cost_shares, totals, came_from)
    path = [int(totals[-1].argmax())]
    for sources in came_from[:0:-1].tolist():
        path.append(sources[path[-1]])
    return np.array(path[::-1])


@kernel("void(f8[:, ::1], f8[:, ::1], f8[::1], f8[:, ::1], i8[:, ::1])")
def _forward(
    scores: np.ndarray, costs: np.ndarray, cost_shares: np.ndarray, totals: np.ndarray, came_from: np.ndarray
) -> None:
    for beat in range(len(scores)):
        for state in range(len(costs)):
            best = -np.inf
            for source in range(len(costs)):
                total = totals[beat, source] - cost_shares[beat] * costs[source, state]
                if total > best:
                    best, came_from[beat, state] = total, source
            totals[beat + 1, state] = best + scores[beat, state]
