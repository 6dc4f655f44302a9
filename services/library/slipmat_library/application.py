"""The library service's store, and the index tables that let it find its own aggregates."""

import os
from functools import cache
from typing import Any

from msgspec.structs import replace

from slipmat_library import index
from slipmat_library.deleting.deletion import Deletion, Phase
from slipmat_library.library import Library
from slipmat_library.migrations import MIGRATIONS
from slipmat_library.reading.pool import Readers
from slipmat_shared.contracts.files import UPLOADS
from slipmat_shared.contracts.libraries import LibraryEvent
from slipmat_shared.contracts.messages import Record, Source, new_id
from slipmat_shared.contracts.moves import MoveOutline
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationStatus
from slipmat_shared.errors import Refusal, not_found
from slipmat_shared.settings import Settings
from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.database import Database
from slipmat_shared.storage.service import Service


class LibraryService(Service):
    source = Source.LIBRARY
    migrations = MIGRATIONS
    rows_of_workspace = dict.fromkeys(
        ("folders", "retries", "watches"), "library_id IN (SELECT id FROM libraries WHERE workspace = ?)"
    )
    unmoved_tables = ("retries", "watches")

    def __init__(self, database: Database, settings: Settings) -> None:
        super().__init__(database, settings)
        self.index = index.FileIndex(self)
        self.readers = Readers(settings.workers, niceness=5)  # a scan comes after requests, and before analysis
        self.upload_readers = Readers(settings.workers)
        """Apart, so that a person's upload never waits behind a scan."""
        self._is_uploads = cache(lambda id: self.load(id).state.uploads)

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

    def folder_library_ids(self) -> list[str]:
        """Everybody's registered folders, without the libraries of uploads, of which each workspace has one."""
        rows = self.database.execute("SELECT id FROM libraries WHERE removed = 0")
        return [id for (id,) in rows if not self._is_uploads(id)]

    def recount(self, library: Library) -> None:
        library.change(totals=self.index.totals(library.id))

    def complete(self, workspace: str, kind: str, result: dict[str, Any] | None = None) -> str:
        """An operation that is done here, for the caller to follow until the other services have caught up with it."""
        operation = Operation(id=new_id(), kind=kind, status=OperationStatus.COMPLETED, result=result)
        self.announce(workspace, OperationEnded(operation))
        return operation.id

    def check_move(self, outline: MoveOutline) -> None:
        if self.settings.quota_bytes is not None and outline.upload_bytes > self.settings.quota_bytes:
            raise Refusal(413, "quota_exceeded", "The library's uploads are larger than this server's quota.")

    def moved_record(self, record: Record[Any]) -> Record[Any]:
        """A folder arrives offline, at a path with nothing there. Giving it a real one takes the usual checks."""
        if not isinstance(record.event, LibraryEvent):
            return record
        library, own = record.event.library, self.settings.workspace_dir(record.workspace)
        root = os.path.realpath(bytes(own / UPLOADS if library.uploads else own / "not-located"))
        library = replace(library, root=root, root_inode=None, offline=not library.uploads)
        return replace(record, event=replace(record.event, library=library))

    def save(self, *aggregates: Aggregate) -> None:
        for aggregate in aggregates:
            if aggregate.unsaved and isinstance(aggregate, Library):
                self.database.execute(
                    "INSERT INTO libraries VALUES (?, ?, ?) ON CONFLICT (id) DO UPDATE SET removed = excluded.removed",
                    aggregate.id,
                    aggregate.workspace,
                    int(aggregate.state.removed),
                )
            elif aggregate.unsaved and isinstance(aggregate, Deletion):
                self.database.execute("DELETE FROM deletions WHERE id = ?", aggregate.id)
                if aggregate.phase in (Phase.PLANNED, Phase.UNLINKING):
                    self.database.execute("INSERT INTO deletions VALUES (?, ?)", aggregate.id, aggregate.workspace)
        super().save(*aggregates)
