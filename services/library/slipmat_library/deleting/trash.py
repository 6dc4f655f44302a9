"""Restoring removed entries, and emptying the trash. Both are tasks, which claim one library at a time."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct

from slipmat_library import claims, disks, task_claims
from slipmat_library.application import LibraryService
from slipmat_library.deleting import guard
from slipmat_library.deleting.deletion import FileOutcome
from slipmat_shared import paths
from slipmat_shared.contracts.deletions import MAX_SELECTED, EntriesPurged, EntriesRestored, RestoreEntries
from slipmat_shared.contracts.files import FilePage, FileState, SourceFile
from slipmat_shared.contracts.libraries import Holder, LibraryState
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.trash import EmptyTrash, ListTrash, SummariseTrash, TrashSummary
from slipmat_shared.errors import not_found
from slipmat_shared.files import sync_folder
from slipmat_shared.messaging.routes import Prepared, Table
from slipmat_shared.messaging.task import Task
from slipmat_shared.storage.tasks import TaskKind

FILES_PER_BATCH = 200

_NOT_IN_TRASH = FileOutcome("left", "missing", "Its file is no longer in the trash. Empty the trash to forget it.")


class Request(Struct, frozen=True):
    ids: Sequence[str] | None
    """None for all."""
    as_of: float | None = None
    """Whatever was removed later is left alone."""


TrashTask = Task[LibraryService, Request]


def summarise(service: LibraryService, caller: Caller, _query: SummariseTrash) -> TrashSummary:
    return service.index.removed_summary(caller.workspace)


def list_entries(service: LibraryService, caller: Caller, query: ListTrash) -> FilePage:
    return service.index.removed_page(caller.workspace, query)


def find_libraries(service: LibraryService, caller: Caller, command: RestoreEntries | EmptyTrash) -> list[str]:
    """The ids of the libraries that the work will claim."""
    ids_by_library = _ids_by_library(service, caller.workspace, command.ids)
    may_be_unknown = isinstance(command, RestoreEntries) and command.skip_unknown
    if not may_be_unknown and sum(map(len, ids_by_library.values())) < len(set(command.ids or ())):
        raise not_found("entry in the trash")
    return list(ids_by_library)


def start_restoring(service: LibraryService, caller: Caller, command: RestoreEntries, library_ids: list[str]) -> str:
    task_claims.refuse_during_scan(service, library_ids)
    return service.tasks.submit(caller, RESTORE, Request(command.ids, service.now() if command.ids is None else None))


def start_emptying(service: LibraryService, caller: Caller, command: EmptyTrash, library_ids: list[str]) -> str:
    task_claims.refuse_during_scan(service, library_ids)
    as_of = service.now() if command.as_of is None else command.as_of
    return service.tasks.submit(caller, EMPTY, Request(command.ids, as_of))


def restore(task: TrashTask) -> dict[str, Any]:
    service, result = task.service, {"restored": 0, "left": []} | task.saved
    for library, files in _claimed_batches(task):
        back = []
        for file in files:
            if problem := _move_back(service, library, file):
                _report_left(result, file, problem)
            else:
                back.append(file.restored())
        with suppress(OSError):
            if any(file.trashed for file in files):
                sync_folder(library.root)
        # Not the task's own transaction: files that have moved must be recorded even if it was just stopped.
        with service.transaction():
            if back and claims.holds(service, library.id, task.id):
                service.index.put(task.workspace, back)
                service.index.invalidate_folders(back)
                service.announce(task.workspace, EntriesRestored(task.caller.action, [file.id for file in back]))
                _commit_counts(task, library.id, result, restored=len(back))
    return result


def empty(task: TrashTask) -> dict[str, Any]:
    service, result = task.service, {"removed": 0, "removed_bytes": 0, "left": []} | task.saved
    for library, files in _claimed_batches(task):
        gone, size_bytes = [], 0
        for file in files:
            if not file.trashed:
                continue
            handled = guard.unlink_from_trash(library.root, file.trashed)
            if handled.outcome == "left" or (handled.outcome == "missing" and not _disk_is_there(library)):
                _report_left(result, file, handled if handled.reason else guard.ROOT_UNAVAILABLE)
            else:
                gone.append(file)
                size_bytes += file.trashed.size_bytes if handled.outcome == "removed" else 0
        with service.transaction():
            if gone and claims.holds(service, library.id, task.id):
                service.index.forget(task.workspace, gone)
                service.announce(task.workspace, EntriesPurged([file.id for file in gone]))
                _commit_counts(task, library.id, result, removed=len(gone), removed_bytes=size_bytes)
    return result


def _ids_by_library(service: LibraryService, workspace: str, ids: Sequence[str] | None) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {library.id: [] for library in service.libraries(workspace)}
    if ids is None:
        found = {library_id: service.index.removed_ids(workspace, library_id) for library_id in found}
    for file in service.index.by_id(workspace, ids or ()).values():
        if file.library_id in found:
            found[file.library_id].append(file.id)
    return {library_id: its_ids for library_id, its_ids in found.items() if its_ids}


def _claimed_batches(task: TrashTask) -> Iterator[tuple[LibraryState, list[SourceFile]]]:
    """The removed entries among those asked for, as they stand under their library's claim."""
    service, as_of = task.service, task.request.as_of
    ids_by_library = _ids_by_library(service, task.workspace, task.request.ids)
    task.total = sum(map(len, ids_by_library.values()))
    for library_id, ids in ids_by_library.items():
        library = task_claims.take(task, library_id, Holder.TRASH)
        for start in range(0, 0 if library.removed else len(ids), FILES_PER_BATCH):
            batch = ids[start : start + FILES_PER_BATCH]
            files = service.index.by_id(task.workspace, batch).values()
            removed = [file for file in files if file.excluded and file.library_id == library_id]
            yield library, [file for file in removed if as_of is None or file.removed_at <= as_of]
            task.advance(len(batch))
        with task.transaction():
            claims.release(service, library_id, task.id)


