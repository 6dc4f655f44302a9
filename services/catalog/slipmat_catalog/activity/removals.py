"""Removals, restorations and written tags in Activity. The library has the files, so an undo is its work."""

from collections.abc import Sequence
from typing import Any

from slipmat_catalog.activity.actions import ActionRow, RemovedEntries, Step
from slipmat_catalog.application import Catalog
from slipmat_catalog.intake.video import VideoEntry
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_catalog.tracks.sentences import track_name
from slipmat_shared import paths
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.activity import ActionKind, Remark, UndoAction
from slipmat_shared.contracts.deletions import MAX_SELECTED, RestoreEntries, Selection, StartDeletion
from slipmat_shared.contracts.messages import Caller, Command, ReadLog, Source, decode_record
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationStatus
from slipmat_shared.contracts.tag_writing import RestoreTags
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.task import Task

POLL_SECONDS = 0.05

Listed = TrackAggregate | VideoEntry
UndoTask = Task[Catalog, UndoAction]


def find_entries(catalog: Catalog, ids: Sequence[str]) -> list[Listed]:
    tracks = catalog.find_many(TrackAggregate, ids)
    return [*tracks.values(), *catalog.find_many(VideoEntry, (id for id in ids if id not in tracks)).values()]


def note(catalog: Catalog, caller: Caller, kind: ActionKind, what: str, entries: RemovedEntries) -> None:
    """List a removal or a restoration, unless Slipmat did it by itself."""
    if not (caller.user and entries.ids):
        return
    videos = len(catalog.find_many(VideoEntry, entries.ids))
    (first,) = find_entries(catalog, entries.ids[:1])
    step = Step(what, _name(first), first.id, tracks=len(entries.ids) - videos, videos=videos)
    catalog.actions.add(caller, step, kind)
    if kind is not ActionKind.FINAL:
        catalog.actions.add_entries(caller, entries)


def undo_in_library(task: UndoTask, target: ActionRow) -> list[Remark]:
    """Returns what was left."""
    catalog, workspace = task.service, task.workspace
    if target.kind == ActionKind.TAG_WRITE:
        result = carry_out(task, RestoreTags(target.id)).result or {}
        left = result["left"]
        task.saved["left_total"] += result["left_total"] - len(left)  # the library names only the first of them
        return [Remark(track_id=file["id"], name=catalog.track_name(file["id"]), what=file["detail"]) for file in left]
    noted = catalog.actions.entries(workspace, target.id)
    if not noted:
        return []
    removing = target.kind == ActionKind.RESTORATION
    again = catalog.actions.entries_since(workspace, target)
    entries = [
        e for e in find_entries(catalog, [id for part in noted for id in part.ids]) if e.state.deleted != removing
    ]
    wanted, reasons = [entry for entry in entries if entry.id not in again], dict[str, str | None]()
    for some in in_batches(wanted, MAX_SELECTED):
        if removing:
            operation = carry_out(task, removal(some, trash=catalog.actions.was_trashed(workspace, target)))
        else:
            operation = carry_out(task, RestoreEntries(tuple(entry.id for entry in some)))
        reasons |= {file["id"]: file.get("detail") for file in (operation.result or {}).get("left", ())}
    reasons |= dict.fromkeys(again, f"It has been {'restored' if removing else 'removed'} again since")
    left = [e for e in find_entries(catalog, [entry.id for entry in entries]) if e.state.deleted != removing]
    return [
        Remark(
            track_id=entry.id if isinstance(entry, TrackAggregate) else None,
            name=_name(entry),
            what=reasons.get(entry.id) or "Its file or its library has gone for good",
        )
        for entry in left
    ]


def removal(entries: Sequence[Listed], *, trash: bool) -> StartDeletion:
    selection = Selection(
        track_ids=tuple(entry.id for entry in entries if isinstance(entry, TrackAggregate)),
        video_ids=tuple(entry.id for entry in entries if isinstance(entry, VideoEntry)),
    )
    library_ids = sorted({entry.state.file.library_id for entry in entries})
    return StartDeletion(selection, library_ids, delete_files=trash, trash=trash)


def carry_out(task: Task[Catalog, Any], command: Command[str]) -> Operation:
    """Start an operation in the library, and wait until the catalog has followed it to its end."""
    position = task.service.cursor(Source.LIBRARY)
    operation_id, ended = task.ask(command), None
    while ended is None or task.service.cursor(Source.LIBRARY) < position:
        task.stop.wait(POLL_SECONDS)
        task.check()
        while ended is None and (batch := task.ask(ReadLog(position), receiver=Source.LIBRARY)).through > position:
            position = batch.through
            for entry in (entry for entry in batch.entries if entry.topic == OperationEnded.topic()):
                if (operation := decode_record(entry.topic, entry.record).event.operation).id == operation_id:
                    ended, position = operation, entry.position
    if ended.status is OperationStatus.FAILED:
        raise Refusal(409, ended.reason or "failed", ended.detail or "The library could not do it.")
    return ended  # type: ignore[no-any-return]


def _name(entry: Listed) -> str:
    return track_name(entry.state) if isinstance(entry, TrackAggregate) else paths.display(entry.state.file.path)
