"""The indexer's store. Its log is the authority, and the points in Qdrant are a projection of it."""

import time

from slipmat_indexer.profile import Profile, ProfileChanged
from slipmat_indexer.vectors import Point, Vectors
from slipmat_shared.contracts.messages import Source, decode_record
from slipmat_shared.settings import Settings
from slipmat_shared.storage.database import Database
from slipmat_shared.storage.migrations import Migration
from slipmat_shared.storage.service import Service

FLUSH_SECONDS = 30

_WRITTEN, _FLUSHED = "vectors_written", "vectors_flushed"


class Indexer(Service):
    source = Source.INDEXER
    migrations = (
        Migration(
            "first_tables",
            "CREATE TABLE IF NOT EXISTS profiles (workspace TEXT, track_id TEXT, PRIMARY KEY (workspace, track_id))",
        ),
    )

    def __init__(self, database: Database, settings: Settings, vectors: Vectors) -> None:
        super().__init__(database, settings)
        self.vectors = vectors
        self._flushed_at = time.monotonic()
        # A crash loses what was not flushed, and a new or emptied Qdrant has nothing at all.
        with self.transaction():
            flushed = 0 if vectors.is_empty() else self.cursor(_FLUSHED)
            self.move_cursor(_WRITTEN, flushed)
            self.move_cursor(_FLUSHED, flushed)

    def profile(self, workspace: str, track_id: str) -> Profile:
        """An empty one for a track that is unknown, or is another workspace's."""
        profile = self.find(Profile, track_id)
        return profile if profile and profile.workspace == workspace else Profile(track_id, workspace)

    def write_points(self) -> bool:
        """Take one batch of the log to Qdrant. False when there was nothing left.

        The write happens under the log's lock, so replicas write in the log's order and none can undo another.
        """
        if self.cursor(_WRITTEN) == self.head():
            return False
        with self.transaction():
            batch = self.read_log(self.cursor(_WRITTEN), private=True)
            entries = (entry for entry in batch.entries if entry.topic == ProfileChanged.topic())
            records = (decode_record(entry.topic, entry.record) for entry in entries)
            points = {record.event.track_id: _point(record.workspace, record.event) for record in records}
            self.vectors.write([p for p in points.values() if p], [id for id, point in points.items() if not point])
            self.move_cursor(_WRITTEN, batch.through)
        return True

    def flush_points(self) -> None:
        if time.monotonic() - self._flushed_at > FLUSH_SECONDS and self.cursor(_FLUSHED) < self.cursor(_WRITTEN):
            with self.transaction():
                self.vectors.flush()
                self.move_cursor(_FLUSHED, self.cursor(_WRITTEN))
            self._flushed_at = time.monotonic()


def _point(workspace: str, event: ProfileChanged) -> Point | None:
    if not (event.vector and (traits := event.traits)):
        return None
    camelot = traits.key.camelot if traits.key else ""
    return Point(event.track_id, event.vector, workspace, traits.library_id, traits.bpm or 0.0, camelot)