def _move_back(service: LibraryService, library: LibraryState, file: SourceFile) -> FileOutcome | None:
    """What stands in the way, if anything."""
    if not file.trashed:
        return None
    if any(other.state is not FileState.MISSING for other in service.index.at_path(library.id, file.path)):
        return guard.PATH_TAKEN
    problem = guard.move_back(library.root, file.trashed)
    if problem and problem.outcome == "missing":
        return _NOT_IN_TRASH if _disk_is_there(library) else guard.ROOT_UNAVAILABLE
    return problem


def _disk_is_there(library: LibraryState) -> bool:
    """An empty folder may be the mount point of an absent share, unless it is the very folder that was scanned."""
    status = disks.look_at(library.root)
    same_folder = status and library.root_inode and status.device_and_inode == library.root_inode
    return bool(status and (status.holds_anything or same_folder or library.uploads))


def _report_left(result: dict[str, Any], file: SourceFile, why: FileOutcome) -> None:
    if len(result["left"]) < MAX_SELECTED:
        place = {"id": file.id, "library_id": file.library_id, "path": paths.display(file.path)}
        result["left"].append(place | {"reason": why.reason, "detail": why.detail})


def _commit_counts(task: TrashTask, library_id: str, result: dict[str, Any], **counts: int) -> None:
    """A later attempt goes on from these counts. What was left it finds again by itself."""
    for name, count in counts.items():
        result[name] = task.saved[name] = result[name] + count
    task.service.tasks.save(task.id, 0, task.saved)
    library = task.service.load(library_id)
    task.service.recount(library)
    task.service.save(library)


RESTORE = TaskKind("restore", Request, restore, max_waiting=200, lane="trash", after=task_claims.release_all)
EMPTY = TaskKind("empty_trash", Request, empty, max_waiting=200, lane="trash", after=task_claims.release_all)
TASKS = (RESTORE, EMPTY)

ROUTES: Table = {
    SummariseTrash: summarise,
    ListTrash: list_entries,
    RestoreEntries: Prepared(find_libraries, start_restoring),
    EmptyTrash: Prepared(find_libraries, start_emptying),
}
