"""Takes in a workspace from another Slipmat: its events, and its rows of every table.

Nothing here names a kind of event or a service's table, so whatever a feature stores is moved too. A service adapts
only what is tied to a place, through the hooks of `Service`. Methods that write belong inside a transaction.
"""

from typing import TYPE_CHECKING, Any

import msgspec
from eventsourcing.persistence import StoredEvent
from msgspec import Raw
from msgspec.structs import replace

from slipmat_shared.contracts.messages import Caller, Record, decode_record, new_id
from slipmat_shared.contracts.moves import MOVED, Events, MoveOutline, MoveState, Rows
from slipmat_shared.contracts.workspaces import EMBEDDED_USER, EMBEDDED_WORKSPACE
from slipmat_shared.errors import Refusal, conflict, invalid
from slipmat_shared.storage.database import marks
from slipmat_shared.storage.migrations import Migration

if TYPE_CHECKING:
    from slipmat_shared.storage.service import Service

MIGRATION = Migration(
    "runtime/moves",
    """
    CREATE TABLE moves (
        workspace TEXT PRIMARY KEY, backup TEXT NOT NULL, copy TEXT NOT NULL, parts BIGINT NOT NULL,
        finished INTEGER NOT NULL
    )
    """,
)

_RUNTIME_TABLES = ("effects", "moves", "parked", "replies", "snapshots", "task_requests", "tasks")
"""They hold shortcuts and unfinished work, and a workspace moves only when it is at rest."""

_decode_envelope = msgspec.json.Decoder(Record[Raw]).decode  # type: ignore[type-var]


