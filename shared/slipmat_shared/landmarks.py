"""The bars that a DJ finds their way by. Cue templates, a set's length and its seams all go by these."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from slipmat_shared.contracts.cue_templates import Landmark, is_automatic
from slipmat_shared.contracts.reports import MusicalReport, SectionKind
from slipmat_shared.contracts.tracks import Cue, Track

PHRASE_BARS = 8
MIX_BARS = 16
CUE_NAMES = {Landmark.MIX_IN: "Mix in", Landmark.MIX_OUT: "Mix out"}
"""A cue that the DJ has given one of these names outranks what analysis found."""

_OPENING_SECTIONS = 5
_PICKUP_SECONDS = 0.3  # A singer often comes in just ahead of the bar line.


class Landmarks(NamedTuple):
    bar_lines: list[float]
    """In seconds, on the grid that is shown. Without a grid there are none, and no landmarks either."""
    bars: dict[Landmark, int]
    """Indices of `bar_lines`."""


def find_landmarks(track: Track, report: MusicalReport | None) -> Landmarks:
    grid, native = track.shown.grid, track.native
    start = native.leading_silence_seconds if native else 0
    end = track.duration_seconds - (native.trailing_silence_seconds if native else 0)
    lines = grid.bar_lines(end) if grid else []
    if not lines:
        return Landmarks([], {})
    sections = [(each.kind, nearest_bar(lines, each.start_seconds)) for each in (report.sections if report else ())]
    first = min(bisect_left(lines, start - 0.1), len(lines) - 1)
    mix_in = _first_phrase(first, [bar for _, bar in sections], len(lines))
    bars = {Landmark.MIX_IN: mix_in, Landmark.MIX_OUT: _way_out(sections, mix_in, len(lines))} | _peaks(sections)
    if report and report.vocals:
        bars[Landmark.VOCAL] = max(bisect_right(lines, report.vocals[0][0] + _PICKUP_SECONDS) - 1, 0)
    for landmark in CUE_NAMES:
        if cue := own_cue(track, landmark):
            bars[landmark] = nearest_bar(lines, cue.seconds)
    return Landmarks(lines, bars)


def own_cue(track: Track, landmark: Landmark) -> Cue | None:
    """The cue with which the DJ has marked where to mix in, or where to mix out."""
    return next((cue for cue in named_cues(track, landmark) if not is_automatic(cue)), None)


def named_cues(track: Track, landmark: Landmark) -> list[Cue]:
    return [cue for cue in track.cues if cue.name.casefold() == CUE_NAMES[landmark].casefold()]


def played_seconds(track: Track, report: MusicalReport | None) -> float:
    """How long it plays in a set: from its mix-in to its mix-out."""
    lines, bars = find_landmarks(track, report)

    def seconds_at(landmark: Landmark, otherwise: float) -> float:
        if cue := own_cue(track, landmark):
            return cue.seconds
        return lines[bars[landmark]] if lines else otherwise

    seconds = seconds_at(Landmark.MIX_OUT, track.duration_seconds) - seconds_at(Landmark.MIX_IN, 0)
    return seconds if seconds > 0 else track.duration_seconds


def nearest_bar(lines: Sequence[float], seconds: float) -> int:
    after = min(bisect_left(lines, seconds), len(lines) - 1)
    return after - 1 if after and seconds - lines[after - 1] < lines[after] - seconds else after


def _first_phrase(first: int, section_starts: list[int], total: int) -> int:
    """A track may open with a few odd bars. Its phrases begin where most of its early sections say that they do."""
    votes = Counter((bar - first) % PHRASE_BARS for bar in section_starts[:_OPENING_SECTIONS])
    odd_bars = max(range(PHRASE_BARS), key=lambda count: votes[count])
    return min(first + odd_bars, total - 1)


def _way_out(sections: list[tuple[SectionKind, int]], mix_in: int, total: int) -> int:
    """The outro if it lasts a phrase, or else the last start of a phrase that leaves room for a mix."""
    outro = next((bar for kind, bar in sections if kind is SectionKind.OUTRO), total)
    if mix_in < outro <= total - PHRASE_BARS:
        return outro
    latest = max(total - MIX_BARS, (mix_in + total) // 2)
    section = max((bar for _, bar in sections if mix_in <= bar <= latest), default=mix_in)
    bar = latest - (latest - section) % PHRASE_BARS
    return bar if bar > mix_in else latest


def _peaks(sections: list[tuple[SectionKind, int]]) -> dict[Landmark, int]:
    """A drop is arrived at, so a track that opens at full strength has not dropped yet."""
    kinds = [kind for kind, _ in sections]
    drops = [n for n in range(1, len(kinds)) if kinds[n] is SectionKind.DROP and kinds[n - 1] is not SectionKind.DROP]
    breakdowns = [n for n, kind in enumerate(kinds) if kind is SectionKind.BREAKDOWN]
    candidates = {
        Landmark.BUILD: [n for n, kind in enumerate(kinds) if kind is SectionKind.BUILD],
        Landmark.DROP: drops,
        Landmark.BREAKDOWN: [n for n in breakdowns if drops and n > drops[0]] or breakdowns,
        Landmark.SECOND_DROP: drops[1:],
    }
    return {landmark: sections[numbers[0]][1] for landmark, numbers in candidates.items() if numbers}
