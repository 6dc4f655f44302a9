"""Turns stretches of tempo into one unbroken run of beats, and those into a grid."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from slipmat_analysis.neural.rhythm.bars import Bars
from slipmat_analysis.neural.rhythm.stretches import Stretch, Timing
from slipmat_shared.music.grid import Grid, Segment

_EARLY_START_SECONDS = 0.005
"""A track cut on its first beat may be measured as starting a hair before zero."""
_LARGEST_BEND_BEATS = 0.12


def lay_out(stretches: list[Stretch], duration_seconds: float) -> tuple[np.ndarray, np.ndarray]:
    """Every beat from the start of the track to its end, and the seconds from each to the next."""
    opening = stretches[0]
    first_beat = max((opening.anchor + _EARLY_START_SECONDS) % opening.period - _EARLY_START_SECONDS, 0)
    starts = [(first_beat, opening)]
    for stretch in stretches[1:]:
        previous_start, previous = starts[-1]
        beats = replace(stretch, start=max(stretch.start, previous_start + previous.period / 2)).beats()
        if len(beats) and beats[0] < duration_seconds:
            starts.append((beats[0], stretch))

    runs = []
    for (start, stretch), (stop, _) in pairwise(starts):
        count = max(round((stop - start) / stretch.period), 1)
        # A steady tempo is never bent to meet the next: its last beat alone takes up the slack.
        bends = stretch.timing is Timing.MOVING and abs((stop - start) / stretch.period - count) < _LARGEST_BEND_BEATS
        period = (stop - start) / count if bends else stretch.period
        runs.append(start + np.arange(count) * period)
    start, closing = starts[-1]
    beats = np.concatenate([*runs, np.arange(start, duration_seconds, closing.period)])
    return beats, np.append(np.diff(beats), closing.period)


def to_grid(beats: np.ndarray, periods: np.ndarray, bars: Bars) -> Grid:
    """A segment starts wherever the tempo changes or the count of the bar breaks."""
    place, meter = bars.places, bars.meters
    continues = (np.abs(np.diff(periods)) < 1e-9) & (np.diff(meter) == 0) & (place[1:] == place[:-1] % meter[1:] + 1)
    return Grid(
        tuple(
            Segment(round(float(beats[i]), 4), round(60 / float(periods[i]), 5), int(place[i]), int(meter[i]))
            for i in np.flatnonzero(np.append(True, ~continues))
        )
    )
