"""Whether two grids for one track differ in a way that a mix would show."""

from bisect import bisect_right
from enum import StrEnum
from statistics import median
from typing import NamedTuple

from slipmat_shared.music.grid import Grid

AUDIBLE_SECONDS = 0.02
"""Less than one MP3 frame, which is the commonest error between programs."""
TOLERATED_SHARE = 0.2
"""Of the track. Grids often part in an intro or a breakdown, where nothing shows the beat."""
PLACES = 60
SAME_TEMPO = 0.01


class GridFault(StrEnum):
    TEMPO = "tempo"
    OCTAVE = "octave"
    PHASE = "phase"
    BAR = "bar"


class GridDifference(NamedTuple):
    fault: GridFault
    seconds: float
    """Where to listen for it."""
    late_seconds: float = 0
    """How much later the first grid's beats fall there."""
    late_beats: int = 0
    """Likewise its bar lines."""


class _Beat(NamedTuple):
    seconds: float
    place: int
    period: float
    beats_per_bar: int


def tempo_fault(one: float, other: float) -> GridFault | None:
    """For tempos that are plainly different. A small difference shows only as grids drift apart."""
    ratio = max(one, other) / min(one, other)
    if ratio < 1 + SAME_TEMPO:
        return None
    return GridFault.OCTAVE if abs(ratio / 2 - 1) < SAME_TEMPO else GridFault.TEMPO


def compare_grids(one: Grid, other: Grid, start_seconds: float, end_seconds: float) -> GridDifference | None:
    """Looks at evenly spaced places between the two times, so a long mix costs no more than a single."""
    if _agree_throughout(one, other, start_seconds, end_seconds):
        return None
    step = (end_seconds - start_seconds) / PLACES
    beats = [_nearest_beat(other, start_seconds + (place + 0.5) * step) for place in range(PLACES)]
    pairs = [(_nearest_beat(one, beat.seconds), beat) for beat in beats]

    def too_many(differing: list[tuple[_Beat, _Beat]]) -> bool:
        return len(differing) > TOLERATED_SHARE * PLACES

    def middle(differing: list[tuple[_Beat, _Beat]]) -> tuple[_Beat, _Beat]:
        return differing[len(differing) // 2]

    apart = [(a, b) for a, b in pairs if abs(a.seconds - b.seconds) > AUDIBLE_SECONDS]
    unlike = [(a, b) for a, b in pairs if tempo_fault(a.period, b.period)]
    # A grid with a marker on every beat wavers in tempo while its beats stay in place.
    usual = tempo_fault(median(a.period for a, _ in pairs), median(b.period for _, b in pairs))
    if usual and too_many(unlike):
        return GridDifference(usual, middle(unlike)[1].seconds)
    if too_many(apart):
        a, b = middle(apart)
        late = a.seconds - b.seconds
        drifting = [(a, b) for a, b in apart if _distance(a.seconds - b.seconds, late, b.period) > AUDIBLE_SECONDS / 2]
        return GridDifference(GridFault.TEMPO if too_many(drifting) else GridFault.PHASE, b.seconds, late)
    if too_many(other_bars := [(a, b) for a, b in pairs if a.place != b.place and (a, b) not in apart]):
        a, b = middle(other_bars)
        return GridDifference(GridFault.BAR, b.seconds, late_beats=(b.place - a.place) % b.beats_per_bar)
    return None


def _agree_throughout(one: Grid, other: Grid, start_seconds: float, end_seconds: float) -> bool:
    """A quick answer for most of an import: constant grids that stay together need only be compared at their ends."""
    if len(one.segments) > 1 or len(other.segments) > 1:
        return False
    drift = abs(one.segments[0].bpm / other.segments[0].bpm - 1) * (end_seconds - start_seconds)
    ends = [(_nearest_beat(one, seconds), _nearest_beat(other, seconds)) for seconds in (start_seconds, end_seconds)]
    together = all(a.place == b.place and abs(a.seconds - b.seconds) <= AUDIBLE_SECONDS for a, b in ends)
    return together and drift <= 2 * AUDIBLE_SECONDS


def _nearest_beat(grid: Grid, seconds: float) -> _Beat:
    """Players carry the first segment back to the track's start, and so does this."""
    following = bisect_right(grid.segments, seconds, key=lambda segment: segment.start_seconds)
    segment = grid.segments[max(following - 1, 0)]
    count = round((seconds - segment.start_seconds) * segment.bpm / 60)
    if following < len(grid.segments):
        later = grid.segments[following]
        if later.start_seconds - seconds < abs(segment.start_seconds + count * 60 / segment.bpm - seconds):
            segment, count = later, 0
    place = (segment.beat_in_bar - 1 + count) % segment.beats_per_bar
    return _Beat(segment.start_seconds + count * 60 / segment.bpm, place, 60 / segment.bpm, segment.beats_per_bar)


def _distance(one: float, other: float, period: float) -> float:
    """Half a beat early is the same as half a beat late."""
    return abs((one - other + period / 2) % period - period / 2)
