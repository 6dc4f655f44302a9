"""Long work that has not ended. A row outlives a crash, and its lease says which replica is working on it.

`messaging.task_runner` does the work. Methods here that write belong inside a transaction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import msgspec

from slipmat_shared import logs
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationProgressed, OperationStatus
from slipmat_shared.contracts.strict import strict_decoder
from slipmat_shared.errors import Refusal, conflict
from slipmat_shared.storage.migrations import Migration

if TYPE_CHECKING:
    from slipmat_shared.storage.service import Service

Request = TypeVar("Request")

LEASE_SECONDS = 30

# A request may name 100,000 tracks. It has a table of its own, so that a heartbeat does not write it again.
MIGRATION = Migration(
    "runtime/tasks",
    """
    CREATE TABLE tasks (
        id TEXT PRIMARY KEY, number BIGINT NOT NULL, kind TEXT NOT NULL, lane TEXT NOT NULL, workspace TEXT NOT NULL,
        user_id TEXT, action TEXT, correlation_id TEXT NOT NULL, starts BIGINT NOT NULL DEFAULT 0,
        attempts BIGINT NOT NULL DEFAULT 0, ended INTEGER NOT NULL DEFAULT 0, token TEXT,
        expires_at DOUBLE PRECISION NOT NULL DEFAULT 0, chunked BIGINT NOT NULL DEFAULT 0, saved BYTEA
    );
    CREATE TABLE task_requests (id TEXT PRIMARY KEY, request BYTEA NOT NULL);
    """,
)


@dataclass(frozen=True, eq=False)
class TaskKind(Generic[Request]):
    name: str
    """The `kind` of its operations."""
    request: type[Request]
    run: Callable[[Any], object]
    """Is given a `Task`, outside any transaction, and returns the operation's result."""
    max_attempts: int = 3
    """A crash uses one up. A clean stop does not, and an error ends the task at once."""
    max_waiting: int = 20
    lane: str | None = None
    """A workspace runs one task of a lane at a time, the oldest first. By default each kind has its own."""
    after: Callable[[Any], None] | None = None
    """Is given the `Task` once it has ended in any way, to remove its files. It may be called more than once."""


class TaskRow(NamedTuple):
    id: str
    kind: str
    lane: str
    workspace: str
    user_id: str | None
    action: str | None
    correlation_id: str
    starts: int
    attempts: int
    ended: int
    """An ended task keeps its row, and its lane, until its thread has stopped and tidied up."""
    token: str | None
    expires_at: float
    chunked: int
    """How many items its committed chunks have covered."""

    def failed(self, refusal: Refusal) -> Operation:
        failed = OperationStatus.FAILED
        return Operation(id=self.id, kind=self.kind, status=failed, reason=refusal.reason, detail=refusal.detail)


_SELECT = f"SELECT {', '.join(TaskRow._fields)} FROM tasks"


