"""Tells what another program changed from what it only has from our exports.

A three-way merge needs a base: what the program held before its user's edits. That is what it said last time or, if
it has taken in an export since, that export. So a value that comes back as we wrote it is no change, however old it
is by now, and a value that was changed after the export is no conflict.
"""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from slipmat_catalog.tracks import cues
from slipmat_catalog.tracks.merging import cue_pairs
from slipmat_shared.contracts.exported import ExportedWork, import_marks
from slipmat_shared.contracts.imports import CopyKind, ImportedTrack
from slipmat_shared.contracts.tracks import Cue, Cues, Details, Preparation, SourceWork, Track

ROUNDED_BPM = 0.0051
"""A program may keep two decimals of a tempo."""

_BLANKS: dict[str, Any] = {"rating": 0, "colour": "", "comment": "", "labels": ()}
"""What a DJ sets and clears in a program. Any other blank is only a tag that the program did not read."""


def base_and_said(track: Track, source: str, incoming: ImportedTrack) -> tuple[SourceWork, SourceWork]:
    """The base of the merge, and what the program says now, with our own values as we know them."""
    base, said = track.imports.get(source, SourceWork()), incoming.said
    if incoming.exports:
        said = _in_our_terms(said, incoming.exports)
        mark = import_marks(track).get(source)
        held = [export for export in incoming.exports if export.imports.get(source) == mark]
        if incoming.copy is CopyKind.ON_AN_OLDER_DRIVE:
            held = list(incoming.exports)
        if held:
            base = _after_exports(track, base, said, held, incoming.copy)
    return base, _with_removals(base, said)


def _with_removals(base: SourceWork, said: SourceWork) -> SourceWork:
    """In a whole entry, what is blank now has been removed. One without a title or without its grid is not whole."""
    if not said.details.title or (base.work.grid and not said.work.grid):
        return said
    cleared = {
        n: blank for n, blank in _BLANKS.items() if getattr(base.details, n) and getattr(said.details, n) is None
    }
    has_lost_cues = base.work.cues and said.work.grid and said.work.cues is None
    if not cleared and not has_lost_cues:
        return said
    work = replace(said.work, cues=()) if has_lost_cues else said.work
    return SourceWork(details=replace(said.details, **cleared), work=work)


# What the program could not hold as it was


def _in_our_terms(said: SourceWork, exports: Sequence[ExportedWork]) -> SourceWork:
    """A value that reads as an export did stands for the value that was exported."""
    details, work = said.details.given(), said.work
    for export in exports:
        for name, value in said.details.given().items():
            if value == getattr(export.written.details, name):
                details[name] = getattr(export.shown.details, name)
        if _same_tempo(said.work, export.written.work):
            work = replace(work, bpm=export.shown.work.bpm, grid=said.work.grid and export.shown.work.grid)
    if said.work.cues:
        readings = [(_cues_in_our_terms(said.work.cues, export), _cues_held(export)) for export in reversed(exports)]
        work = replace(work, cues=min(readings, key=lambda reading: _distance(*reading))[0])
    return SourceWork(details=Details(**details), work=work)


def _same_tempo(said: Preparation, written: Preparation) -> bool:
    if not (said.bpm and written.bpm) or abs(said.bpm - written.bpm) > ROUNDED_BPM:
        return False
    ours, theirs = (work.grid.segments if work.grid else () for work in (written, said))
    return not theirs or (
        len(ours) == len(theirs)
        and all(
            abs(one.start_seconds - other.start_seconds) <= cues.SAME_PLACE_SECONDS
            and abs(one.bpm - other.bpm) <= ROUNDED_BPM
            and one.beat_in_bar == other.beat_in_bar
            for one, other in zip(ours, theirs, strict=True)
        )
    )


