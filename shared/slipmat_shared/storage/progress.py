"""How far each running operation has got. Progress overwrites a row, since it is not history."""

from slipmat_shared.contracts.operations import Progress
from slipmat_shared.storage.database import Database
from slipmat_shared.storage.migrations import Migration

MIGRATION = Migration(
    "runtime/progress", "CREATE TABLE progress (operation_id TEXT PRIMARY KEY, done BIGINT NOT NULL, total BIGINT)"
)


class ProgressRows:
    def __init__(self, database: Database) -> None:
        self._database = database

    def set(self, operation_id: str, done: int, total: int | None) -> None:
        """Call it in a transaction. The row goes when the operation's end is announced."""
        self._database.execute(
            "INSERT INTO progress (operation_id, done, total) VALUES (?, ?, ?) "
            "ON CONFLICT (operation_id) DO UPDATE SET done = excluded.done, total = excluded.total",
            operation_id,
            done,
            total,
        )

    def get(self, operation_id: str) -> Progress | None:
        rows = self._database.execute("SELECT done, total FROM progress WHERE operation_id = ?", operation_id)
        return Progress(*rows[0]) if rows else None

    def forget(self, operation_id: str) -> None:
        self._database.execute("DELETE FROM progress WHERE operation_id = ?", operation_id)
