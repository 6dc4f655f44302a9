"""Where a workspace stands still in a log that this service follows. Methods that write belong in a transaction.

No event is copied. The follower's cursor goes on for other workspaces, and a retry reads the log again from here.
"""

from collections.abc import Callable

import msgspec

from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.parked import Parked
from slipmat_shared.storage.database import Database
from slipmat_shared.storage.migrations import Migration

MIGRATION = Migration(
    "runtime/parked",
    """
    CREATE TABLE parked (
        source TEXT NOT NULL, workspace TEXT NOT NULL, state BYTEA NOT NULL, PRIMARY KEY (source, workspace)
    )
    """,
)


class ParkedRows:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.on_change: list[Callable[[], object]] = []
        """Called after a commit that parks an event or asks for a retry."""

    def in_log(self, source: Source) -> dict[str, Parked]:
        """By workspace."""
        rows = self._database.execute("SELECT workspace, state FROM parked WHERE source = ?", source.value)
        return {workspace: msgspec.json.decode(state, type=Parked) for workspace, state in rows}

    def all(self) -> list[tuple[str, Parked]]:
        """Each with its workspace."""
        rows = self._database.execute("SELECT workspace, state FROM parked ORDER BY source")
        return [(workspace, msgspec.json.decode(state, type=Parked)) for workspace, state in rows]

    def put(self, workspace: str, parked: Parked) -> None:
        self._database.execute(
            "INSERT INTO parked (source, workspace, state) VALUES (?, ?, ?) "
            "ON CONFLICT (source, workspace) DO UPDATE SET state = excluded.state",
            str(parked.source),
            workspace,
            msgspec.json.encode(parked),
        )

    def release(self, source: Source, workspace: str) -> None:
        self._database.execute("DELETE FROM parked WHERE source = ? AND workspace = ?", source.value, workspace)
