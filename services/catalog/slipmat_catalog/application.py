"""The catalog's store, and the index tables that let it find its own aggregates."""

from slipmat_catalog.crate import CrateEntry
from slipmat_catalog.intake.video import VideoEntry
from slipmat_catalog.track import TrackEntry
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import not_found
from slipmat_shared.storage.aggregate import Aggregate
from slipmat_shared.storage.service import Service


class Catalog(Service):
    source = Source.CATALOG
    # Only what has not been deleted, or has not ended, has a row.
    schema = """
    CREATE TABLE IF NOT EXISTS tracks (
        id TEXT PRIMARY KEY, workspace TEXT NOT NULL, library_id TEXT NOT NULL, album_id TEXT
    );
    CREATE INDEX IF NOT EXISTS tracks_by_library ON tracks (workspace, library_id);
    CREATE INDEX IF NOT EXISTS tracks_by_album ON tracks (album_id);
    CREATE TABLE IF NOT EXISTS videos (id TEXT PRIMARY KEY, workspace TEXT NOT NULL, library_id TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS crates (id TEXT PRIMARY KEY, workspace TEXT NOT NULL, parent_id TEXT);
    CREATE INDEX IF NOT EXISTS crates_by_parent ON crates (workspace, parent_id);
    CREATE TABLE IF NOT EXISTS transfers (
        id TEXT PRIMARY KEY, workspace TEXT NOT NULL, request BYTEA NOT NULL, requested_at DOUBLE PRECISION NOT NULL,
        attempts BIGINT NOT NULL, token TEXT
    );
    """

    def track(self, workspace: str, id: str) -> TrackEntry:
        entry = self.get(TrackEntry, id, workspace)
        if entry.state.deleted:
            raise not_found("track")
        return entry

    def has_track(self, workspace: str, id: str) -> bool:
        return bool(self.database.execute("SELECT 1 FROM tracks WHERE id = ? AND workspace = ?", id, workspace))

    def track_ids(self, workspace: str) -> list[str]:
        return self._ids("SELECT id FROM tracks WHERE workspace = ?", workspace)

    def album_track_ids(self, workspace: str, album_id: str) -> list[str]:
        return self._ids("SELECT id FROM tracks WHERE album_id = ? AND workspace = ?", album_id, workspace)

    def entry_ids(self, workspace: str, library_id: str) -> list[str]:
        """A library's tracks and videos."""
        where = "WHERE workspace = ? AND library_id = ?"
        return [
            id
            for kind in ("tracks", "videos")
            for id in self._ids(f"SELECT id FROM {kind} {where}", workspace, library_id)
        ]

    def crate(self, workspace: str, id: str) -> CrateEntry:
        entry = self.get(CrateEntry, id, workspace)
        if entry.state.deleted:
            raise not_found("crate")
        return entry

    def crates(self, workspace: str) -> list[CrateEntry]:
        return [self.crate(workspace, id) for id in self._ids("SELECT id FROM crates WHERE workspace = ?", workspace)]

    def child_crate_ids(self, workspace: str, folder_id: str) -> list[str]:
        return self._ids("SELECT id FROM crates WHERE workspace = ? AND parent_id = ?", workspace, folder_id)

    def save(self, *aggregates: Aggregate) -> None:
        for entry in aggregates:
            if entry.unsaved and isinstance(entry, TrackEntry):
                self._index("tracks", entry, entry.state.file.library_id, entry.state.album_id)
            elif entry.unsaved and isinstance(entry, VideoEntry):
                self._index("videos", entry, entry.state.file.library_id)
            elif entry.unsaved and isinstance(entry, CrateEntry):
                self._index("crates", entry, entry.state.parent_id)
        super().save(*aggregates)

    def _index(self, table: str, entry: TrackEntry | VideoEntry | CrateEntry, *columns: str | None) -> None:
        self.database.execute(f"DELETE FROM {table} WHERE id = ?", entry.id)
        if not entry.state.deleted:
            statement = f"INSERT INTO {table} VALUES (?, ?{', ?' * len(columns)})"
            self.database.execute(statement, entry.id, entry.workspace, *columns)

    def _ids(self, statement: str, *parameters: str) -> list[str]:
        return [id for (id,) in self.database.execute(statement, *parameters)]
