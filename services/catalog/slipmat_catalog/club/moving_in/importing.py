"""An import: read and match everything, then save it in batches. Running it again finishes it, and changes no more."""

import os
from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from itertools import islice

from slipmat_catalog.club.moving_in.matching import LENGTH_TOLERANCE_SECONDS, Candidate, match
from slipmat_catalog.club.readiness import name_of
from slipmat_catalog.club.transfer import Transfer
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_formats import programs, timeline
from slipmat_formats.collection import Collection, CollectionTrack, walk
from slipmat_formats.offsets import read_start
from slipmat_formats.program import Program, Source
from slipmat_shared import paths
from slipmat_shared.contracts.club import ImportCollection, ImportReport, ImportSummary, Remark
from slipmat_shared.contracts.tracks import AudioFile, Preparation, SourceWork
from slipmat_shared.errors import Refusal
from slipmat_shared.media.source import open_file
from slipmat_shared.storage.service import BATCH_EVENTS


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
            collection.notes.append(Remark(path, f"{entries[track_id].path} is the same file, and was used instead."))
    transfer.total = len(entries) + len(list(walk(collection.playlists)))
    waiting = ((id, entry, _work(transfer, program, entry, files[id], collection)) for id, entry in entries.items())
    while batch := list(islice(waiting, BATCH_EVENTS)):
        with transfer.catalog.transaction():
            changed = [track for item in batch if (track := _with_work(transfer, summary, *item))]
            if not command.preview:
                transfer.catalog.save(*changed)
        summary.tracks_changed += len(changed)
        transfer.advance(len(batch))
    unmatched = [Remark(path, reason) for path, reason in matches.unmatched.items()]
    return ImportReport(summary=summary, unmatched=_readable(unmatched), notes=_readable(collection.notes))


def _candidates(transfer: Transfer, files: dict[str, AudioFile]) -> Iterator[Candidate]:
    roots = {
        library_id: tuple(dict.fromkeys(map(os.fsdecode, (root, os.path.realpath(root)))))
        for library_id, root in transfer.roots.items()
    }
    for track in transfer.tracks(transfer.catalog.track_ids(transfer.workspace)):
        file = files[track.id] = track.file
        if file.library_id in roots:
            path = os.fsdecode(file.path)
            yield Candidate(track.id, roots[file.library_id], path, name_of(track), track.duration_seconds)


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


def _with_work(
    transfer: Transfer, summary: ImportSummary, track_id: str, entry: CollectionTrack, work: Preparation
) -> TrackAggregate | None:
    """The track, if the entry changes it. What the entry leaves blank stays as an earlier import had it."""
    aggregate = transfer.catalog.get(TrackAggregate, track_id, transfer.workspace)
    track = aggregate.state
    if track.deleted or not entry.details:
        return None
    summary.grids += bool(work.grid)
    summary.cues += len(work.cues or ())
    summary.reviews_kept += track.reviewed != Preparation()
    aggregate.import_work(
        "rekordbox", SourceWork(details=entry.details, work=work), _added_at(entry.added_on, track.added_at)
    )
    return aggregate if aggregate.unsaved else None


def _added_at(day: date | None, known: float) -> float | None:
    """Noon, which falls on the same day in nearly every time zone."""
    if day is None or day.year < 1970 or day == datetime.fromtimestamp(known, UTC).date():
        return None
    return datetime.combine(day, time(12), UTC).timestamp()


def _readable(remarks: list[Remark]) -> list[Remark]:
    return [Remark(*(paths.display(os.fsencode(text)) for text in (r.location, r.reason))) for r in remarks]
