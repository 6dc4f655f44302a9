"""The indexer's store. Its log is the authority, and the points in Qdrant are a projection of it."""

import threading
import time

from slipmat_indexer.profile import Profile, ProfileChanged
from slipmat_indexer.sounds import tables as sound_tables
from slipmat_indexer.sounds.linking import Linker
from slipmat_indexer.vectors import Point, Vectors
from slipmat_shared.contracts.messages import Batch, Source, decode_record, new_id
from slipmat_shared.settings import Settings
from slipmat_shared.storage.database import Database
from slipmat_shared.storage.migrations import Migration
from slipmat_shared.storage.service import Service

FLUSH_SECONDS = 30
LEASE_SECONDS = 30

_WRITTEN, _FLUSHED = "vectors_written", "vectors_flushed"
_WRITER_LEASE = "vectors"


class Indexer(Service):
    source = Source.INDEXER
    migrations = (
        Migration(
            "first_tables",
            "CREATE TABLE IF NOT EXISTS profiles (workspace TEXT, track_id TEXT, PRIMARY KEY (workspace, track_id))",
        ),
        sound_tables.MIGRATION,
    )

    def __init__(self, database: Database, settings: Settings, vectors: Vectors) -> None:
        super().__init__(database, settings)
        self.vectors = vectors
        self.linker = Linker(self)
        self._flushed_at = time.monotonic()
        self._writing = threading.Lock()
        # A crash loses what was not flushed, and a new or emptied Qdrant has nothing at all.
        empty = vectors.is_empty()
        with self.transaction():
            self._go_back_to(0 if empty else self.cursor(_FLUSHED))

    def profile(self, workspace: str, track_id: str) -> Profile:
        """An empty one for a track that is unknown, or is another workspace's."""
        profile = self.find(Profile, track_id)
        return profile if profile and profile.workspace == workspace else Profile(track_id, workspace)

    def write_points(self) -> bool:
        """Take one batch of the log to Qdrant. False when there is nothing left, or another replica is writing.

        Qdrant is called outside the log's lock, so a lease keeps replicas' writes in the log's order. A writer that
        lost its lease may have undone a later write, and so has everything from its own batch onwards written again.
        """
        with self._writing:
            token = new_id()
            if not self._take_lease(token):
                return False
            batch, written = self.read_log(self.cursor(_WRITTEN), private=True), False
            try:
                self._write(batch)
                written = True
            finally:
                with self.transaction():
                    if self.leases.holder(_WRITER_LEASE) == token:
                        self.move_cursor(_WRITTEN, batch.through if written else batch.after)
                        self.leases.release(_WRITER_LEASE)
                    else:
                        self._go_back_to(batch.after)
            return True

    def has_written(self, position: int) -> bool:
        return self.cursor(_WRITTEN) >= position

    def has_acted_on(self, position: int) -> bool:
        """The events that remove a deleted workspace's points must reach Qdrant before they are erased."""
        return self.cursor(_FLUSHED) >= position

    def flush_points(self, *, stopping: bool = False) -> None:
        """What has not been flushed is written again at the next start."""
        written = self.cursor(_WRITTEN)
        if (stopping or time.monotonic() - self._flushed_at > FLUSH_SECONDS) and self.cursor(_FLUSHED) < written:
            self.vectors.flush()
            with self.transaction():
                self.move_cursor(_FLUSHED, min(written, self.cursor(_WRITTEN)))
            self._flushed_at = time.monotonic()

    def _take_lease(self, token: str) -> bool:
        if self.has_written(self.head()):
            return False
        with self.transaction():
            if self.leases.holder(_WRITER_LEASE):
                return False
            self.leases.grant(_WRITER_LEASE, token, LEASE_SECONDS)
            return True

    def _go_back_to(self, position: int) -> None:
        """Whoever is writing loses the lease too, so that it cannot move the cursor on again."""
        for cursor in (_WRITTEN, _FLUSHED):
            self.move_cursor(cursor, min(position, self.cursor(cursor)))
        self.leases.release(_WRITER_LEASE)

    def _write(self, batch: Batch) -> None:
        points: dict[str, Point | None] = {}
        for entry in batch.entries:
            record = decode_record(entry.topic, entry.record)
            if isinstance(record.event, ProfileChanged):
                points[record.event.track_id] = _point(record.workspace, record.event)
        removed = [track_id for track_id, point in points.items() if point is None]
        self.vectors.write([point for point in points.values() if point], removed)


def _point(workspace: str, event: ProfileChanged) -> Point | None:
    if not (event.vector and (traits := event.traits)) or traits.removed:
        return None
    camelot = traits.key.camelot if traits.key else ""
    return Point(event.track_id, event.vector, workspace, traits.library_id, traits.bpm or 0.0, camelot)
