"""Joins stretches that are one tempo after all: a sequencer runs on through a breakdown, or a passage in triplets."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from slipmat_analysis.neural.rhythm.judge import Judge
from slipmat_analysis.neural.rhythm.pulse import Pulse
from slipmat_analysis.neural.rhythm.stretches import Stretch, Timing

_SAME_LINE_SECONDS = 0.02
_LONGEST_DETOUR_SECONDS = 45.0
_CROSS_RHYTHMS = np.array([2 / 3, 3 / 4, 4 / 3, 3 / 2])
_EXACT_RATIO = 0.002
_LONGEST_ENDING_SECONDS, _STEADY_SHARE = 4.0, 0.9
_FAINT, _MAIN_SHARE = 0.4, 0.5


def join(stretches: list[Stretch], pulse: Pulse, judge: Judge) -> list[Stretch]:
    stretches = _bridged(stretches)
    steady = [number for number, stretch in enumerate(stretches) if stretch.timing is not Timing.MOVING]
    for pair in pairwise(steady):
        if stretches[pair[1]].start - stretches[pair[0]].stop > _LONGEST_DETOUR_SECONDS:
            continue
        for ours, theirs in (pair, pair[::-1]):
            own, carried = stretches[ours], _carried(stretches[theirs], stretches[ours])
            if _is_cross_rhythm(own, carried) and judge.astray(carried) < judge.astray(own):
                stretches[ours] = carried
    return _without_loose_ends(_bridged(stretches), pulse)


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


def _without_loose_ends(stretches: list[Stretch], pulse: Pulse) -> list[Stretch]:
    """A few stray beats in a fade, or faint wandering ones, are no reason to give a steady track a second tempo."""
    main, start, stop = max(stretches, key=lambda s: s.stop - s.start), stretches[0].start, stretches[-1].stop
    others = [stretch for stretch in stretches if stretch is not main]
    if main.timing is Timing.MOVING or {stretch.timing for stretch in others} != {Timing.MOVING}:
        return stretches
    share = (main.stop - main.start) / (stop - start)
    short = max(main.start - start, stop - main.stop) < _LONGEST_ENDING_SECONDS and share > _STEADY_SHARE
    strays = np.concatenate([stretch.beats() for stretch in others])
    faint = share > _MAIN_SHARE and pulse.beat_at(strays).sum() < _FAINT * len(strays)
    return [main] if short or faint else stretches
