"""The tables behind Activity: a row for each action, and where in the log its facts lie."""

from collections.abc import Callable, Collection, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

import msgspec

from slipmat_catalog.wording import storable
from slipmat_shared import logs
from slipmat_shared.contracts.activity import Action, ActionKind, ActionPage, ListActions, NextStep
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.storage.database import marks
from slipmat_shared.storage.migrations import Migration
from slipmat_shared.storage.service import Service
from slipmat_shared.wording import counted

MIGRATION = Migration(
    "actions",
    """
    CREATE TABLE actions (
        workspace TEXT NOT NULL, id TEXT NOT NULL, number BIGINT NOT NULL, at DOUBLE PRECISION NOT NULL,
        user_id TEXT, kind TEXT NOT NULL, what TEXT NOT NULL, subject TEXT, subject_id TEXT,
        tracks BIGINT NOT NULL, crates BIGINT NOT NULL, videos BIGINT NOT NULL,
        undoes TEXT, undone INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (workspace, id)
    );
    CREATE UNIQUE INDEX actions_in_order ON actions (workspace, number);
    CREATE TABLE action_facts (
        workspace TEXT NOT NULL, action TEXT NOT NULL, first BIGINT NOT NULL, last BIGINT NOT NULL
    );
    CREATE INDEX action_facts_by_action ON action_facts (workspace, action);
    CREATE TABLE action_entries (workspace TEXT NOT NULL, action TEXT NOT NULL, entries BYTEA NOT NULL);
    CREATE INDEX action_entries_by_action ON action_entries (workspace, action);
    """,
)
GIGS_MIGRATION = Migration("actions_on_gigs", "ALTER TABLE actions ADD COLUMN gigs BIGINT NOT NULL DEFAULT 0")


class Step(NamedTuple):
    """What one commit adds to an action. The first one words it."""

    what: str
    subject: str | None = None
    """The name of the track or crate, which is shown if the action changes no other."""
    subject_id: str | None = None
    tracks: int = 0
    crates: int = 0
    videos: int = 0
    gigs: int = 0


class RemovedEntries(msgspec.Struct, frozen=True):
    """Tracks and videos that an action removed or restored. The library undoes that, since it has their files."""

    ids: list[str]
    trashed: bool = False


class ActionRow(NamedTuple):
    id: str
    number: int
    at: float
    user_id: str | None
    kind: str
    what: str
    subject: str | None
    subject_id: str | None
    tracks: int
    crates: int
    videos: int
    gigs: int
    undoes: str | None
    undone: int

    @property
    def changed(self) -> int:
        return self.tracks + self.crates + self.videos + self.gigs

    @property
    def summary(self) -> str:
        if self.undoes:
            return self.what
        if self.subject and self.changed == 1:
            return f"{self.subject}: {self.what}"
        numbers = {"track": self.tracks, "video": self.videos, "crate": self.crates, "gig": self.gigs}
        counts = ", ".join(counted(number, noun) for noun, number in numbers.items() if number)
        return f"{self.what} ({counts})" if counts else self.what

    def shown(self) -> Action:
        return Action(
            id=self.id,
            at=datetime.fromtimestamp(self.at, UTC),
            user=self.user_id,
            summary=self.summary,
            kind=ActionKind(self.kind),
            undoable=self.kind != ActionKind.FINAL and not self.undone,
            undone=bool(self.undone),
            undoes=self.undoes,
            tracks=self.tracks,
            crates=self.crates,
            gigs=self.gigs,
            track_id=self.subject_id if (self.tracks, self.crates) == (1, 0) else None,
            crate_id=self.subject_id if (self.tracks, self.crates) == (0, 1) else None,
            gig_id=self.subject_id if self.gigs == self.changed == 1 else None,
        )


def action_id(caller: Caller) -> str:
    """A program on the bus may name no action. Its request is then one."""
    return caller.action or logs.current_cause()[0]


