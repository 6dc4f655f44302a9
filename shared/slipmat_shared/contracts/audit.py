"""The audit: where what was imported about a track's music disagrees with Slipmat's own analysis."""

from typing import Literal, NamedTuple

from slipmat_shared.contracts.messages import Command
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.music.grid_comparison import GridDifference, GridFault, compare_grids, tempo_fault

SURE_KEY = 0.5
"""Analysis that is less sure than this does not contradict an import whose key is a near neighbour of its own."""

Side = Literal["ours", "theirs"]
"""Slipmat's analysis, or the import."""
Part = Literal["grid", "key", "both"]


class Disagreement(NamedTuple):
    grid: GridDifference | None = None
    key: bool = False


def disagreement(track: Track) -> Disagreement:
    """Only about the values that are still the import's: what a person has settled is not asked again."""
    return Disagreement(_grid_difference(track), _keys_differ(track))


def _grid_difference(track: Track) -> GridDifference | None:
    found, bpm = track.musical, track.imported.bpm
    if track.reviewed.bpm or not (bpm and found and found.bpm):
        return None
    start, end = 0.0, track.duration_seconds
    if not (found.grid and track.shown.grid):
        return GridDifference(fault, end / 2) if (fault := tempo_fault(bpm, found.bpm)) else None
    if native := track.native:
        start, end = native.leading_silence_seconds, end - native.trailing_silence_seconds
    # A tempo that came without a grid has stretched ours, so the grid that is shown stands for it.
    difference = compare_grids(track.shown.grid, found.grid, start, end)
    if difference and not track.imported.grid and difference.fault in (GridFault.PHASE, GridFault.BAR):
        return difference._replace(fault=GridFault.TEMPO)
    return difference


def _keys_differ(track: Track) -> bool:
    found, key = track.musical, track.imported.key
    if track.reviewed.key or not (key and found and found.key) or key == found.key:
        return False
    is_near = key == found.key_runner_up or key in found.key.compatible
    return not is_near or (found.key_confidence or 0) >= SURE_KEY


class ChooseSide(Command[Track], tag="catalog.choose_side", frozen=True):
    track_id: str
    expected_revision: int | None
    keep: Side
    part: Part


class ChooseSides(Command[str], tag="catalog.choose_sides", frozen=True):
    """Answers with an operation's id. Its result counts the tracks that `changed`."""

    track_ids: list[str]
    keep: Side
    part: Part
