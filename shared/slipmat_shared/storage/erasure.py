"""Erases deleted workspaces from a service's store: their events, and their rows in every table.

Nothing here names a kind of event or a service's table, so whatever a feature stores is erased too. The log keeps only
the events that say that a workspace was deleted or erased, which hold nothing but random ids.
"""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

import structlog

from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.workspaces import WorkspaceDeleted, WorkspaceErased
from slipmat_shared.storage.database import marks
from slipmat_shared.storage.migrations import Migration

if TYPE_CHECKING:
    from slipmat_shared.storage.service import Service

log = structlog.get_logger()

GRACE_SECONDS = 30
"""Work that was under way gets this long to notice the deletion, and to end."""
ROUND_SECONDS = 10
EVENTS_PER_SEARCH = 5000
STREAMS_PER_COMMIT = 100
ROWS_PER_COMMIT = 1000

# A row stays for ever, since it also turns away whatever arrives late.
MIGRATION = Migration(
    "runtime/erasures",
    """
    CREATE TABLE erasures (
        deleted_workspace TEXT PRIMARY KEY, due_at DOUBLE PRECISION NOT NULL, dropped_through BIGINT NOT NULL,
        searched_through BIGINT
    );
    ALTER TABLE replies ADD COLUMN workspace TEXT;
    """,
)

# A record names its workspace before its event, so the search need not fetch whole events.
_ENVELOPE_BYTES = 600
_WORKSPACE = re.compile(rb'"workspace":"([^"]*)"')
_KEPT_TOPICS = (WorkspaceDeleted.topic(), WorkspaceErased.topic())


class Erasures:
    def __init__(self, service: "Service") -> None:
        self._service = service
        self._execute = service.database.execute

    def schedule(self, workspace: str) -> None:
        """Call it in a transaction, once the service has done all else that a deletion asks of it."""
        for task in self._service.tasks.waiting(workspace):
            self._service.tasks.cancel(workspace, task.id)
        row = workspace, self._service.now() + GRACE_SECONDS, self._service.head()
        self._execute("INSERT INTO erasures VALUES (?, ?, ?, NULL) ON CONFLICT DO NOTHING", *row)

    def closed(self, workspaces: Collection[str]) -> set[str]:
        """Those that are past their grace. Nothing more is stored for them."""
        if not workspaces:
            return set()
        query = f"SELECT deleted_workspace, due_at FROM erasures WHERE deleted_workspace IN ({marks(workspaces)})"
        return {workspace for workspace, due_at in self._execute(query, *workspaces) if due_at <= self._service.now()}

    def erase_due(self) -> None:
        """One search of the log serves all new deletions. Earlier ones are looked for only in what is new."""
        service, head = self._service, self._service.head()
        query = (
            "SELECT deleted_workspace, dropped_through, searched_through FROM erasures "
            "WHERE due_at <= ? AND (searched_through IS NULL OR searched_through < ?)"
        )
        searched = {
            workspace: through
            for workspace, dropped_through, through in self._execute(query, service.now(), head)
            if through is not None or service.has_acted_on(dropped_through)
        }
        if not searched:
            return
        streams = self._find_streams(searched, min(through or 0 for through in searched.values()), head)
        for workspace, through in searched.items():
            if through is None or workspace in streams:
                self._erase(workspace, streams.get(workspace, set()))
        with service.transaction():
            note = "UPDATE erasures SET searched_through = ? WHERE deleted_workspace = ?"
            service.database.execute_many(note, [(head, workspace) for workspace in searched])

    def _find_streams(self, workspaces: Collection[str], after: int, through: int) -> dict[str, set[str]]:
        streams: dict[str, set[str]] = {}
        query = (
            f"SELECT originator_id, substr(state, 1, {_ENVELOPE_BYTES}) FROM stored_events "
            f"WHERE {self._service.database.position_column} BETWEEN ? AND ? AND topic NOT IN ({marks(_KEPT_TOPICS)})"
        )
        for start in range(after, through, EVENTS_PER_SEARCH):
            last = min(start + EVENTS_PER_SEARCH, through)
            for stream, envelope in self._execute(query, start + 1, last, *_KEPT_TOPICS):
                if (named := _WORKSPACE.search(envelope)) and (workspace := named[1].decode()) in workspaces:
                    streams.setdefault(workspace, set()).add(stream)
        return streams

    def _erase(self, workspace: str, streams: set[str]) -> None:
        """Rows go first, since they lead to streams. A stream goes whole, so nobody loads half of one."""
        service, row_id = self._service, self._service.database.row_id_column
        for table, condition in service.workspace_tables().items():
            some = f"SELECT {row_id} FROM {table} WHERE {condition} LIMIT {ROWS_PER_COMMIT}"
            while True:
                with service.transaction():
                    if not self._execute(f"DELETE FROM {table} WHERE {row_id} IN ({some}) RETURNING 1", workspace):
                        break
        with service.transaction():
            # This also keeps the log's end from moving back, which followers could not bear.
            service.announce(workspace, WorkspaceErased())
        for chunk in in_batches(sorted(streams), STREAMS_PER_COMMIT):
            with service.transaction():
                self._execute(f"DELETE FROM stored_events WHERE originator_id IN ({marks(chunk)})", *chunk)
        log.info("workspace_erased", service=service.source.value, workspace=workspace, streams=len(streams))
