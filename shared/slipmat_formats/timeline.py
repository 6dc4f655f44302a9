"""Moves grids and cues between Slipmat's timeline and another program's, which starts elsewhere in some files."""

from bisect import bisect
from collections import Counter

from msgspec.structs import replace

from slipmat_shared.contracts.tracks import Cue, Preparation
from slipmat_shared.music.grid import MAX_SECONDS, Grid, grid_of


def lead_in_seconds(samples: int, sample_rate: int) -> float:
    """In whole milliseconds, like most programs' own times, so that there and back again is exact."""
    return round(samples / sample_rate, 3)


def shifted(work: Preparation, seconds: float) -> Preparation:
    """Every time moved by so much, and rounded to the millisecond."""
    return replace(
        work,
        grid=work.grid and grid_of(work.grid.segments, seconds),
        cues=work.cues and tuple(_shifted_cue(cue, seconds) for cue in work.cues),
    )


def with_bars_of(grid: Grid, reference: Grid, duration_seconds: float) -> Grid:
    """The same beats, with beat one where most of the reference's bars start."""
    downbeats = [seconds for seconds, place in reference.beats(duration_seconds) if place == 1]
    beats = list(grid.beats(duration_seconds))
    places: Counter[int] = Counter()
    for downbeat in downbeats if beats else ():
        after = bisect(beats, (downbeat, 0))
        _, place = min(beats[max(after - 1, 0) : after + 1], key=lambda beat: abs(beat[0] - downbeat))
        places[place] += 1
    shift = max(places, key=places.__getitem__, default=1)
    return Grid(
        tuple(
            replace(segment, beat_in_bar=(segment.beat_in_bar - shift) % segment.beats_per_bar + 1)
            for segment in grid.segments
        )
    )


def _shifted_cue(cue: Cue, seconds: float) -> Cue:
    """A loop that would start before the audio keeps its length, since that is what keeps it in time."""
    start = min(max(0.0, round(cue.seconds + seconds, 3)), MAX_SECONDS)
    end = cue.end_seconds and min(round(cue.end_seconds + max(seconds, -cue.seconds), 3), MAX_SECONDS)
    return replace(cue, seconds=start, end_seconds=end if end and end > start else None)
