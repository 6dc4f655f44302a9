"""An import: read and match everything, then hand it to the catalog in batches.

Running it again finishes it, and changes no more.
"""

import os
import posixpath
from collections.abc import Iterator
from datetime import UTC, date, datetime, time

from slipmat_exchange.importing.matching import LENGTH_TOLERANCE_SECONDS, Candidate, match
from slipmat_exchange.importing.playlists import imported_lists
from slipmat_exchange.readiness.check import name_of
from slipmat_exchange.transfer import Transfer, in_batches
from slipmat_formats import programs, timeline
from slipmat_formats.collection import Collection, CollectionTrack
from slipmat_formats.locations import plain_path
from slipmat_formats.offsets import read_start
from slipmat_formats.program import Program, Source
from slipmat_shared import paths
from slipmat_shared.contracts.club import ImportCollection, ImportReport, ImportSummary, Remark
from slipmat_shared.contracts.imports import ImportedTrack, ImportPlaylists, ImportWork
from slipmat_shared.contracts.tracks import AudioFile, Details, Preparation, SourceWork
from slipmat_shared.errors import Refusal
from slipmat_shared.media.source import open_file

PLAYLISTS_PER_MESSAGE = 50


def import_collection(transfer: Transfer, command: ImportCollection) -> ImportReport:
    program, collection = programs.read(Source(transfer.input, command.name, transfer.check))
    files: dict[str, AudioFile] = {}
    matches = match(collection, list(_candidates(transfer, files)), command.maps)
    summary = ImportSummary(
        preview=command.preview,
        entries=len(collection.tracks),
        matched_by_path=len(matches.by_path),
        matched_by_name=len(matches.by_name),
        unmatched=len(matches.unmatched),
    )
    track_ids = matches.by_path | matches.by_name
    entries: dict[str, CollectionTrack] = {}
    for path, track_id in track_ids.items():
        entry = collection.tracks[path]
        if entry.details and entries.setdefault(track_id, entry) is not entry:
            collection.note(path, f"{entries[track_id].path} is the same file, and was used instead.")
    playlists = list(imported_lists(transfer.workspace, collection.playlists, track_ids))
    transfer.task.total = len(entries) + len(playlists)
    title = f"Imported {posixpath.basename(plain_path(command.name))}"
    for batch in in_batches(entries.items()):
        tracks = [_imported(transfer, program, collection, id, entry, files[id]) for id, entry in batch]
        outcome = transfer.task.ask(ImportWork(program.key, title, tracks, command.preview))
        summary.grids += sum(bool(track.said.work.grid) for track in tracks)
        summary.cues += sum(len(track.said.work.cues or ()) for track in tracks)
        summary.tracks_changed += len(outcome.changed)
        summary.reviews_kept += outcome.reviews_kept
        transfer.advance(len(batch))
    for lists in in_batches(playlists, PLAYLISTS_PER_MESSAGE):
        crates = transfer.task.ask(ImportPlaylists(program.key, title, lists, command.preview))
        summary.crates_created += len(crates.created)
        summary.crates_changed += len(crates.changed)
        transfer.advance(len(lists))
    unmatched = [Remark(path, reason) for path, reason in matches.unmatched.items()]
    return ImportReport(summary=summary, unmatched=_readable(unmatched), notes=_readable(collection.notes))


def _candidates(transfer: Transfer, files: dict[str, AudioFile]) -> Iterator[Candidate]:
    roots: dict[bytes, tuple[str, ...]] = {}
    for track in transfer.every_track():
        file = files[track.id] = track.file
        if root := transfer.root(file.library_id):
            if root not in roots:
                roots[root] = tuple(dict.fromkeys(map(os.fsdecode, (root, os.path.realpath(root)))))
            yield Candidate(track.id, roots[root], os.fsdecode(file.path), name_of(track), track.duration_seconds)


def _imported(
    transfer: Transfer, program: Program, collection: Collection, track_id: str, entry: CollectionTrack, file: AudioFile
) -> ImportedTrack:
    said = SourceWork(details=entry.details or Details(), work=_work(transfer, program, entry, file, collection))
    return ImportedTrack(track_id, said, _added_at(entry.added_on))


def _work(
    transfer: Transfer, program: Program, entry: CollectionTrack, file: AudioFile, collection: Collection
) -> Preparation:
    """The entry's work on Slipmat's timeline."""
    work, lead_in = entry.work, 0.0
    if not (work.grid or work.cues):
        return work
    if file.codec in ("mp3", "aac"):
        try:
            with open_file(transfer.locate(file)) as audio:
                lead_in = timeline.lead_in_seconds(program.lead_in(read_start(audio, file.container)), file.sample_rate)
        except (OSError, Refusal):
            reason = "Its grid and cues were left out, since placing them needs its file. Import again once it is back."
            collection.notes.append(Remark(entry.path, reason))
            return Preparation(key=work.key)
    if entry.seconds and abs(entry.seconds - file.duration_seconds) > LENGTH_TOLERANCE_SECONDS:
        reason = f"It lasted {entry.seconds:.0f} s there and lasts {file.duration_seconds:.0f} s here. Check its cues."
        collection.notes.append(Remark(entry.path, reason))
    return timeline.shifted(work, -lead_in)


def _added_at(day: date | None) -> float | None:
    """Noon, which falls on the same day in nearly every time zone."""
    return datetime.combine(day, time(12), UTC).timestamp() if day and day.year >= 1970 else None


def _readable(remarks: list[Remark]) -> list[Remark]:
    return [Remark(*(paths.display(os.fsencode(text)) for text in (r.location, r.reason))) for r in remarks]
