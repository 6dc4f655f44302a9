"""What the audit shows of one track: both sides' values, and how they differ."""

from typing import Literal

from msgspec import Struct

from slipmat_shared.contracts.audit import disagreement
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.music.grid import Grid
from slipmat_shared.music.grid_comparison import GridDifference, GridFault, tempo_fault
from slipmat_shared.music.keys import Key


class Confidences(Struct):
    """From 0 to 1. Each is null unless the value that it goes with is the one that analysis found."""

    tempo: float | None = None
    grid: float | None = None
    key: float | None = None


class Claim(Struct):
    """What one side says."""

    bpm: float | None
    grid: Grid | None
    key: Key | None
    camelot: str | None
    confidences: Confidences


class Difference(Struct):
    kind: Literal["tempo", "octave", "phase", "bar", "key"]
    what: str
    seconds: float
    """Where to listen for it."""


class Comparison(Struct):
    differences: list[Difference]
    """That of the grids comes before that of the keys."""
    programs: list[str]
    """Where the imported values came from."""
    theirs: Claim
    ours: Claim


def shown_confidences(track: Track) -> Confidences:
    """A grid that was stretched to another tempo is no longer the one that analysis was sure of."""
    if not (found := track.musical):
        return Confidences()
    shown = track.shown
    return Confidences(
        found.tempo_confidence if shown.bpm == found.bpm else None,
        found.grid_confidence if shown.grid == found.grid else None,
        found.key_confidence if shown.key == found.key else None,
    )


def compare(track: Track) -> Comparison | None:
    """None if there is nothing to choose."""
    differs, found, shown = disagreement(track), track.musical, track.shown
    if not found or not any(differs):
        return None
    differences = []
    if grid := differs.grid:
        # No click sounds before a grid's first marker.
        starts = [side.segments[0].start_seconds for side in (shown.grid, found.grid) if side]
        what = _worded(grid, shown.bpm or 0, found.bpm or 0)
        differences.append(Difference(grid.fault.value, what, max([grid.seconds, *starts])))
    if differs.key and shown.key and found.key:
        what = f"The imported key is {_key_name(shown.key)}, and analysis hears {_key_name(found.key)}."
        differences.append(Difference("key", what, track.duration_seconds / 2))
    sure = Confidences(found.tempo_confidence, found.grid_confidence, found.key_confidence)
    return Comparison(
        differences,
        programs=_programs(track),
        theirs=Claim(shown.bpm, shown.grid, shown.key, shown.key and shown.key.camelot, Confidences()),
        ours=Claim(found.bpm, found.grid, found.key, found.key and found.key.camelot, sure),
    )


def _programs(track: Track) -> list[str]:
    now = track.imported
    agreeing = (
        source.partition(":")[0]
        for source, said in track.imports.items()
        if (now.bpm and (said.work.bpm, said.work.grid) == (now.bpm, now.grid))
        or (now.key and said.work.key == now.key)
    )
    return sorted(set(agreeing))


def _worded(difference: GridDifference, theirs: float, ours: float) -> str:
    milliseconds, beats = round(1000 * difference.late_seconds), difference.late_beats
    match difference.fault:
        case GridFault.PHASE:
            return f"The imported beats fall {abs(milliseconds)} ms {'later' if milliseconds > 0 else 'earlier'}."
        case GridFault.BAR:
            return f"The imported bars start {beats} {'beat' if beats == 1 else 'beats'} later."
        case GridFault.OCTAVE:
            return f"The imported {theirs:g} BPM is {'half' if theirs < ours else 'double'} the analysed {ours:g}."
    if tempo_fault(theirs, ours):
        return f"The imported tempo is {theirs:g} BPM, and analysis hears {ours:g}."
    return f"The grids drift apart: {theirs:g} BPM was imported, and analysis hears {ours:g}."


def _key_name(key: Key) -> str:
    return f"{key} ({key.camelot})"
