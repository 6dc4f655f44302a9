"""Grids as Traktor, Serato and VirtualDJ keep them: markers on downbeats, with the first reaching back to the start."""

import math
from collections.abc import Iterable, Iterator, Sequence

from slipmat_formats.values import TrackValues
from slipmat_shared.music.grid import MAX_BPM, MAX_SECONDS, MIN_BPM, Segment


def add_markers(values: TrackValues, markers: Iterable[tuple[float, float, int]]) -> None:
    """Each marker is a time, the tempo from there on, and its beat's number, where 0 is a downbeat."""
    for index, (seconds, bpm, beat) in enumerate(sorted(markers)):
        if index == 0 and MIN_BPM <= bpm <= MAX_BPM and 0 < seconds <= MAX_SECONDS:
            earlier_beats = math.floor(seconds * bpm / 60)
            seconds, beat = max(seconds - earlier_beats * 60 / bpm, 0), beat - earlier_beats
        values.add_segment(seconds, bpm, beat % 4 + 1)


def first_downbeat(segment: Segment) -> float:
    return segment.start_seconds + (1 - segment.beat_in_bar) % segment.beats_per_bar * 60 / segment.bpm


def steady_stretches(beat_seconds: Sequence[float], tolerance: float) -> Iterator[tuple[int, float, float]]:
    """Splits a list of beats into the fewest stretches that one tempo fits, to within so many seconds.

    Gives each stretch's first beat, and the slowest and fastest tempo that fit it.
    """
    first = 0
    while first < len(beat_seconds):
        shortest, longest, end = 1e-3, 1e3, first + 1
        while end < len(beat_seconds):
            span, count = beat_seconds[end] - beat_seconds[first], end - first
            low, high = (span - tolerance) / count, (span + tolerance) / count
            if low > longest or high < shortest:
                break
            shortest, longest, end = max(shortest, low), min(longest, high), end + 1
        yield first, 60 / longest, 60 / shortest
        first = end