def _cues_in_our_terms(said: Cues, export: ExportedWork) -> Cues:
    shown = {cue.id: cue for cue in export.shown.work.cues or ()}
    written = {cue.id: cue for cue in _cues_written(export)}
    translated = []
    for cue in cues.identify(said, tuple(written.values()), revision=0):
        if cue.id in shown and cue.id in written:
            translated.append(_unchanged_parts_as_shown(cue, written[cue.id], shown[cue.id]))
        elif cue != written.get(cue.id):
            # An unchanged one is left out: it is the second half of a cue that the program holds as two.
            translated.append(replace(cue, id=""))
    return tuple(translated)


def _unchanged_parts_as_shown(cue: Cue, written: Cue, shown: Cue) -> Cue:
    place = shown if cues.same_place(cue, written) else cue
    parts = {n: getattr(shown, n) for n in ("pad", "name", "colour") if getattr(cue, n) == getattr(written, n)}
    return replace(cue, seconds=place.seconds, end_seconds=place.end_seconds, **parts)


def _cues_written(export: ExportedWork) -> Cues:
    """With the ids of the cues that they were made from."""
    return cues.identify(export.written.work.cues or (), export.shown.work.cues or (), revision=-1)


def _cues_held(export: ExportedWork) -> Cues:
    """The exported cues that the program had room for."""
    written = {cue.id for cue in _cues_written(export)}
    return tuple(cue for cue in export.shown.work.cues or () if cue.id in written)


def _distance(said: Cues, held: Cues) -> int:
    """How many cues would have had to be added, changed or removed."""
    return len(cue_pairs(held, cues.identify(said, held, revision=0)))


# What the program has taken in


def _after_exports(
    track: Track, last: SourceWork, said: SourceWork, exports: Sequence[ExportedWork], copy: CopyKind | None
) -> SourceWork:
    # A program knows a copy only from the export. That it took in an export of the originals has to show.
    taken = [export for export in exports if copy or _shows(export, track, last, said)]
    details = last.details.given()
    for name in Details.__struct_fields__:
        value, earlier = getattr(said.details, name), details.get(name)
        if value is not None and any(value == getattr(export.shown.details, name) for export in exports):
            details[name] = value
        elif taken and getattr(taken[-1].written.details, name) is not None:
            is_stale = value in (earlier, None) or (earlier is None and value == getattr(track.tags.details, name))
            if not is_stale or copy is CopyKind.ON_OUR_DRIVE:
                details[name] = getattr(taken[-1].shown.details, name)
    work = last.work
    for export in exports:
        shown = export.shown.work
        if said.work.bpm == shown.bpm and said.work.grid in (None, shown.grid):
            work = replace(work, bpm=said.work.bpm, grid=said.work.grid or work.grid)
        if said.work.key and said.work.key == shown.key:
            work = replace(work, key=shown.key)
    held = [_cues_held(export) for export in reversed(taken)]
    if copy is None or (copy is not CopyKind.ON_OUR_DRIVE and last != SourceWork()):
        held.append(last.work.cues or ())
    nearest = min(held, key=lambda candidate: _distance(said.work.cues or (), candidate))
    return SourceWork(details=Details(**details), work=replace(work, cues=nearest or None))


def _shows(export: ExportedWork, track: Track, last: SourceWork, said: SourceWork) -> bool:
    """Whether the program says something that it can only have from this export."""
    shown = export.shown
    if said.work.grid and said.work.grid == shown.work.grid != last.work.grid:
        return True
    earlier = {cue.id: cue for cue in last.work.cues or ()}
    new = {cue.id: cue for cue in shown.work.cues or () if cue != earlier.get(cue.id)}
    for cue in said.work.cues or ():
        if cue.id in new and (cue == new[cue.id] or (cue.id not in earlier and "" != cue.name == new[cue.id].name)):
            return True
    return any(
        value == getattr(shown.details, name)
        and value not in (getattr(d, name) for d in (last.details, track.tags.details))
        for name, value in said.details.given().items()
    )
