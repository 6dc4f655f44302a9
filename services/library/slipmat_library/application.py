"""The library service's store, and the index tables that let it find its own aggregates."""

from typing import Any

from slipmat_library import index
from slipmat_library.deleting.deletion import Deletion, Phase
from slipmat_library.entry import LibraryEntry
from slipmat_library.reading.pool import Readers
from slipmat_shared.contracts.messages import Source, new_id
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationStatus
from slipmat_shared.errors import not_found
from slipmat_shared.settings import Settings
from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.database import Database
from slipmat_shared.storage.service import Service


class Library(Service):
    source = Source.LIBRARY
    # A deletion has a row only while its next step is this service's to take.
    schema = f"""
    CREATE TABLE IF NOT EXISTS libraries (id TEXT PRIMARY KEY, workspace TEXT NOT NULL, removed INTEGER NOT NULL);
    CREATE INDEX IF NOT EXISTS libraries_by_workspace ON libraries (workspace);
    CREATE TABLE IF NOT EXISTS deletions (id TEXT PRIMARY KEY, workspace TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS watches (
        library_id TEXT PRIMARY KEY, expires_at DOUBLE PRECISION NOT NULL, folders BYTEA NOT NULL
    );
    {index.SCHEMA}
    """

    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database, settings)
        self.index = index.FileIndex(self)
        self.readers = Readers(settings.workers)
        self.upload_readers = Readers(settings.workers)
        """Apart, so that a person's upload never waits behind a scan."""

    def entry(self, workspace: str, id: str) -> LibraryEntry:
        entry = self.get(LibraryEntry, id, workspace)
        if entry.state.removed:
            raise not_found("library")
        return entry

    def load(self, id: str) -> LibraryEntry:
        """For an id that came from this store, not from a caller."""
        entry = self.find(LibraryEntry, id)
        assert entry, id
        return entry

    def entries(self, workspace: str | None = None, *, removed: bool = False) -> list[LibraryEntry]:
        """One workspace's libraries, or everybody's."""
        where, values = ("workspace = ? AND", [workspace]) if workspace is not None else ("", [])
        rows = self.database.execute(f"SELECT id FROM libraries WHERE {where} removed = ?", *values, int(removed))
        return [self.load(id) for (id,) in rows]

    def entries_due_art(self) -> list[LibraryEntry]:
        due = "EXISTS (SELECT 1 FROM files WHERE art_due = 1 AND library_id = libraries.id)"
        return [
            self.load(id) for (id,) in self.database.execute(f"SELECT id FROM libraries WHERE removed = 0 AND {due}")
        ]

    def recount(self, entry: LibraryEntry) -> None:
        entry.change(totals=self.index.totals(entry.id))

    def complete(self, workspace: str, kind: str, result: dict[str, Any] | None = None) -> str:
        """An operation that is done here, for the caller to follow until the other services have caught up with it."""
        operation = Operation(id=new_id(), kind=kind, status=OperationStatus.COMPLETED, result=result)
        self.announce(workspace, OperationEnded(operation))
        return operation.id

    def save(self, *aggregates: Aggregate) -> None:
        for entry in aggregates:
            if entry.unsaved and isinstance(entry, LibraryEntry):
                self.database.execute(
                    "INSERT INTO libraries VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET removed = excluded.removed",
                    entry.id,
                    entry.workspace,
                    int(entry.state.removed),
                )
            elif entry.unsaved and isinstance(entry, Deletion):
                self.database.execute("DELETE FROM deletions WHERE id = ?", entry.id)
                if entry.phase in (Phase.PLANNED, Phase.UNLINKING):
                    self.database.execute("INSERT INTO deletions VALUES (?, ?)", entry.id, entry.workspace)
        super().save(*aggregates)