class Actions:
    def __init__(self, catalog: Service) -> None:
        self._catalog = catalog

    def add(self, caller: Caller, step: Step, kind: ActionKind = ActionKind.EDIT) -> None:
        """Begin the caller's action, or go on with it. One that grows after it was undone can be undone again."""
        self._execute(
            "INSERT INTO actions (workspace, id, number, at, user_id, kind, what, subject, subject_id, tracks, crates, "
            "videos, gigs) VALUES (?, ?, (SELECT coalesce(max(number), 0) + 1 FROM actions WHERE workspace = ?), "
            "?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (workspace, id) DO UPDATE SET undone = 0, "
            "tracks = actions.tracks + excluded.tracks, crates = actions.crates + excluded.crates, "
            "videos = actions.videos + excluded.videos, gigs = actions.gigs + excluded.gigs, "
            "subject_id = coalesce(actions.subject_id, excluded.subject_id)",
            *(caller.workspace, action_id(caller), caller.workspace, self._catalog.now(), caller.user, kind.value),
            *(storable(step.what), step.subject and storable(step.subject), step.subject_id),
            *(step.tracks, step.crates, step.videos, step.gigs),
        )

    def add_facts(self, caller: Caller, first: int, last: int) -> None:
        self._execute("INSERT INTO action_facts VALUES (?, ?, ?, ?)", caller.workspace, action_id(caller), first, last)

    def add_entries(self, caller: Caller, entries: RemovedEntries) -> None:
        row = (caller.workspace, action_id(caller), msgspec.json.encode(entries))
        self._execute("INSERT INTO action_entries VALUES (?, ?, ?)", *row)

    def positions(self, workspace: str, id: str) -> list[int]:
        """Where its facts lie in the log, newest first."""
        spans = "SELECT first, last FROM action_facts WHERE workspace = ? AND action = ? ORDER BY first DESC"
        return [at for first, last in self._execute(spans, workspace, id) for at in range(last, first - 1, -1)]

    def entries(self, workspace: str, id: str) -> list[RemovedEntries]:
        rows = self._execute("SELECT entries FROM action_entries WHERE workspace = ? AND action = ?", workspace, id)
        return [msgspec.json.decode(entries, type=RemovedEntries) for (entries,) in rows]

    def entries_since(self, workspace: str, row: ActionRow) -> set[str]:
        """The entries to which later work that still stands has done the same again."""
        later = "workspace = ? AND kind = ? AND number > ? AND undone = 0 AND undoes IS NULL"
        rows = self._rows(later, workspace, row.kind, row.number)
        return {id for other in rows for part in self.entries(workspace, other.id) for id in part.ids}

    def was_trashed(self, workspace: str, row: ActionRow) -> bool:
        """Whether the removal that this action goes back to moved the files to the trash."""
        return any(part.trashed for part in self.entries(workspace, self._chain(workspace, row)[-1].id))

    def close_purged(self, workspace: str, is_purged: Callable[[list[str]], bool]) -> None:
        """A removal can no longer be undone once all of it has gone for good."""
        for row in self._rows("workspace = ? AND kind = ? AND undone = 0", workspace, ActionKind.REMOVAL.value):
            if (noted := self.entries(workspace, row.id)) and all(is_purged(part.ids) for part in noted):
                self.make_final(workspace, row.id)

    def make_final(self, workspace: str, id: str) -> None:
        self._execute(
            "UPDATE actions SET kind = ? WHERE workspace = ? AND id = ?", ActionKind.FINAL.value, workspace, id
        )

    def find(self, workspace: str, id: str) -> ActionRow | None:
        return next(iter(self._rows("workspace = ? AND id = ?", workspace, storable(id))), None)

    def began(self, caller: Caller) -> float | None:
        row = self.find(caller.workspace, action_id(caller))
        return row and row.at

    def standing(self, workspace: str, ids: Collection[str]) -> set[str]:
        """Those of the actions that are work in their own right, and have not been undone."""
        own = f"workspace = ? AND undone = 0 AND undoes IS NULL AND id IN ({marks(list(ids))})"
        return {row.id for row in self._rows(own, workspace, *ids)} if ids else set()

    def begin_undo(self, caller: Caller, target: ActionRow) -> None:
        """List the undo at once, so that whatever it causes in any service is counted as a part of it."""
        chain = self._chain(caller.workspace, target)
        what = f"{'Undid' if len(chain) % 2 else 'Redid'}: {chain[-1].summary}"
        opposite = {ActionKind.REMOVAL: ActionKind.RESTORATION, ActionKind.RESTORATION: ActionKind.REMOVAL}
        opposite[ActionKind.TAG_WRITE] = ActionKind.TAG_WRITE
        self.add(caller, Step(what), opposite.get(ActionKind(target.kind), ActionKind.EDIT))
        link = "UPDATE actions SET undoes = ? WHERE workspace = ? AND id = ?"
        self._execute(link, target.id, caller.workspace, action_id(caller))

    def mark_undone(self, workspace: str, target: ActionRow) -> None:
        """Undoing an undo makes the action before it stand again."""
        for distance, row in enumerate(self._chain(workspace, target)):
            mark = "UPDATE actions SET undone = ? WHERE workspace = ? AND id = ?"
            self._execute(mark, int(distance % 2 == 0), workspace, row.id)

    def forget(self, workspace: str, id: str) -> None:
        self._execute("DELETE FROM actions WHERE workspace = ? AND id = ?", workspace, id)

    def forget_workspace(self, workspace: str) -> None:
        for table in ("actions", "action_facts", "action_entries"):
            self._execute(f"DELETE FROM {table} WHERE workspace = ?", workspace)

    def page(self, caller: Caller, query: ListActions) -> ActionPage:
        where, values = "workspace = ?", [caller.workspace]
        if query.mine and caller.user:
            where, values = f"{where} AND user_id = ?", [*values, caller.user]
        if query.next:
            rows = self._next(query.next, where, values)
            return ActionPage([(row.number, row.shown()) for row in rows], len(rows))
        [(total,)] = self._execute(f"SELECT count(*) FROM actions WHERE {where}", *values)
        before = 2**62 if query.before is None else query.before
        rows = self._rows(f"{where} AND number < ? ORDER BY number DESC LIMIT ?", *values, before, query.limit)
        return ActionPage([(row.number, row.shown()) for row in rows], total)

    def _next(self, step: NextStep, where: str, values: Sequence[str]) -> list[ActionRow]:
        """Undo goes back through a person's own work. Redo takes back the undos that no new work has followed."""
        work, latest = f"{where} AND undoes IS NULL", "ORDER BY number DESC LIMIT 1"
        if step is NextStep.UNDO:
            return self._rows(f"{work} AND undone = 0 AND kind != ? {latest}", *values, ActionKind.FINAL.value)
        since = max((row.number for row in self._rows(f"{work} {latest}", *values)), default=0)
        undos = "undoes IN (SELECT id FROM actions WHERE workspace = ? AND undoes IS NULL AND undone = 1)"
        return self._rows(f"{where} AND undone = 0 AND number > ? AND {undos} {latest}", *values, since, values[0])

    def _chain(self, workspace: str, row: ActionRow) -> list[ActionRow]:
        """The action, the one that it undid, and so on back to the work itself."""
        chain = [row]
        while chain[-1].undoes and (earlier := self.find(workspace, chain[-1].undoes)):
            chain.append(earlier)
        return chain

    def _rows(self, where: str, *values: object) -> list[ActionRow]:
        columns = ", ".join(ActionRow._fields)
        return [ActionRow(*row) for row in self._execute(f"SELECT {columns} FROM actions WHERE {where}", *values)]

    def _execute(self, statement: str, *values: object) -> list[Sequence[Any]]:
        return self._catalog.database.execute(statement, *values)
