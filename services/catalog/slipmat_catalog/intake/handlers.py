"""Keeps tracks and videos in step with the library's file index, and takes the catalog's steps in a deletion."""

from typing import cast

from slipmat_catalog.application import Catalog
from slipmat_catalog.intake.video import VideoEntry
from slipmat_catalog.track import TrackEntry
from slipmat_shared.contracts.deletions import (
    AffectedCrate,
    DeletionApproved,
    DeletionClaimed,
    DeletionPlanned,
    EntriesDeleted,
    Plan,
    PlanDeletion,
    Refused,
    Selection,
)
from slipmat_shared.contracts.files import AudioReading, FilesChanged, FileState, Reading, SourceFile, VideoReading
from slipmat_shared.contracts.libraries import LibraryRemoved
from slipmat_shared.contracts.messages import Caller, Record
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.errors import Refusal, not_found
from slipmat_shared.messaging.routes import Table

Entry = TrackEntry | VideoEntry

ENTRIES_PER_SAVE = 500


def follow_files(catalog: Catalog, record: Record[FilesChanged]) -> None:
    event, entries = record.event, list[Entry]()
    known = {file.id for file in event.files} - set(event.added)
    for file in event.files:
        reading = event.readings.get(file.id)
        if file.id in known and (entry := _find(catalog, file.id)):
            _update(entry, file, reading)
            entries.append(entry)
        elif reading:
            entries.append(_add(record, file.id, reading))
    catalog.save(*entries)


def _add(record: Record[FilesChanged], id: str, reading: Reading) -> Entry:
    if isinstance(reading, VideoReading):
        return VideoEntry.add(id, record.workspace, reading.file, record.at)
    return TrackEntry.add(id, record.workspace, reading.file, reading.tags, record.at, uploaded=record.event.uploaded)


def _update(entry: Entry, file: SourceFile, reading: Reading | None) -> None:
    """An excluded entry follows its file too, so that it is right when it is restored."""
    if isinstance(entry, TrackEntry):
        if isinstance(reading, AudioReading):
            entry.observe(reading.file, reading.tags)
        entry.set_art(file.art_id)
    elif isinstance(reading, VideoReading):
        entry.observe(reading.file)
    if file.state is not FileState.IMPORTED:
        entry.lose()
    if not file.excluded:
        entry.restore()


def preview(catalog: Catalog, caller: Caller, query: PlanDeletion) -> Plan:
    libraries = _resolve(catalog, caller.workspace, query.selection, query.delete_files)
    crates = [
        AffectedCrate(crate.id, crate.state.name, tracks)
        for crate in catalog.crates(caller.workspace)
        if (tracks := len(libraries.keys() & crate.state.track_ids))
    ]
    return Plan(entry_ids=list(libraries), library_ids=sorted(set(libraries.values())), crates=crates)


def plan(catalog: Catalog, record: Record[DeletionClaimed]) -> None:
    claimed = record.event
    try:
        entry_ids, refusal = list(_resolve(catalog, record.workspace, claimed.selection, claimed.delete_files)), None
    except Refusal as error:
        entry_ids, refusal = [], Refused.of(error)
    catalog.announce(record.workspace, DeletionPlanned(claimed.deletion_id, entry_ids, refusal))


def _resolve(catalog: Catalog, workspace: str, selection: Selection, delete_files: bool) -> dict[str, str]:
    """Each selected entry's library, by its id. An entry that was deleted earlier can still have its file deleted."""
    album = catalog.album_track_ids(workspace, selection.album_id) if selection.album_id else []
    if selection.album_id and not album:
        raise not_found("album")
    libraries = {}
    for kind, ids in ((TrackEntry, (*selection.track_ids, *album)), (VideoEntry, selection.video_ids)):
        for id in ids:
            state = cast(Entry, catalog.get(kind, id, workspace)).state
            if state.deleted and not delete_files:
                raise not_found(kind.kind)
            libraries[id] = state.file.library_id
    return libraries


def delete_approved(catalog: Catalog, record: Record[DeletionApproved]) -> None:
    _delete(catalog, record.event.entry_ids)
    catalog.announce(record.workspace, EntriesDeleted(record.event.deletion_id))


def delete_library(catalog: Catalog, record: Record[LibraryRemoved]) -> None:
    _delete(catalog, catalog.entry_ids(record.workspace, record.event.library.id))


def delete_workspace(catalog: Catalog, record: Record[WorkspaceDeleted]) -> None:
    """Tracks and videos go as the library removes each folder, which comes after its last import."""
    for crate in catalog.crates(record.workspace):
        crate.delete()
        catalog.save(crate)


def _delete(catalog: Catalog, ids: list[str]) -> None:
    for start in range(0, len(ids), ENTRIES_PER_SAVE):
        entries = [entry for id in ids[start : start + ENTRIES_PER_SAVE] if (entry := _find(catalog, id))]
        for entry in entries:
            entry.delete()
        catalog.save(*entries)


def _find(catalog: Catalog, id: str) -> Entry | None:
    return catalog.find(TrackEntry, id) or catalog.find(VideoEntry, id)


ROUTES: Table = {
    FilesChanged: follow_files,
    PlanDeletion: preview,
    DeletionClaimed: plan,
    DeletionApproved: delete_approved,
    LibraryRemoved: delete_library,
    WorkspaceDeleted: delete_workspace,
}
