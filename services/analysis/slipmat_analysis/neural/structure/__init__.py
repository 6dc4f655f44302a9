"""Sections on bar lines, named as a DJ would name them, and the cues that follow from them."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slipmat_analysis.neural.key import Notes
from slipmat_analysis.neural.structure.evidence import Evidence, gather_evidence
from slipmat_analysis.neural.texture import TREBLE, Texture
from slipmat_shared.contracts.reports import Section, SectionKind, Span, SuggestedCue

_FEWEST_BARS, _SHORTEST_PART_BARS, _LONGEST_PART_BARS, _LONGEST_BUILD_BARS = 8, 4, 32, 16
_PART_COST = 0.4
_COST_OF_FOURS, _COST_OF_ODD_LENGTH = 0.3, 1.0
_FULL_MARGIN_DB, _DROP_MARGIN_DB = 4.0, 2.0
_DROP_IMPACT, _DROP_STEP_DB = 1.0, 6.0
_NEW_SOUND_DB = 0.75
_BUILD_RISE_DB = 2.5
_MOST_CUES = 8


@dataclass(frozen=True)
class Structure:
    sections: tuple[Section, ...] = ()
    """They run without a gap from the first bar line to the end of the sound."""
    cues: tuple[SuggestedCue, ...] = ()
    """No more than a player has hot cues, each on a bar line of its own."""


def find_structure(
    texture: Texture, notes: Notes, bar_lines: np.ndarray, end_seconds: float, vocals: tuple[Span, ...]
) -> Structure:
    if len(bar_lines) <= _FEWEST_BARS:
        return Structure(cues=_suggest_cues(bar_lines, {}, vocals))
    evidence = gather_evidence(texture, notes, bar_lines)
    edges = _divide(evidence.change)
    starts = _section_starts(edges, _name_parts(edges, evidence), evidence)
    times = [*bar_lines[list(starts)].round(4).tolist(), round(end_seconds, 3)]
    sections = [
        Section(kind=kind, start_seconds=start, end_seconds=end)
        for kind, (start, end) in zip(starts.values(), pairwise(times), strict=True)
    ]
    impacts = dict(zip(sections, evidence.impact[list(starts)].tolist(), strict=True))
    return Structure(tuple(sections), _suggest_cues(bar_lines, impacts, vocals))


def _divide(change: np.ndarray) -> list[int]:
    """The edges of the parts: where the most changes, given that phrases of eight and four bars are likeliest."""
    count = len(change)
    lengths = np.arange(_LONGEST_PART_BARS + 1)
    costs = _PART_COST + np.select([lengths % 8 == 0, lengths % 4 == 0], [0, _COST_OF_FOURS], _COST_OF_ODD_LENGTH)
    costs[:_SHORTEST_PART_BARS] = np.inf
    totals, previous = np.zeros(count + 1), np.zeros(count + 1, np.intp)
    for stop in range(1, count + 1):
        starts = np.arange(max(stop - _LONGEST_PART_BARS, 0), stop)
        # A track can open and close anywhere in a phrase.
        options = totals[starts] - np.where(starts == 0, _PART_COST, costs[stop - starts])
        if stop == count:
            options = np.where(stop - starts < _SHORTEST_PART_BARS, options, totals[starts])
        previous[stop] = starts[options.argmax()]
        totals[stop] = options.max() + (change[stop] if stop < count else 0)
    edges = [count]
    while edges[-1]:
        edges.append(int(previous[edges[-1]]))
    return edges[::-1]


def _name_parts(edges: list[int], evidence: Evidence) -> list[SectionKind]:
    """Drops are the fullest parts, or nearly so and hard-hitting. Thin parts are named by where they lie."""
    parts = [slice(start, stop) for start, stop in pairwise(edges)]
    typical = np.array([np.median(evidence.fullness[part]) for part in parts])
    below_fullest = np.percentile(np.repeat(typical, np.diff(edges)), 85) - typical
    full = below_fullest <= _FULL_MARGIN_DB
    hits = _arrives(edges, evidence) | (np.diff(typical, prepend=typical[0]) >= _DROP_STEP_DB)
    dropping = (below_fullest <= _DROP_MARGIN_DB) & hits
    if not dropping.any():
        dropping = below_fullest <= _DROP_MARGIN_DB
    for number in range(1, len(parts)):
        # A drop goes on until the music thins.
        dropping[number] |= dropping[number - 1] and typical[number] >= typical[number - 1] - _DROP_MARGIN_DB / 2
    first, last = np.flatnonzero(full)[[0, -1]]
    kinds = []
    for number in range(len(parts)):
        if dropping[number]:
            kinds.append(SectionKind.DROP)
        elif number > last:
            kinds.append(SectionKind.OUTRO)
        elif 0 < number < len(parts) - 1 and dropping[number + 1] and _builds(parts, number, dropping, evidence):
            kinds.append(SectionKind.BUILD)
        elif number < first or number == 0:
            kinds.append(SectionKind.INTRO)
        else:
            kinds.append(SectionKind.GROOVE if full[number] else SectionKind.BREAKDOWN)
    return kinds


def _builds(parts: list[slice], number: int, dropping: np.ndarray, evidence: Evidence) -> bool:
    """Whether a short part grows brighter, or is brighter than the thin one before it."""
    before, bright = (evidence.levels[part, TREBLE].mean(axis=1) for part in parts[number - 1 : number + 1])
    swell = bright[len(bright) // 2 :].max() - bright[: (len(bright) + 1) // 2].max()
    lift = bright.mean() - before.mean()
    return not dropping[number - 1] and len(bright) <= _LONGEST_BUILD_BARS and max(swell, lift) >= _BUILD_RISE_DB


def _section_starts(edges: list[int], kinds: list[SectionKind], evidence: Evidence) -> dict[int, SectionKind]:
    """Parts of one kind run together, unless a full one arrives with an impact of its own."""
    starts, arrives = {0: kinds[0]}, _arrives(edges, evidence)
    for number, bar in enumerate(edges[1:-1], 1):
        kind = kinds[number]
        if kind is not kinds[number - 1] or (arrives[number] and kind in (SectionKind.DROP, SectionKind.GROOVE)):
            starts[bar] = kind
    return starts


def _arrives(edges: list[int], evidence: Evidence) -> np.ndarray:
    """Which parts hit hard and sound new. A cymbal every eight bars is only the same music going on."""
    sounds = np.array([evidence.levels[start:stop].mean(axis=0) for start, stop in pairwise(edges)])
    sounds_new = np.append(True, np.sqrt(np.mean(np.diff(sounds, axis=0) ** 2, axis=1)) >= _NEW_SOUND_DB)
    arrives: np.ndarray = sounds_new & (evidence.impact[edges[:-1]] >= _DROP_IMPACT)
    return arrives


def _suggest_cues(
    bar_lines: np.ndarray, impacts: dict[Section, float], vocals: tuple[Span, ...]
) -> tuple[SuggestedCue, ...]:
    """The way in and out come first, then the longest breakdown, then whatever arrives most clearly."""
    if not len(bar_lines):
        return ()
    wanted = [("Mix in", bar_lines[0])]
    wanted += [("Mix out", section.start_seconds) for section in impacts if section.kind is SectionKind.OUTRO]
    ranked = sorted(impacts, key=lambda section: -impacts[section])
    breakdowns = [section for section in impacts if section.kind is SectionKind.BREAKDOWN]
    ranked[:0] = sorted(breakdowns, key=lambda section: section.start_seconds - section.end_seconds)[:1]
    wanted += [(section.kind.title(), section.start_seconds) for section in ranked]
    if vocals:
        wanted.append(("Vocal", bar_lines[max(int(np.searchsorted(bar_lines, vocals[0][0] + 0.3)) - 1, 0)]))
    names: dict[float, str] = {}
    for name, seconds in wanted:
        names.setdefault(round(float(seconds), 4), name)
    kept = sorted(list(names.items())[:_MOST_CUES])
    totals, numbers = Counter(name for _, name in kept), Counter[str]()
    cues = []
    for seconds, name in kept:
        numbers[name] += 1
        cues.append(SuggestedCue(name=f"{name} {numbers[name]}" if totals[name] > 1 else name, seconds=seconds))
    return tuple(cues)
