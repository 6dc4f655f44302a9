"""Undoes one action, by appending the inverse of each of its facts. It never goes back to an earlier state.

Any facts that were saved with `Catalog.save_action` are undone here, whichever feature recorded them.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import msgspec

from slipmat_catalog.activity.actions import ActionRow, action_id
from slipmat_catalog.activity.removals import undo_in_library
from slipmat_catalog.application import Catalog
from slipmat_catalog.crates import undoing as crate_undoing
from slipmat_catalog.crates.aggregate import CrateAggregate
from slipmat_catalog.crates.playlists import ImportedPlaylist
from slipmat_catalog.gigs.aggregate import GigAggregate
from slipmat_catalog.gigs.store import save_gigs
from slipmat_catalog.tracks.aggregate import TrackAggregate
from slipmat_catalog.tracks.sentences import track_name
from slipmat_shared.contracts.activity import ActionKind, Remark, UndoAction, Undone
from slipmat_shared.contracts.messages import Record, decode_record
from slipmat_shared.errors import Refusal, conflict, not_found
from slipmat_shared.messaging.task import Task
from slipmat_shared.remarks import note_left
from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.tasks import TaskKind

Records = list[Record[Any]]


def undoable(catalog: Catalog, workspace: str, id: str) -> ActionRow:
    if not (target := catalog.actions.find(workspace, id)):
        raise not_found("action")
    if target.kind == ActionKind.FINAL:
        raise conflict("not_undoable", "That cannot be undone: what it replaced has gone for good.")
    if target.undone:
        raise conflict("already_undone", "That has been undone already.")
    return target


class Undo:
    def __init__(self, task: Task[Catalog, UndoAction]) -> None:
        self._task, self._catalog, self._workspace = task, task.service, task.workspace
        self._target_id = task.request.action_id

    def run(self) -> Undone:
        task, actions = self._task, self._catalog.actions
        with task.transaction():
            if "summary" not in task.saved:
                actions.begin_undo(task.caller, undoable(self._catalog, self._workspace, self._target_id))
                task.saved.update(summary=self._row(action_id(task.caller)).summary, left=[], left_total=0)
        positions = actions.positions(self._workspace, self._target_id)
        task.total = len(positions)
        task.in_chunks(positions, self._undo_facts)
        try:
            note_left(self._task.saved, undo_in_library(task, self._row(self._target_id)))
        except Refusal:
            with task.transaction():
                self._forget_if_empty()
            raise
        with task.transaction():
            if "changed" not in task.saved:
                task.saved["changed"] = self._finish()
        return msgspec.convert(
            task.saved | {"action": action_id(task.caller) if task.saved["changed"] else None}, Undone
        )

    def _finish(self) -> int:
        """An action of which everything was left still stands, and can be undone once the later work has been."""
        changed = self._forget_if_empty()
        if changed or not self._task.saved["left_total"]:
            self._catalog.actions.mark_undone(self._workspace, self._row(self._target_id))
        return changed

    def _forget_if_empty(self) -> int:
        """Returns how many things this undo has changed. One that changed none is not listed."""
        own = self._row(action_id(self._task.caller))
        if not (changed := own.changed):
            self._catalog.actions.forget(self._workspace, own.id)
        return changed

    def _undo_facts(self, positions: Sequence[int]) -> None:
        catalog, streams = self._catalog, defaultdict[str, dict[str, Records]](dict)
        for record in self._read(positions):
            kind = record.originator_id.partition("/")[0]
            streams[kind].setdefault(record.aggregate_id, []).append(record)
        # Each crate is saved at once, since a folder must be back before the crates in it, and empty before it goes.
        for id, records in streams.pop(CrateAggregate.kind, {}).items():
            crate = catalog.get(CrateAggregate, id, self._workspace)
            left = crate_undoing.undo(catalog, crate, _facts(records), self._later(crate, records))
            note_left(self._task.saved, [Remark(crate_id=id, name=crate.state.name, what=what) for what in left])
            self._save(crate)
        for id, records in streams.pop(ImportedPlaylist.kind, {}).items():
            playlist = catalog.get(ImportedPlaylist, id, self._workspace)
            playlist.undo(_facts(records))
            self._save(playlist)
        by_gig = streams.pop(GigAggregate.kind, {})
        gigs = catalog.find_many(GigAggregate, by_gig)
        for id, gig in gigs.items():
            left = gig.undo(_facts(by_gig[id]), self._later(gig, by_gig[id]))
            note_left(self._task.saved, [Remark(name=gig.state.details.name or "", what=what) for what in left])
        save_gigs(catalog, self._task.caller, *gigs.values(), summary=self._task.saved["summary"])
        by_track = streams.pop(TrackAggregate.kind, {})
        tracks = catalog.find_many(TrackAggregate, by_track)
        for id, track in tracks.items():
            if left := track.undo(_facts(by_track[id]), self._later(track, by_track[id])):
                note_left(
                    self._task.saved, [Remark(track_id=id, name=track_name(track.state), what=what) for what in left]
                )
        self._save(*tracks.values())
        assert not streams, f"There is no undo for {', '.join(streams)}"

    def _read(self, positions: Sequence[int]) -> Iterator[Record[Any]]:
        """The records at these falling positions. Each unbroken stretch is one query."""
        for _, group in groupby(enumerate(positions), key=sum):
            stretch = [position for _, position in group]
            found = self._catalog.database.recorder.select_notifications(stretch[-1], len(stretch), stop=stretch[0])
            yield from (decode_record(stored.topic, stored.state) for stored in reversed(found))

    def _later(self, aggregate: Aggregate, records: Records) -> list[Any]:
        """What people have done to it since, and have not undone."""
        oldest = records[-1].originator_version
        if aggregate.version == oldest + len(records) - 1:
            return []
        facts = [fact for fact in _facts(self._catalog.records(aggregate, oldest)) if fact.action]
        standing = self._catalog.actions.standing(self._workspace, {fact.action for fact in facts} - {self._target_id})
        return [fact for fact in facts if fact.action in standing]

    def _save(self, *aggregates: Aggregate) -> None:
        self._catalog.save_action(self._task.caller, *aggregates, summary=self._task.saved["summary"])

    def _row(self, id: str) -> ActionRow:
        if not (row := self._catalog.actions.find(self._workspace, id)):
            raise not_found("action")
        return row


def _facts(records: Records) -> list[Any]:
    return [record.event for record in records]


# It shares a lane with bulk edits, so that it never overtakes the edit that it is to undo.
UNDO = TaskKind("undo", UndoAction, lambda task: Undo(task).run(), lane="edits")