class Moves:
    def __init__(self, service: "Service") -> None:
        self._service = service
        self._execute = service.database.execute

    def is_under_way(self, workspace: str) -> bool:
        return bool(self._execute("SELECT 1 FROM moves WHERE workspace = ? AND finished = 0", workspace))

    def tables(self) -> dict[str, str]:
        """Those that move, each with its condition for one workspace's rows."""
        staying = (*_RUNTIME_TABLES, *self._service.unmoved_tables)
        return {table: where for table, where in self._service.workspace_tables().items() if table not in staying}

    def begin(self, workspace: str, outline: MoveOutline, *, only_check: bool) -> MoveState:
        tables = self.tables()
        earlier = self._execute("SELECT backup, copy, parts, finished FROM moves WHERE workspace = ?", workspace)
        for backup, copy, parts, finished in earlier:
            if backup != outline.backup or not (finished or copy == outline.copy):
                raise _not_empty()
            return MoveState([*tables], parts, bool(finished), resumed=True)
        theirs = outline.stores.get(self._service.source)
        if not theirs or {*theirs.migrations} != {name for (name,) in self._execute("SELECT name FROM migrations")}:
            raise conflict("other_release", "Run the same release of Slipmat as the server, and try again.")
        if any(self._execute(f"SELECT 1 FROM {name} WHERE {own} LIMIT 1", workspace) for name, own in tables.items()):
            raise _not_empty()
        if theirs.first_stream and self._latest([_renamed(theirs.first_stream, Caller(workspace))], workspace):
            raise _not_empty()
        self._service.check_move(outline)
        if not only_check:
            self._execute("INSERT INTO moves VALUES (?, ?, ?, 0, 0)", workspace, outline.backup, outline.copy)
        return MoveState([*tables])

    def receive(self, caller: Caller, number: int, part: bytes) -> None:
        state = self._execute("SELECT parts FROM moves WHERE workspace = ? AND finished = 0", caller.workspace)
        if not state or number > state[0][0]:
            raise no_move()
        if number < state[0][0]:
            return
        try:
            content = msgspec.msgpack.decode(part, type=Events | Rows)
            if isinstance(content, Events):
                self._store_events(caller, content)
            else:
                self._store_rows(caller, content)
        except msgspec.DecodeError as error:
            raise _bad_part(str(error)) from error
        self._execute("UPDATE moves SET parts = parts + 1 WHERE workspace = ?", caller.workspace)

    def finish(self, workspace: str) -> None:
        if not self._execute("UPDATE moves SET finished = 1 WHERE workspace = ? RETURNING 1", workspace):
            raise no_move()

    def _store_events(self, caller: Caller, part: Events) -> None:
        service, records, stored = self._service, [], []
        for topic, data in part.records:
            old = _decode_envelope(data)
            envelope = replace(
                old,
                source=service.source,
                originator_id=_renamed(old.originator_id, caller),
                workspace=caller.workspace,
                user=old.user and caller.user,
                correlation_id=MOVED,
            )
            data = msgspec.json.encode(envelope)
            decoded = decode_record(topic, data)
            record = service.moved_record(decoded)
            if record is not decoded:
                topic, data = record.event.topic(), msgspec.json.encode(record)
            records.append(record)
            stored.append(StoredEvent(record.originator_id, record.originator_version, topic, data))
        if not records:
            return
        self._make_way(records, caller.workspace)
        service.database.recorder.insert_events(stored)
        service.index_moved_events(records, first_position=service.head() - len(records) + 1)
        service.call_after_commit(service.on_commit)

    def _make_way(self, records: list[Record[Any]], workspace: str) -> None:
        """Each event must continue its stream. Where the workspace has begun one of its own, the moved one wins."""
        versions = self._latest(list({record.originator_id for record in records}), workspace)
        for record in records:
            stream = record.originator_id
            if record.originator_version == 1 and versions.pop(stream, 0) > 0:
                rename = "UPDATE stored_events SET originator_id = ? WHERE originator_id = ?"
                self._execute(rename, f"replaced/{new_id()}", stream)
                self._execute("DELETE FROM snapshots WHERE stream = ?", stream)
            if record.originator_version != versions.get(stream, 0) + 1:
                raise _bad_part("an event is out of order")
            versions[stream] = record.originator_version

    def _latest(self, streams: list[str], workspace: str) -> dict[str, int]:
        """The versions of those that exist. Refuses if one is another workspace's."""
        latest = [_decode_envelope(state) for *_, state in self._service.latest_events(streams)]
        if any(record.workspace != workspace for record in latest):
            detail = "This library is in another workspace on this server. Delete that one, and try again in a minute."
            raise conflict("moved_already", detail)
        return {record.originator_id: record.originator_version for record in latest}

    def _store_rows(self, caller: Caller, part: Rows) -> None:
        known = self._service.database.tables()
        if part.table not in self.tables() or sorted(part.columns) != sorted(known[part.table]):
            raise _bad_part("it names a table or a column that does not move")
        rows = []
        for cells in part.rows:
            if len(cells) != len(part.columns):
                raise _bad_part("a row has the wrong length")
            row = dict(zip(part.columns, cells, strict=True))
            row |= {"workspace": caller.workspace, "user_id": row.get("user_id") and caller.user}
            row = self._service.moved_row(part.table, row)
            rows.append([row[column] for column in part.columns])
        insert = f"INSERT INTO {part.table} ({', '.join(part.columns)}) VALUES ({marks(part.columns)})"
        self._service.database.execute_many(f"{insert} ON CONFLICT DO NOTHING", rows)


def _renamed(stream: str, caller: Caller) -> str:
    """Ids are random and stay, unless they are made of the workspace's or the user's."""
    names = {EMBEDDED_WORKSPACE: caller.workspace, EMBEDDED_USER: caller.user}
    return "/".join(names.get(part) or part for part in stream.split("/"))


def no_move() -> Refusal:
    return conflict("no_move", "No move is waiting for this. Run `slipmat restore --to` again.")


def _not_empty() -> Refusal:
    detail = "A library can move only into an unused workspace. Delete this one, or use another account."
    return conflict("workspace_not_empty", detail)


def _bad_part(why: str) -> Refusal:
    return invalid("bad_part", f"This part of the move cannot be taken in: {why}.")
