"""The embedded database: one SQLite file per service."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from eventsourcing.persistence import StoredEvent
from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteCursor, SQLiteDatastore

from slipmat_shared.storage.fair_lock import FairLock

EVENTS_PER_STATEMENT = 50


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync leaves the data in the drive's cache
    return connection


class _Recorder(SQLiteApplicationRecorder):
    def insert_events(self, stored_events: Sequence[StoredEvent], **_: Any) -> None:
        """Many to a statement, since a thread must wait for the GIL again after each statement."""
        with self.datastore.transaction(commit=True) as cursor:
            for start in range(0, len(stored_events), EVENTS_PER_STATEMENT):
                some = stored_events[start : start + EVENTS_PER_STATEMENT]
                cells = [cell for e in some for cell in (e.originator_id, e.originator_version, e.topic, e.state)]
                cursor.execute(f"INSERT INTO stored_events VALUES {', '.join(['(?, ?, ?, ?)'] * len(some))}", cells)


class SqliteDatabase(SQLiteDatastore):
    """Lends `eventsourcing` its own connections, so that events and plain rows share one transaction."""

    outages = (sqlite3.OperationalError,)
    position_column = row_id_column = "rowid"

    def __init__(self, path: Path) -> None:
        super().__init__(str(path), originator_id_type="text")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._writer, self._reader = connect(path), connect(path)
        self._writer.row_factory = self._reader.row_factory = sqlite3.Row
        self._writer.execute("PRAGMA synchronous = FULL")
        self._writer.execute("PRAGMA wal_autocheckpoint = 4000")  # bulk work rewrites the same index pages many times
        self._write_lock, self._read_lock = FairLock(), threading.Lock()
        self._clocks_apart = time.time() - time.monotonic()
        self._writing_thread: int | None = None
        self.recorder = _Recorder(self)

    def create_log(self) -> None:
        self.recorder.create_table()

    def tables(self) -> dict[str, list[str]]:
        names = [name for (name,) in self.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: [row[0] for row in self.execute("SELECT name FROM pragma_table_info(?)", name)] for name in names}

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with nullcontext() if self._writing_thread == threading.get_ident() else self._write_lock:
            outer = self._writing_thread
            self._writer.execute("SAVEPOINT nested" if outer else "BEGIN IMMEDIATE")
            self._writing_thread = threading.get_ident()
            try:
                yield
                self._writer.execute("RELEASE nested" if outer else "COMMIT")
            except BaseException:
                # On a full disk SQLite has already rolled everything back.
                if self._writer.in_transaction:
                    for statement in ("ROLLBACK TO nested", "RELEASE nested") if outer else ("ROLLBACK",):
                        self._writer.execute(statement)
                raise
            finally:
                self._writing_thread = outer

    @contextmanager
    def transaction(self, *, commit: bool) -> Iterator[SQLiteCursor]:
        """The one method of its datastore that the recorder calls."""
        with self._cursor(writes=commit) as cursor:
            yield SQLiteCursor(cursor)

    def execute(self, statement: str, *parameters: object) -> list[Sequence[Any]]:
        with self._cursor(writes=False) as cursor:
            return cursor.execute(statement, parameters).fetchall()

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self._cursor(writes=True) as cursor:
            cursor.executemany(statement, rows)

    def execute_script(self, statements: str) -> None:
        # sqlite3's `executescript` would commit the transaction first.
        for statement in statements.split(";"):
            self.execute(statement)

    def now(self) -> float:
        return time.time()

    def seconds_asleep(self) -> float:
        # The monotonic clock stands still while a laptop sleeps, on Linux and on macOS.
        return time.time() - time.monotonic() - self._clocks_apart

    @contextmanager
    def _cursor(self, *, writes: bool) -> Iterator[sqlite3.Cursor]:
        in_transaction = self._writing_thread == threading.get_ident()
        assert in_transaction or not writes, "Writes belong inside exclusive()"
        with nullcontext() if in_transaction else self._read_lock:
            cursor = (self._writer if in_transaction else self._reader).cursor()
            try:
                yield cursor
            except sqlite3.OperationalError as error:
                if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:
                    # sqlite3 files a wrong statement with a full disk, but waiting does not cure it.
                    raise sqlite3.ProgrammingError(str(error)) from error
                raise
            finally:
                cursor.close()  # an unfinished statement would pin the reader to an old snapshot

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            self._reader.close()
            self._writer.close()

    def __del__(self) -> None:
        """Whoever opened the database closes it; the base class would do so even after a failed open."""
