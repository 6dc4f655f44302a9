"""Whether a track is at 87 or at 174 BPM is often a matter of taste. A tempo range or a file's tag settles it."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from slipmat_shared.contracts.reports import MusicalSummary, is_doubtful
from slipmat_shared.music import octaves

_TAG_TOLERANCE = 0.02
_SLOWER_COUNT_BPMS = (64, 101)
"""Where the slower of two counts lies in this range, DJs are known to use both."""
_SURE_OCTAVE = 0.8

RangeBpm = Annotated[float, Meta(ge=40, le=300)]


class TempoRange(Struct, frozen=True, forbid_unknown_fields=True):
    """The tempos in which a DJ likes music to be counted."""

    low: RangeBpm
    high: RangeBpm

    def __post_init__(self) -> None:
        if self.low >= self.high:
            raise ValueError("A tempo range must end above where it starts")


def counted(
    found: MusicalSummary, duration_seconds: float, tempo_range: TempoRange | None, tagged_bpm: float | None
) -> MusicalSummary:
    """The prediction in the octave that the range, and then the tag, asks for. If neither does, it is unchanged."""
    if not (found.bpm and found.grid) or not (factor := _factor(found, found.bpm, tempo_range, tagged_bpm)):
        return found
    grid, bpm, alternatives = found.grid, found.bpm, found.bpm_alternatives
    if factor != 1:
        other = octaves.doubled(grid) if factor == 2 else octaves.halved(grid, duration_seconds, found.phrase_seconds)
        if other is None:
            return found
        grid, bpm = other, other.main_bpm(duration_seconds)
        alternatives = (found.bpm, *(each for each in alternatives if abs(each - bpm) > 0.1))
    # The octave was one of the doubts, and is one no longer.
    tempo, sure_of_grid = (
        confidence and round(min(confidence / found.octave_confidence, 0.99), 2)
        for confidence in (found.tempo_confidence, found.grid_confidence)
    )
    return replace(
        found,
        bpm=bpm,
        grid=grid,
        bpm_alternatives=alternatives,
        tempo_confidence=tempo,
        grid_confidence=sure_of_grid,
        octave_confidence=1.0,
        needs_review=is_doubtful(sure_of_grid, found.key_confidence),
    )


def _factor(found: MusicalSummary, bpm: float, wanted: TempoRange | None, tagged_bpm: float | None) -> float | None:
    factors: list[float] = [1, 2, 0.5]
    if in_range := [factor for factor in factors if wanted and wanted.low <= bpm * factor <= wanted.high]:
        factors = in_range
    if len(factors) == 1:
        return factors[0]
    slowest, fastest = _SLOWER_COUNT_BPMS
    for factor in factors:
        is_open = found.octave_confidence < _SURE_OCTAVE or slowest <= bpm * min(factor, 1) <= fastest
        if tagged_bpm and abs(tagged_bpm / (bpm * factor) - 1) < _TAG_TOLERANCE and (is_open or factor == 1):
            return factor
    return None
