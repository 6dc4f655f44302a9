"""Effects that transactions have asked for, and that have not been done yet. Methods that write belong in one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from slipmat_shared import logs
from slipmat_shared.contracts.messages import Effect, new_id
from slipmat_shared.contracts.parked import AT_ONCE, Parked
from slipmat_shared.storage.migrations import Migration

if TYPE_CHECKING:
    from slipmat_shared.storage.service import Service

CLAIM_SECONDS = 120
CLAIMED_TOGETHER = 100

MIGRATION = Migration(
    "runtime/effects",
    """
    CREATE TABLE effects (
        id TEXT PRIMARY KEY, workspace TEXT NOT NULL, topic TEXT NOT NULL, effect BYTEA NOT NULL,
        correlation_id TEXT NOT NULL, failure BYTEA, due_at DOUBLE PRECISION NOT NULL
    );
    CREATE INDEX effects_by_time ON effects (due_at);
    CREATE INDEX effects_failed ON effects (workspace) WHERE failure IS NOT NULL;
    """,
)


class DueEffect(NamedTuple):
    id: str
    workspace: str
    topic: str
    effect: bytes
    correlation_id: str
    failure: Parked | None


class Effects:
    def __init__(self, service: "Service") -> None:
        self._service = service
        self._execute = service.database.execute
        self.on_change: list[Callable[[], object]] = []
        """Called after a commit that makes an effect due."""

    def add(self, workspace: str, effect: Effect) -> None:
        """The host runs its handler once this has committed: at least once, and in no fixed order."""
        self._execute(
            "INSERT INTO effects (id, workspace, topic, effect, correlation_id, due_at) VALUES (?, ?, ?, ?, ?, ?)",
            new_id(),
            workspace,
            effect.topic(),
            msgspec.json.encode(effect),
            logs.current_cause()[0],
            AT_ONCE,
        )
        self._service.call_after_commit(self.on_change)

    def any_due(self) -> bool:
        return bool(self._execute("SELECT 1 FROM effects WHERE due_at <= ? LIMIT 1", self._service.now()))

    def claim_due(self) -> list[DueEffect]:
        """Other replicas leave these alone for a while."""
        now = self._service.now()
        rows = self._execute(
            "UPDATE effects SET due_at = ? WHERE id IN (SELECT id FROM effects WHERE due_at <= ? LIMIT ?) "
            "RETURNING id, workspace, topic, effect, correlation_id, failure",
            now + CLAIM_SECONDS,
            now,
            CLAIMED_TOGETHER,
        )
        return [
            DueEffect(id, workspace, topic, effect, cause, failure and msgspec.json.decode(failure, type=Parked))
            for id, workspace, topic, effect, cause, failure in rows
        ]

    def done(self, id: str) -> None:
        self._execute("DELETE FROM effects WHERE id = ?", id)

    def failed(self, id: str, failure: Parked) -> None:
        statement = "UPDATE effects SET failure = ?, due_at = ? WHERE id = ?"
        self._execute(statement, msgspec.json.encode(failure), failure.retry_at, id)

    def failures(self, workspace: str) -> dict[str, Parked]:
        """By the effect's id."""
        rows = self._execute("SELECT id, failure FROM effects WHERE workspace = ? AND failure IS NOT NULL", workspace)
        return {id: msgspec.json.decode(failure, type=Parked) for id, failure in rows}

    def count_failures(self) -> int:
        return int(self._execute("SELECT count(*) FROM effects WHERE failure IS NOT NULL")[0][0])

    def make_all_due(self) -> None:
        self._execute("UPDATE effects SET due_at = ?", AT_ONCE)
