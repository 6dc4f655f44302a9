"""Keeps a grid in time in a program that rounds tempos to two decimals.

At 127.9963 BPM, rounding puts the beats 10 ms out after six minutes. So the grid gets a further marker, an anchor,
whenever the rounded tempo would have drifted by a millisecond. Anchors lie on the true grid and keep the true tempo,
so they change nothing in a program that does not round.
"""

import math
from collections.abc import Iterator

from slipmat_shared.music.grid import MAX_SEGMENTS, Grid, Segment

DRIFT_SECONDS = 0.0012
"""With a marker's own rounding to the millisecond, and the decoder offset's, this stays under 2 ms."""
_ON_THE_GRID_SECONDS = 0.0011


def with_anchors(grid: Grid, duration_seconds: float) -> Grid:
    ends = [*(later.start_seconds for later in grid.segments[1:]), duration_seconds]
    segments = [part for pair in zip(grid.segments, ends, strict=True) for part in _anchored(*pair)]
    return Grid(tuple(segments)) if len(segments) <= MAX_SEGMENTS else grid


def without_anchors(grid: Grid) -> Grid:
    """For a grid that comes back with its tempos unrounded."""
    kept = [grid.segments[0]]
    for segment in grid.segments[1:]:
        if not _is_anchor(segment, kept[-1]):
            kept.append(segment)
    return Grid(tuple(kept))


def _anchored(segment: Segment, end_seconds: float) -> Iterator[Segment]:
    yield segment
    period, bar = 60 / segment.bpm, segment.beats_per_bar
    drift_per_beat = abs(60 / round(segment.bpm, 2) - period)
    beats = (end_seconds - segment.start_seconds) / period
    if drift_per_beat * beats <= DRIFT_SECONDS:
        return
    step = max(math.floor(DRIFT_SECONDS / drift_per_beat), 1)
    first = step
    if step >= bar:
        # Some programs take every marker for a downbeat.
        step -= step % bar
        first = step - (segment.beat_in_bar - 1)
    for beat in range(first, math.ceil(beats - 0.5), step):
        place = (segment.beat_in_bar - 1 + beat) % bar + 1
        yield Segment(round(segment.start_seconds + beat * period, 3), segment.bpm, place, bar)


def _is_anchor(segment: Segment, earlier: Segment) -> bool:
    if (segment.bpm, segment.beats_per_bar) != (earlier.bpm, earlier.beats_per_bar):
        return False
    if segment.bpm == round(segment.bpm, 2):
        return False
    period = 60 / earlier.bpm
    beats = round((segment.start_seconds - earlier.start_seconds) / period)
    on_the_grid = abs(earlier.start_seconds + beats * period - segment.start_seconds) <= _ON_THE_GRID_SECONDS
    return on_the_grid and segment.beat_in_bar == (earlier.beat_in_bar - 1 + beats) % earlier.beats_per_bar + 1
