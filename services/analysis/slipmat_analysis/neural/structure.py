"""Sections on bar lines, named as a DJ would name them, and the cues that follow from them."""

from itertools import groupby, pairwise

import numba
import numpy as np

from slipmat_analysis.neural.texture import BASS, STEPS_PER_SECOND, TREBLE, Texture
from slipmat_shared.contracts.reports import Section, SectionKind, Span, SuggestedCue

_FEWEST_BARS, _LONGEST_PART_BARS, _LONGEST_BUILD_BARS = 8, 32, 16
_PART_COST = 14.0
"""How much squared difference in decibels, summed over bars, a new part must explain."""
_DROP_MARGIN_DB = 2.5
_BUILD_RISE_DB = 2.5
_MOST_CUES = 8
_CUE_NAMES = {SectionKind.DROP: "Drop", SectionKind.BREAKDOWN: "Breakdown", SectionKind.BUILD: "Build"}


def find_sections(texture: Texture, bar_lines: np.ndarray, end_seconds: float) -> tuple[Section, ...]:
    """They run without a gap from the first bar line to `end_seconds`."""
    if len(bar_lines) <= _FEWEST_BARS:
        return ()
    levels, busyness = (_bar_means(rows, bar_lines) for rows in (texture.levels, texture.busyness))
    # One column in twenty is bass, yet its coming and going is what shapes dance music.
    character = np.hstack([levels / np.sqrt(levels.shape[1]), 0.7 * levels[:, BASS], 2 * busyness])
    edges = _divide(character).tolist()
    # Averaging power, not decibels, keeps a punchy groove from looking thinner than a sustained pad.
    punch = 10 * np.log10(_bar_means(np.exp(texture.levels * np.float32(np.log(10) / 10)), bar_lines))
    fullness = 0.5 * punch[:, BASS].mean(axis=1) + 0.5 * punch.mean(axis=1) + 0.5 * busyness.mean(axis=1)
    kinds = _name_parts(edges, fullness, levels[:, TREBLE].mean(axis=1))
    times = [*bar_lines[edges[:-1]].round(4).tolist(), round(end_seconds, 3)]
    sections, first = [], 0
    for kind, run in groupby(kinds):
        last = first + len(list(run))
        sections.append(Section(kind=kind, start_seconds=times[first], end_seconds=times[last]))
        first = last
    return tuple(sections)


def suggest_cues(
    bar_lines: np.ndarray, sections: tuple[Section, ...], vocals: tuple[Span, ...]
) -> tuple[SuggestedCue, ...]:
    """No more than a player has hot cues, each on a bar line of its own. The most useful are kept."""
    if not len(bar_lines):
        return ()
    wanted = [("Mix in", bar_lines[0])]
    wanted += [("Mix out", section.start_seconds) for section in sections if section.kind is SectionKind.OUTRO]
    for kind, name in _CUE_NAMES.items():
        starts = [section.start_seconds for section in sections if section.kind is kind]
        wanted += [(f"{name} {number}" if len(starts) > 1 else name, start) for number, start in enumerate(starts, 1)]
        if kind is SectionKind.DROP and vocals:
            wanted.append(("Vocal", bar_lines[max(int(np.searchsorted(bar_lines, vocals[0][0] + 0.3)) - 1, 0)]))
    names: dict[float, str] = {}
    for name, seconds in wanted:
        names.setdefault(round(float(seconds), 4), name)
    return tuple(SuggestedCue(name=name, seconds=seconds) for seconds, name in sorted(list(names.items())[:_MOST_CUES]))


def _bar_means(rows: np.ndarray, bar_lines: np.ndarray) -> np.ndarray:
    steps = np.minimum((bar_lines * STEPS_PER_SECOND).astype(np.intp), len(rows) - 1)
    means: np.ndarray = np.add.reduceat(rows, steps)[:-1] / np.maximum(np.diff(steps), 1)[:, None]
    return means


def _name_parts(edges: list[int], fullness: np.ndarray, treble: np.ndarray) -> list[SectionKind]:
    """The fullest parts are drops. The rest are named by where they lie, and by whether they rise into a drop."""
    parts = [slice(start, stop) for start, stop in pairwise(edges)]
    typical = np.array([np.median(fullness[part]) for part in parts])
    dropping = typical >= np.percentile(np.repeat(typical, np.diff(edges)), 85) - _DROP_MARGIN_DB
    drops = np.flatnonzero(dropping)
    kinds = []
    for number, part in enumerate(parts):
        if dropping[number]:
            kinds.append(SectionKind.DROP)
        elif number > drops[-1]:
            kinds.append(SectionKind.OUTRO)
        else:
            bright = treble[part]
            swell = bright[len(bright) // 2 :].max() - bright[: (len(bright) + 1) // 2].max()
            lift = bright.mean() - treble[parts[number - 1]].mean() if number and not dropping[number - 1] else 0
            leads_in = number > 0 and dropping[number + 1] and len(bright) <= _LONGEST_BUILD_BARS
            if leads_in and max(swell, lift) >= _BUILD_RISE_DB and not dropping[number - 1]:
                kinds.append(SectionKind.BUILD)
            else:
                kinds.append(SectionKind.INTRO if number < drops[0] else SectionKind.BREAKDOWN)
    return kinds


@numba.njit(cache=True, nogil=True, fastmath=True)
def _divide(bars: np.ndarray) -> np.ndarray:
    """The edges of the parts that are most even within, given that phrases of eight and four bars are likeliest."""
    count, columns = bars.shape
    costs, previous = np.full(count + 1, 1e30), np.zeros(count + 1, np.intp)
    costs[0] = 0
    sums = np.empty(columns)
    for stop in range(1, count + 1):
        sums[:], squares = 0, 0.0
        for start in range(stop - 1, max(stop - _LONGEST_PART_BARS, 0) - 1, -1):
            length, explained = stop - start, 0.0
            for column in range(columns):
                sums[column] += bars[start, column]
                squares += bars[start, column] ** 2
                explained += sums[column] ** 2
            oddness = 1 if length % 8 == 0 else 2.5 if length % 4 == 0 else 4 if start == 0 or stop == count else 12
            cost = costs[start] + squares - explained / length + _PART_COST * oddness
            if (length >= 4 or start == 0) and cost < costs[stop]:
                costs[stop], previous[stop] = cost, start
    edges = [count]
    while edges[-1]:
        edges.append(previous[edges[-1]])
    return np.array(edges[::-1])
