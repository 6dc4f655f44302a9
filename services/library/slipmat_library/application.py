"""The library service's store, and the index tables that let it find its own aggregates."""

from typing import Any

from slipmat_library import index
from slipmat_library.deleting.deletion import Deletion, Phase
from slipmat_library.library import Library
from slipmat_library.reading.pool import Readers
from slipmat_shared.contracts.messages import Source, new_id
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationStatus
from slipmat_shared.errors import not_found
from slipmat_shared.settings import Settings
from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.database import Database
from slipmat_shared.storage.service import Service


class LibraryService(Service):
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

    def library(self, workspace: str, id: str) -> Library:
        library = self.get(Library, id, workspace)
        if library.state.removed:
            raise not_found("library")
        return library

    def load(self, id: str) -> Library:
        """For an id that came from this store, not from a caller."""
        library = self.find(Library, id)
        assert library, id
        return library

    def libraries(self, workspace: str | None = None, *, removed: bool = False) -> list[Library]:
        """One workspace's libraries, or everybody's."""
        where, values = ("workspace = ? AND", [workspace]) if workspace is not None else ("", [])
        rows = self.database.execute(f"SELECT id FROM libraries WHERE {where} removed = ?", *values, int(removed))
        return [self.load(id) for (id,) in rows]

    def libraries_due_art(self) -> list[Library]:
        due = "EXISTS (SELECT 1 FROM files WHERE art_due = 1 AND library_id = libraries.id)"
        return [
            self.load(id) for (id,) in self.database.execute(f"SELECT id FROM libraries WHERE removed = 0 AND {due}")
        ]

    def recount(self, library: Library) -> None:
        library.change(totals=self.index.totals(library.id))

    def complete(self, workspace: str, kind: str, result: dict[str, Any] | None = None) -> str:
        """An operation that is done here, for the caller to follow until the other services have caught up with it."""
        operation = Operation(id=new_id(), kind=kind, status=OperationStatus.COMPLETED, result=result)
        self.announce(workspace, OperationEnded(operation))
        return operation.id

    def save(self, *aggregates: Aggregate) -> None:
        for library in aggregates:
            if library.unsaved and isinstance(library, Library):
                self.database.execute(
                    "INSERT INTO libraries VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET removed = excluded.removed",
                    library.id,
                    library.workspace,
                    int(library.state.removed),
                )
            elif library.unsaved and isinstance(library, Deletion):
                self.database.execute("DELETE FROM deletions WHERE id = ?", library.id)
                if library.phase in (Phase.PLANNED, Phase.UNLINKING):
                    self.database.execute("INSERT INTO deletions VALUES (?, ?)", library.id, library.workspace)
        super().save(*aggregates)
