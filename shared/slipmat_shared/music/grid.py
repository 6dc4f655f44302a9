"""Beat grids. Times are seconds on the timeline that FFmpeg decodes by default."""

import math
from collections.abc import Iterable, Iterator
from typing import Annotated

from msgspec import Meta, Struct

MAX_SECONDS = 6 * 3600
MAX_SEGMENTS = 50_000
MIN_BPM, MAX_BPM = 20, 999

Bpm = Annotated[float, Meta(ge=MIN_BPM, le=MAX_BPM)]
Seconds = Annotated[float, Meta(ge=0, le=MAX_SECONDS)]


class Segment(Struct, frozen=True):
    """A stretch of one tempo. It starts on a beat and lasts until the next segment starts."""

    start_seconds: Seconds
    bpm: Bpm
    beat_in_bar: Annotated[int, Meta(ge=1, le=12)] = 1
    beats_per_bar: Annotated[int, Meta(ge=1, le=12)] = 4


class Grid(Struct, frozen=True):
    """Where every beat and bar line falls. A constant grid has one segment."""

    segments: Annotated[tuple[Segment, ...], Meta(min_length=1, max_length=MAX_SEGMENTS)]

    def __post_init__(self) -> None:
        earlier_start = -math.inf
        for segment in self.segments:
            if segment.start_seconds <= earlier_start:
                raise ValueError("A grid's segments must start in rising order")
            if segment.beat_in_bar > segment.beats_per_bar:
                raise ValueError("A segment's first beat must lie within its bar")
            earlier_start = segment.start_seconds

    def beats(self, duration_seconds: float) -> Iterator[tuple[float, int]]:
        """Each beat's time and its place in the bar (1 is the downbeat), from the first segment on."""
        for segment, beats in self._beat_counts(duration_seconds):
            period = 60 / segment.bpm
            for count in range(beats):
                place = (segment.beat_in_bar - 1 + count) % segment.beats_per_bar + 1
                yield segment.start_seconds + count * period, place

    def bar_lines(self, duration_seconds: float) -> list[float]:
        """The time of each downbeat."""
        lines = []
        for segment, beats in self._beat_counts(duration_seconds):
            first, period = (1 - segment.beat_in_bar) % segment.beats_per_bar, 60 / segment.bpm
            lines += [segment.start_seconds + count * period for count in range(first, beats, segment.beats_per_bar)]
        return lines

    def main_bpm(self, duration_seconds: float) -> float:
        """The tempo that a DJ would quote: the median over time."""
        spans = sorted((segment.bpm, end - segment.start_seconds) for segment, end in self._spans(duration_seconds))
        remaining = sum(length for _, length in spans) / 2
        for bpm, length in spans:
            remaining -= length
            if remaining <= 0:
                return round(bpm, 2)
        return round(self.segments[0].bpm, 2)

    def at_tempo(self, bpm: float) -> "Grid":
        """A constant grid at another tempo, through the same first downbeat."""
        first = self.segments[0]
        downbeat = first.start_seconds + (1 - first.beat_in_bar) % first.beats_per_bar * 60 / first.bpm
        beats_before = math.floor(downbeat * bpm / 60)
        start = max(downbeat - beats_before * 60 / bpm, 0)
        return Grid((Segment(start, bpm, -beats_before % first.beats_per_bar + 1, first.beats_per_bar),))

    def _beat_counts(self, duration_seconds: float) -> Iterator[tuple[Segment, int]]:
        for segment, end in self._spans(duration_seconds):
            # A beat just before the next segment's first is that same beat, off by rounding or a tempo change.
            margin = 0.25 if end < duration_seconds else 0.0
            yield segment, math.ceil((end - segment.start_seconds) / (60 / segment.bpm) - margin)

    def _spans(self, duration_seconds: float) -> Iterator[tuple[Segment, float]]:
        ends = [min(later.start_seconds, duration_seconds) for later in self.segments[1:]]
        for segment, end in zip(self.segments, [*ends, duration_seconds], strict=True):
            if segment.start_seconds < end:
                yield segment, end


def grid_of(segments: Iterable[Segment], shift_seconds: float = 0, digits: int = 3) -> Grid | None:
    """A valid grid from segments in any order. One that starts before the audio starts on its first beat within it.

    Times are rounded to so many digits. Most programs keep milliseconds.
    """
    ordered = sorted(segments, key=lambda segment: segment.start_seconds)
    moved: list[Segment] = []
    for segment in ordered:
        start, place = round(segment.start_seconds + shift_seconds, digits), segment.beat_in_bar
        if start < 0:
            moved.clear()  # those before it have ended before the audio starts
            beats = math.ceil(-start * segment.bpm / 60)
            start, place = (
                round(start + beats * 60 / segment.bpm, digits),
                (place - 1 + beats) % segment.beats_per_bar + 1,
            )
        while moved and moved[-1].start_seconds >= start:
            moved.pop()
        if start <= MAX_SECONDS:
            moved.append(Segment(abs(start), segment.bpm, place, segment.beats_per_bar))
    return Grid(tuple(moved)) if moved else None
