"""A grid counted at half or at twice its tempo."""

from bisect import bisect_right

from slipmat_shared.music.grid import MAX_BPM, MIN_BPM, Grid, Segment


def doubled(grid: Grid) -> Grid | None:
    """Every bar line stays one. None if the tempo would be past the limit."""
    if any(2 * segment.bpm > MAX_BPM for segment in grid.segments):
        return None
    return Grid(
        tuple(
            Segment(s.start_seconds, 2 * s.bpm, 2 * (s.beat_in_bar - 1) % s.beats_per_bar + 1, s.beats_per_bar)
            for s in grid.segments
        )
    )


def halved(grid: Grid, duration_seconds: float, bar_line_seconds: float) -> Grid | None:
    """Two bars become one, such that the bar line named stays one. None unless the music is in fours."""
    if any(segment.beats_per_bar != 4 or segment.bpm / 2 < MIN_BPM for segment in grid.segments):
        return None
    beats = [(seconds, place) for seconds, place in grid.beats(duration_seconds) if place % 2]
    bars = -sum(place == 1 and seconds < bar_line_seconds + 0.01 for seconds, place in beats) % 2
    starts = [segment.start_seconds for segment in grid.segments]
    segments: dict[int, Segment] = {}
    for seconds, place in beats:
        bars += place == 1
        number = bisect_right(starts, seconds) - 1
        if number not in segments:
            segments[number] = Segment(round(seconds, 4), grid.segments[number].bpm / 2, bars % 2 * 2 + place // 2 + 1)
    return Grid(tuple(segments.values())) if segments else None
