"""Works out the mix from one track into the next: which beats meet, how loud each plays, and where vocals collide."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from slipmat_shared.contracts.cue_templates import Landmark
from slipmat_shared.contracts.reports import MusicalReport, Section, Span
from slipmat_shared.contracts.tracks import Preparation, Track
from slipmat_shared.errors import invalid
from slipmat_shared.landmarks import MIX_BARS, find_landmarks, named_cues, nearest_bar
from slipmat_shared.music.grid import Grid, Segment

BARS_BEFORE, BARS_AFTER = 2, 4
"""How much of each track is heard alone."""
SHORTEST_MIX_BARS = 4
LOUDNESS_LUFS = -14.0
PEAK_DBTP = -6.0
"""Two tracks that each stay below this do not clip when they are added."""

_STAND_IN_BPM = 120.0
_CLASH_SECONDS = 0.5


class Side(Struct, kw_only=True):
    """One track's part. Its times are its own."""

    bar: int
    """Where the mix begins. Bars count from 1."""
    seconds: float
    end_seconds: float
    is_cued: bool
    """A cue named "Mix out", or "Mix in", marks that bar."""
    has_grid: bool
    gain_db: float
    bar_lines: list[float]
    sections: tuple[Section, ...]
    vocals: tuple[Span, ...]


class Mix(Struct, kw_only=True):
    """The outgoing track keeps its tempo, so its seconds are the mix's."""

    outgoing: Side
    incoming: Side
    bars: int
    bass_swap_seconds: float
    beats: list[tuple[float, float]]
    """For each beat of either track, the times in the outgoing and in the incoming track that sound together."""
    vocal_clashes: list[Span]


class Analysed(NamedTuple):
    track: Track
    report: MusicalReport | None


def work_out_mix(
    first: Analysed, second: Analysed, out_bar: int | None = None, in_bar: int | None = None, bars: int | None = None
) -> Mix:
    outgoing = _Deck(first, Landmark.MIX_OUT, out_bar, second.track)
    incoming = _Deck(second, Landmark.MIX_IN, in_bar, first.track)
    if bars is None:
        bars = MIX_BARS
        while bars > max(min(outgoing.bars_left, incoming.bars_left), SHORTEST_MIX_BARS):
            bars //= 2
    per_bar = outgoing.beats_per_bar
    length = bars * per_bar
    # A track at about half or double the tempo is played as it is, with two beats to the other's one.
    pace = 2 ** min(max(round(math.log2(outgoing.lasts(length) / incoming.lasts(length))), -1), 1)
    steps = 2 if pace == 2 else 1
    beats = [
        (round(outgoing.seconds_at(step / steps), 5), round(incoming.seconds_at(step / steps * pace), 5))
        for step in range(-BARS_BEFORE * per_bar * steps, (length + BARS_AFTER * per_bar) * steps + 1)
    ]
    out_gain, in_gain = _gains([first.track, second.track])
    out_side, in_side = outgoing.side(length, out_gain), incoming.side(length * pace, in_gain)
    return Mix(
        outgoing=out_side,
        incoming=in_side,
        bars=bars,
        bass_swap_seconds=round(outgoing.seconds_at(bars // 2 * per_bar), 5),
        beats=beats,
        vocal_clashes=_vocal_clashes(out_side, in_side, beats),
    )


class _Deck:
    """A track's beats, counted from where the mix begins. They go on past both of its ends."""

    def __init__(self, analysed: Analysed, landmark: Landmark, bar: int | None, other: Track) -> None:
        track, self._report = analysed
        self._lines, bars = find_landmarks(track, self._report)
        self._has_grid = bool(self._lines)
        if not self._has_grid:
            # With the other track's tempo as a stand-in, it is faded in or out and is not stretched.
            bpm = other.shown.bpm if other.shown.grid and other.shown.bpm else _STAND_IN_BPM
            track = replace(track, native=None, reviewed=Preparation(bpm=bpm, grid=Grid((Segment(0, bpm),))))
            self._lines, bars = find_landmarks(track, self._report)
        if not (self._lines and track.shown.grid):
            raise invalid("no_audio", "A track with no length cannot be mixed.")
        self._bar = bars[landmark] if bar is None else bar - 1
        if self._bar >= len(self._lines):
            raise invalid("no_such_bar", f"There is no bar {bar}: that track has {len(self._lines)}.")
        self._is_cued = any(nearest_bar(self._lines, cue.seconds) == self._bar for cue in named_cues(track, landmark))
        self._segments = track.shown.grid.segments
        self._beats = [seconds for seconds, _ in track.shown.grid.beats(track.duration_seconds)]
        self._first_beat = bisect_left(self._beats, self._lines[self._bar] - 1e-6)

    @property
    def bars_left(self) -> int:
        return len(self._lines) - self._bar

    @property
    def beats_per_bar(self) -> int:
        starts = [segment.start_seconds for segment in self._segments]
        return self._segments[bisect_right(starts, self._lines[self._bar]) - 1].beats_per_bar

    def seconds_at(self, beat: float) -> float:
        number, last = self._first_beat + beat, len(self._beats) - 1
        if number <= 0:
            return self._beats[0] + number * 60 / self._segments[0].bpm
        if number >= last:
            return self._beats[last] + (number - last) * 60 / self._segments[-1].bpm
        before, after = self._beats[int(number) : int(number) + 2]
        return before + number % 1 * (after - before)

    def lasts(self, beats: int) -> float:
        return self.seconds_at(beats) - self.seconds_at(0)

    def side(self, beats: float, gain_db: float) -> Side:
        return Side(
            bar=self._bar + 1,
            seconds=round(self.seconds_at(0), 5),
            end_seconds=round(self.seconds_at(beats), 5),
            is_cued=self._is_cued,
            has_grid=self._has_grid,
            gain_db=round(gain_db, 2),
            bar_lines=[round(seconds, 4) for seconds in self._lines],
            sections=self._report.sections if self._report else (),
            vocals=self._report.vocals if self._report else (),
        )


def _gains(tracks: Sequence[Track]) -> list[float]:
    """Both play equally loud, at a level that leaves room for both. One that has not been measured is only lowered."""
    measured = [track.native for track in tracks if track.native]
    ceilings = [
        native.loudness_lufs - native.true_peak_dbtp + PEAK_DBTP
        for native in measured
        if native.loudness_lufs is not None and native.true_peak_dbtp is not None
    ]
    level = min([LOUDNESS_LUFS, *ceilings])
    loudnesses = [track.native.loudness_lufs if track.native else None for track in tracks]
    return [PEAK_DBTP if lufs is None else level - lufs for lufs in loudnesses]


def _vocal_clashes(outgoing: Side, incoming: Side, beats: list[tuple[float, float]]) -> list[Span]:
    def in_the_mix(seconds: float) -> float:
        seconds = min(max(seconds, incoming.seconds), incoming.end_seconds)
        after = bisect_right(beats, seconds, key=lambda beat: beat[1])
        (out_before, in_before), (out_after, in_after) = beats[after - 1 : after + 1]
        return out_before + (seconds - in_before) / (in_after - in_before) * (out_after - out_before)

    arriving = [(in_the_mix(start), in_the_mix(end)) for start, end in incoming.vocals]
    overlaps = [(max(one[0], other[0]), min(one[1], other[1])) for one in outgoing.vocals for other in arriving]
    return [(round(start, 2), round(end, 2)) for start, end in overlaps if end - start >= _CLASH_SECONDS]