class Tasks:
    def __init__(self, service: "Service") -> None:
        self._service = service
        self._execute = service.database.execute
        self.on_change: list[Callable[[], object]] = []
        """Called after a commit that leaves the runner something to do."""

    def submit(self, caller: Caller, kind: TaskKind[Request], request: Request, *, id: str | None = None) -> str:
        """Returns the id of the operation that callers can follow."""
        if sum(row.kind == kind.name for row in self.waiting(caller.workspace)) >= kind.max_waiting:
            raise Refusal(429, "too_many_tasks", f"{kind.max_waiting} of these are waiting already. Try again later.")
        id = id or new_id()
        [(last_number,)] = self._execute("SELECT coalesce(max(number), 0) FROM tasks")
        self._execute(
            "INSERT INTO tasks (id, number, kind, lane, workspace, user_id, action, correlation_id) "
            "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            id,
            last_number + 1,
            kind.name,
            f"{caller.workspace}/{kind.lane or kind.name}",
            caller.workspace,
            caller.user,
            caller.action,
            logs.current_cause()[0],
        )
        self._execute("INSERT INTO task_requests (id, request) VALUES (?, ?)", id, msgspec.json.encode(request))
        self._service.announce(caller.workspace, OperationProgressed(Operation(id=id, kind=kind.name)))
        self._service.call_after_commit(self.on_change)
        return id

    def cancel(self, workspace: str, id: str) -> bool:
        """False if the workspace has no such task, or it has ended. Chunks that were committed stay."""
        row = next((row for row in self.waiting(workspace) if row.id == id), None)
        if row:
            self.end(row, row.failed(conflict("cancelled", "It was cancelled.")))
        return row is not None

    def waiting(self, workspace: str | None = None) -> list[TaskRow]:
        """Those that have not ended, running or not, the oldest first."""
        if workspace is None:
            return self._rows("WHERE ended = 0")
        return self._rows("WHERE ended = 0 AND workspace = ?", workspace)

    def request(self, kind: TaskKind[Request], id: str) -> Request | None:
        """None once the task is gone."""
        rows = self._execute("SELECT request FROM task_requests WHERE id = ?", id)
        return strict_decoder(kind.request, f"a waiting {kind.name}")(rows[0][0]) if rows else None

    def take_over(self) -> None:
        """For a process that knows itself to be the only one: no lease is worth waiting for."""
        with self._service.transaction():
            self._execute("UPDATE tasks SET token = NULL, expires_at = 0")

    def startable(self) -> list[TaskRow]:
        """The oldest task of each lane, unless a replica holds its lease."""
        oldest: dict[str, TaskRow] = {}
        for row in self._rows(""):
            oldest.setdefault(row.lane, row)
        return [row for row in oldest.values() if row.expires_at <= self._service.now()]

    def claim(self, id: str) -> TaskRow | None:
        """Begin an attempt under a new token. None if another replica got there first."""
        now = self._service.now()
        claimed = self._execute(
            "UPDATE tasks SET token = ?, expires_at = ?, starts = starts + 1, attempts = attempts + 1 "
            "WHERE id = ? AND expires_at <= ? RETURNING id",
            new_id(),
            now + LEASE_SECONDS,
            id,
            now,
        )
        return self._rows("WHERE id = ?", id)[0] if claimed else None

    def holds(self, row: TaskRow) -> bool:
        """Whether this attempt may go on. A lease that lapsed while a laptop slept still counts if nobody took it."""
        return bool(self._rows("WHERE id = ? AND token = ? AND ended = 0", row.id, row.token))

    def renew(self, row: TaskRow) -> None:
        expires_at = self._service.now() + LEASE_SECONDS
        self._execute("UPDATE tasks SET expires_at = ? WHERE id = ? AND token = ?", expires_at, row.id, row.token)

    def saved(self, id: str) -> dict[str, Any]:
        rows = self._execute("SELECT saved FROM tasks WHERE id = ? AND saved IS NOT NULL", id)
        return msgspec.json.decode(rows[0][0], type=dict[str, Any]) if rows else {}

    def save(self, id: str, chunked: int, saved: dict[str, Any]) -> None:
        self._execute("UPDATE tasks SET chunked = ?, saved = ? WHERE id = ?", chunked, msgspec.json.encode(saved), id)

    def hand_back(self, row: TaskRow) -> None:
        """Leave the task for the next start, without using up an attempt."""
        self._execute(
            "UPDATE tasks SET token = NULL, expires_at = 0, attempts = attempts - 1 WHERE id = ? AND token = ?",
            row.id,
            row.token,
        )

    def end(self, row: TaskRow, outcome: Operation) -> None:
        self._execute("UPDATE tasks SET ended = 1 WHERE id = ?", row.id)
        self._service.announce(row.workspace, OperationEnded(outcome))
        self._service.call_after_commit(self.on_change)

    def has_ended(self, row: TaskRow) -> bool:
        """Whether it is for this attempt to tidy up."""
        return bool(self._rows("WHERE id = ? AND token = ? AND ended = 1", row.id, row.token))

    def forget(self, id: str) -> None:
        self._execute("DELETE FROM tasks WHERE id = ?", id)
        self._execute("DELETE FROM task_requests WHERE id = ?", id)

    def _rows(self, where: str, *parameters: object) -> list[TaskRow]:
        return [TaskRow(*row) for row in self._execute(f"{_SELECT} {where} ORDER BY number", *parameters)]
