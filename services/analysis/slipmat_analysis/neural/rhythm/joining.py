"""Joins stretches that are one tempo after all: a sequencer runs on through a breakdown, or a passage in triplets."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from slipmat_analysis.neural.rhythm.stretches import Stretch, Timing

_SAME_LINE_SECONDS = 0.02
_LONGEST_DETOUR_SECONDS = 45.0
_CROSS_RHYTHMS = np.array([2 / 3, 3 / 4, 4 / 3, 3 / 2])
_EXACT_RATIO = 0.002
_LONGEST_ENDING_SECONDS, _STEADY_SHARE = 4.0, 0.9


def join(stretches: list[Stretch], on_the_beat: Callable[[Stretch], float]) -> list[Stretch]:
    """`on_the_beat` gives the probability that a stretch's beats are the music's, at any octave."""
    stretches = _bridged(stretches)
    for number in range(len(stretches) - 1):
        for ours, theirs in ((number, number + 1), (number + 1, number)):
            own, carried = stretches[ours], _carried(stretches[theirs], stretches[ours])
            if _is_cross_rhythm(own, carried) and on_the_beat(carried) > on_the_beat(own):
                stretches[ours] = carried
    return _without_loose_ends(_bridged(stretches))


def _carried(grid: Stretch, over: Stretch) -> Stretch:
    return replace(grid, start=over.start, stop=over.stop)


def _is_cross_rhythm(one: Stretch, other: Stretch) -> bool:
    exact = np.abs(one.period / other.period / _CROSS_RHYTHMS - 1).min() < _EXACT_RATIO
    return bool(exact) and one.timing is other.timing is Timing.SEQUENCED and len(other.beats()) > 8


def _bridged(stretches: list[Stretch]) -> list[Stretch]:
    """Music that comes back exactly on the grid that it left has been on it all along."""
    joined: list[Stretch] = []
    for stretch in stretches:
        for number, earlier in enumerate(joined):
            if stretch.start - earlier.stop < _LONGEST_DETOUR_SECONDS and (whole := _as_one(earlier, stretch)):
                joined[number:] = [whole]
                break
        else:
            joined.append(stretch)
    return joined


def _as_one(earlier: Stretch, later: Stretch) -> Stretch | None:
    longer, shorter = sorted((earlier, later), key=lambda stretch: stretch.start - stretch.stop)
    if Timing.MOVING in (earlier.timing, later.timing) or abs(shorter.period / longer.period - 1) > 0.01:
        return None
    counts = (shorter.beats() - longer.anchor) / longer.period
    if not len(counts) or np.abs(counts - np.rint(counts)).max() * longer.period > _SAME_LINE_SECONDS:
        return None
    return replace(longer, start=earlier.start, stop=later.stop)


def _without_loose_ends(stretches: list[Stretch]) -> list[Stretch]:
    """A few stray beats in a fade are no reason to give a steady track a second tempo."""
    main, start, stop = max(stretches, key=lambda s: s.stop - s.start), stretches[0].start, stretches[-1].stop
    loose = all(stretch is main or stretch.timing is Timing.MOVING for stretch in stretches)
    short = max(main.start - start, stop - main.stop) < _LONGEST_ENDING_SECONDS
    steady = main.timing is not Timing.MOVING and main.stop - main.start > _STEADY_SHARE * (stop - start)
    return [main] if loose and short and steady else stretches
