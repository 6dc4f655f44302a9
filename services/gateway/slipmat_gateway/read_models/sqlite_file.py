"""The file that holds the embedded read models: its connections, when it reaches the disk, and replacing it.

Bulk work rewrites the same pages many times, so waiting for the disk would be most of its cost. While it lasts, nothing
is waited for, and a marker beside the file says so. A start that finds the marker builds the file again from the logs.
"""

import os
import queue
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from slipmat_shared.files import sync_folder, sync_to_disk, write_atomically
from slipmat_shared.storage.fair_lock import FairLock
from slipmat_shared.storage.sqlite import connect

READERS = 3  # each may cache 32 MB, which holds the columns of 100,000 tracks
QUIET_SECONDS = 2
"""Bulk work has ended once there has been none for this long."""


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._write_lock, self._syncing = FairLock(), threading.Lock()
        self._readers: queue.LifoQueue[sqlite3.Connection] = queue.LifoQueue()
        self._last_bulk_write: float | None = None
        """None while commits wait for the disk."""
        self._closing = threading.Event()
        self._draft: SqliteFile | None = None
        path.parent.mkdir(parents=True, exist_ok=True)
        self._open()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """All that is read inside is of one moment."""
        reader = self._readers.get()
        try:
            with reader:
                reader.execute("BEGIN")
                yield reader
        finally:
            self._readers.put(reader)

    @contextmanager
    def writing(self, *, in_bulk: bool = False) -> Iterator[sqlite3.Connection]:
        """Only one thread at a time is inside. The connection is a context manager that commits."""
        with self._write_lock:
            if in_bulk:
                self._stop_waiting_for_the_disk()
            yield self._writer

    def draft(self) -> "SqliteFile":
        """An empty file, to take this one's place."""
        self._discard_draft()
        self._draft = SqliteFile(_beside(self.path, "draft"))
        return self._draft

    @contextmanager
    def replaced_by(self, draft: "SqliteFile") -> Iterator[None]:
        """Closes the draft. Nobody reads or writes inside the block, and afterwards all see the draft's rows."""
        self._draft = None
        draft.close()
        # The old file's space is freed when this is closed, which is slow and so comes after the lock.
        with self.path.open("rb"), self._syncing, self._write_lock:
            self._close_connections()
            try:
                for journal in ("wal", "shm"):
                    _beside(self.path, journal).unlink(missing_ok=True)
                draft.path.replace(self.path)
                sync_folder(self.path.parent)
                self._last_bulk_write = None
                _beside(self.path, "unsynced").unlink(missing_ok=True)
                yield
            finally:
                self._open()

    def close(self) -> None:
        self._closing.set()
        self._discard_draft()
        with suppress(OSError):  # the marker then stays
            self._sync()
        with self._syncing, self._write_lock:
            self._close_connections()

    def _discard_draft(self) -> None:
        """A rebuild that failed or was stopped leaves one."""
        if self._draft:
            self._draft.close()
            self._draft = None
        _remove(_beside(self.path, "draft"))

    def _open(self) -> None:
        # Closing any descriptor of the file drops SQLite's locks on it, so this one lasts as long as the connections.
        self._descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
        self._writer = connect(self.path)
        self._writer.execute("PRAGMA synchronous = NORMAL")  # whatever a power cut loses is still in the logs
        self._writer.execute("PRAGMA cache_size = -16000")
        self._writer.execute("PRAGMA wal_autocheckpoint = 4000")  # a larger checkpoint would hold up an edit
        self._writer.execute("PRAGMA secure_delete = FAST")
        self._writer.execute("PRAGMA temp_store = MEMORY")
        for _ in range(READERS):
            reader = connect(self.path)
            reader.execute("PRAGMA cache_size = -32000")
            self._readers.put(reader)

    def _close_connections(self) -> None:
        for reader in [self._readers.get() for _ in range(READERS)]:
            reader.close()
        self._writer.close()
        os.close(self._descriptor)

    def _stop_waiting_for_the_disk(self) -> None:
        if self._last_bulk_write is None:
            write_atomically(_beside(self.path, "unsynced"), b"", private=True)
            self._writer.execute("PRAGMA synchronous = OFF")
            threading.Thread(target=self._sync_when_quiet, name="sync read models", daemon=True).start()
        self._last_bulk_write = time.monotonic()

    def _sync_when_quiet(self) -> None:
        while not self._closing.wait(QUIET_SECONDS):
            if time.monotonic() - (self._last_bulk_write or 0) >= QUIET_SECONDS:
                with suppress(OSError):  # the marker then stays
                    self._sync()
                return

    def _sync(self) -> None:
        """Writers go on meanwhile."""
        with self._syncing:
            with self._write_lock:
                if self._last_bulk_write is None:
                    return
                self._last_bulk_write = None
                self._writer.execute("PRAGMA synchronous = NORMAL")
            with _beside(self.path, "wal").open("rb") as journal:
                sync_to_disk(journal.fileno())
            sync_to_disk(self._descriptor)
            with self._write_lock:
                if self._last_bulk_write is None:
                    _beside(self.path, "unsynced").unlink(missing_ok=True)


def discard_unfinished(path: Path) -> None:
    """Call it before the file is opened. A power cut in bulk work can leave damage that no check would find."""
    _remove(_beside(path, "draft"))
    if _beside(path, "unsynced").exists():
        _remove(path)


def _remove(path: Path) -> None:
    for part in (path, *(_beside(path, ending) for ending in ("wal", "shm", "unsynced"))):
        part.unlink(missing_ok=True)


def _beside(path: Path, ending: str) -> Path:
    return path.with_name(f"{path.name}-{ending}")
