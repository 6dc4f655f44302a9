"""Previews a write of tags, and carries out writes and their undoing as tasks that hold the library's claim."""

import os
from typing import Any

from slipmat_library import task_claims
from slipmat_library.application import LibraryService
from slipmat_library.reading.tasks import PlanTags, Rejected
from slipmat_library.writing import drafts, old_tags, targets
from slipmat_library.writing.replacing import Job, Replacer
from slipmat_library.writing.targets import Found, Obstacle
from slipmat_shared import paths
from slipmat_shared.art_store import art_path
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.contracts.tag_writing import (
    FilePlan,
    PreviewTagWrite,
    RestoreTags,
    StopTagWrite,
    WriteOptions,
    WriteTags,
)
from slipmat_shared.contracts.track_commands import ReadTracks
from slipmat_shared.contracts.tracks import Track
from slipmat_shared.errors import conflict, not_found
from slipmat_shared.messaging.routes import Prepared, Table
from slipmat_shared.messaging.task import Task
from slipmat_shared.storage.tasks import TaskKind

_UNREADABLE = Obstacle("failed", "Its file could not be read.")


def preview(service: LibraryService, caller: Caller, query: PreviewTagWrite) -> list[FilePlan]:
    found = targets.find(service, caller.workspace, [track.id for track in query.tracks])
    plans, requests = [], []
    for track in query.tracks:
        request = _request(service, caller.workspace, found[track.id], track, query.options)
        if isinstance(request, Obstacle):
            plans.append(_refused(track, request))
        else:
            requests.append((track, request))
    for chunk in service.upload_readers.map(requests):
        for track, outcome in chunk:
            failure = Obstacle("failed", outcome.detail) if isinstance(outcome, Rejected) else _UNREADABLE
            plans.append(outcome if isinstance(outcome, FilePlan) else _refused(track, failure))
    return plans


def _request(
    service: LibraryService, workspace: str, found: Found | Obstacle, track: Track, options: WriteOptions
) -> PlanTags | Obstacle:
    """The track must know all that its file says, or the write would take back another program's change."""
    if isinstance(found, Obstacle):
        return found
    if not found.is_as_scanned or found.stamp != (track.file.size_bytes, track.file.modified_ns):
        return targets.NOT_SCANNED
    art = track.chosen_art_id and os.fsencode(art_path(service.settings.workspace_dir(workspace), track.chosen_art_id))
    return PlanTags(found.location, found.file.path, track, options, art or None)


def _refused(track: Track, obstacle: Obstacle) -> FilePlan:
    path = paths.display(track.file.path)
    return FilePlan(track_id=track.id, path=path, reason=obstacle.reason, detail=obstacle.detail)


def prepare_write(service: LibraryService, caller: Caller, command: WriteTags) -> tuple[set[str], WriteTags]:
    """The libraries to claim, and the command with its files in the order of their folders."""
    files = service.index.by_id(caller.workspace, command.digests)
    if files and all(targets.find(service, caller.workspace, [id])[id] == targets.READ_ONLY for id in files):
        detail = "The library's folder is read-only, or its disk is mounted read-only. Nothing was written."
        raise conflict("library_read_only", detail)
    in_order = sorted(command.digests, key=lambda id: (files[id].library_id, files[id].path) if id in files else ())
    digests = {id: command.digests[id] for id in in_order}
    return {file.library_id for file in files.values()}, WriteTags(digests, command.options)


def start_write(service: LibraryService, caller: Caller, _: WriteTags, prepared: tuple[set[str], WriteTags]) -> str:
    library_ids, command = prepared
    task_claims.refuse_during_scan(service, library_ids)
    return service.tasks.submit(caller, WRITE, command)


def write(task: Task[LibraryService, WriteTags]) -> dict[str, Any]:
    command = task.request

    def job_for(found: Found) -> Job | Obstacle:
        for track in task.ask(ReadTracks([found.file.id])):
            request = _request(task.service, task.workspace, found, track, command.options)
            return (
                request if isinstance(request, Obstacle) else (drafts.with_new_tags, request, command.digests[track.id])
            )
        return targets.GONE

    return _writer(task).run(job_for)


def _writer(task: Task[LibraryService, WriteTags]) -> Replacer:
    return Replacer(task, list(task.request.digests))


def stop_write(service: LibraryService, caller: Caller, command: StopTagWrite) -> None:
    writes = [row.id for row in service.tasks.waiting(caller.workspace) if row.kind == WRITE.name]
    if command.operation_id not in writes:
        raise not_found("running write")
    service.tasks.cancel(caller.workspace, command.operation_id)


def start_restoring(service: LibraryService, caller: Caller, command: RestoreTags) -> str:
    if not (ids := _written_ids(service, caller.workspace, command)):
        raise conflict("not_undoable", "That cannot be undone: the old tags are no longer kept.")
    files = service.index.by_id(caller.workspace, ids)
    task_claims.refuse_during_scan(service, {file.library_id for file in files.values()})
    return service.tasks.submit(caller, RESTORE, command)


def restore(task: Task[LibraryService, RestoreTags]) -> dict[str, Any]:
    folder = old_tags.folder_of(task.service.settings.workspace_dir(task.workspace), task.request.action_id)
    return _restorer(task).run(lambda found: (drafts.with_earlier_tags, folder / found.file.id))


def _restorer(task: Task[LibraryService, RestoreTags]) -> Replacer:
    return Replacer(task, _written_ids(task.service, task.workspace, task.request))


def _written_ids(service: LibraryService, workspace: str, command: RestoreTags) -> list[str]:
    folder = old_tags.folder_of(service.settings.workspace_dir(workspace), command.action_id)
    return sorted(path.name for path in folder.glob("[!.]*"))


# They share a lane, so that an undo never overtakes its write.
WRITE = TaskKind("write_tags", WriteTags, write, lane="tags", after=lambda task: _writer(task).release())
RESTORE = TaskKind(
    old_tags.RESTORE_TASK, RestoreTags, restore, lane="tags", after=lambda task: _restorer(task).release()
)
TASKS = (WRITE, RESTORE)

ROUTES: Table = {
    PreviewTagWrite: preview,
    WriteTags: Prepared(prepare_write, start_write),
    StopTagWrite: stop_write,
    RestoreTags: start_restoring,
}
