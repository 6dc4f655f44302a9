"""Keeps tracks and videos in step with the library's file index, and takes the catalog's steps in a deletion."""

from collections.abc import Iterator
from typing import cast

from slipmat_catalog.activity import removals
from slipmat_catalog.activity.actions import RemovedEntries, Step
from slipmat_catalog.activity.removals import Listed, find_entries
from slipmat_catalog.application import Catalog
from slipmat_catalog.intake.video import VideoEntry
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_catalog.tracks.tidying import tidy_arrivals
from slipmat_catalog.wording import quoted
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.activity import ActionKind
from slipmat_shared.contracts.deletions import (
    AffectedCrate,
    DeletionApproved,
    DeletionClaimed,
    DeletionPlanned,
    EntriesDeleted,
    EntriesPurged,
    EntriesRestored,
    Plan,
    PlanDeletion,
    Refused,
    Selection,
)
from slipmat_shared.contracts.files import AudioReading, FilesChanged, FileState, Reading, SourceFile, VideoReading
from slipmat_shared.contracts.libraries import LibraryRemoved
from slipmat_shared.contracts.messages import Caller, Record, new_id
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.errors import Refusal, not_found
from slipmat_shared.messaging.pacing import SMALL_STEP_ITEMS
from slipmat_shared.messaging.routes import Table


def follow_files(catalog: Catalog, record: Record[FilesChanged]) -> Iterator[None]:
    for files in in_batches(record.event.files, SMALL_STEP_ITEMS):
        _take_files(catalog, record, files)
        yield


def _take_files(catalog: Catalog, record: Record[FilesChanged], files: list[SourceFile]) -> None:
    event, entries = record.event, list[Listed]()
    known = {entry.id: entry for entry in find_entries(catalog, [file.id for file in files])}
    for file in files:
        reading = event.readings.get(file.id)
        if entry := known.get(file.id):
            _update(entry, file, reading)
            entries.append(entry)
        elif reading:
            entries.append(entry := _add(record, file.id, reading))
        if isinstance(entry, TrackAggregate) and isinstance(reading, AudioReading) and reading.serato:
            entry.import_work("serato", reading.serato)
    catalog.save(*entries)
    tidy_arrivals(catalog, record, [e for e in entries if isinstance(e, TrackAggregate) and e.id not in known])


def _add(record: Record[FilesChanged], id: str, reading: Reading) -> Listed:
    if isinstance(reading, VideoReading):
        return VideoEntry.add(id, record.workspace, reading.file, record.at)
    return TrackAggregate.add(
        id, record.workspace, reading.file, reading.tags, record.at, uploaded=record.event.uploaded
    )


def _update(entry: Listed, file: SourceFile, reading: Reading | None) -> None:
    """An excluded entry follows its file too, so that it is right when it is restored."""
    if isinstance(entry, TrackAggregate):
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
    for kind, ids in ((TrackAggregate, (*selection.track_ids, *album)), (VideoEntry, selection.video_ids)):
        for id in ids:
            state = cast(Listed, catalog.get(kind, id, workspace)).state
            if state.deleted and not delete_files:
                raise not_found(kind.kind)
            libraries[id] = state.file.library_id
    return libraries


def delete_approved(catalog: Catalog, record: Record[DeletionApproved]) -> Iterator[None]:
    event = record.event
    yield from _delete(catalog, event.entry_ids, restorable=event.restorable)
    kind, what = ActionKind.REMOVAL, "Moved to the trash" if event.trashed else "Removed from the library"
    if not event.restorable:
        kind, what = ActionKind.FINAL, "Deleted from the disk"
        catalog.actions.close_purged(record.workspace, catalog.are_purged)
    caller = Caller(record.workspace, record.user, event.action or event.deletion_id)
    removals.note(catalog, caller, kind, what, RemovedEntries(event.entry_ids, event.trashed))
    catalog.announce(record.workspace, EntriesDeleted(event.deletion_id))


def note_restoration(catalog: Catalog, record: Record[EntriesRestored]) -> None:
    caller = Caller(record.workspace, record.user, record.event.action)
    removals.note(catalog, caller, ActionKind.RESTORATION, "Restored", RemovedEntries(record.event.entry_ids))


def purge(catalog: Catalog, record: Record[EntriesPurged]) -> Iterator[None]:
    yield from _delete(catalog, record.event.entry_ids, restorable=False)
    catalog.actions.close_purged(record.workspace, catalog.are_purged)


def delete_library(catalog: Catalog, record: Record[LibraryRemoved]) -> Iterator[None]:
    library = record.event.library
    yield from _delete(catalog, catalog.entry_ids(record.workspace, library.id), restorable=False)
    catalog.actions.close_purged(record.workspace, catalog.are_purged)
    if record.user and not catalog.is_closed(record.workspace):
        caller = Caller(record.workspace, record.user, new_id())
        catalog.actions.add(caller, Step(f"Removed the library {quoted(library.name)}"), ActionKind.FINAL)


def delete_workspace(catalog: Catalog, record: Record[WorkspaceDeleted]) -> Iterator[None]:
    """Tracks and videos go as the library removes each folder, which comes after its last import."""
    for crate in catalog.crates(record.workspace):
        crate.delete()
        catalog.save(crate)
        yield
    catalog.close_workspace(record.workspace)


def _delete(catalog: Catalog, ids: list[str], *, restorable: bool) -> Iterator[None]:
    for some in in_batches(ids, SMALL_STEP_ITEMS):
        entries = find_entries(catalog, some)
        for entry in entries:
            if isinstance(entry, TrackAggregate):
                entry.delete(restorable=restorable)
            else:
                entry.delete()
        catalog.save(*entries)
        yield


ROUTES: Table = {
    FilesChanged: follow_files,
    PlanDeletion: preview,
    DeletionClaimed: plan,
    DeletionApproved: delete_approved,
    EntriesRestored: note_restoration,
    EntriesPurged: purge,
    LibraryRemoved: delete_library,
    WorkspaceDeleted: delete_workspace,
}
