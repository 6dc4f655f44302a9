"""The embedded database: one SQLite file per service."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eventsourcing.sqlite import SQLiteApplicationRecorder, SQLiteCursor, SQLiteDatastore


def connect(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False, timeout=30)
    connection.execute("PRAGMA journal_mode = WAL")
    return connection


class SqliteDatabase(SQLiteDatastore):
    """Lends `eventsourcing` its own connections, so that events and plain rows share one transaction."""

    outages = (sqlite3.OperationalError,)

    def __init__(self, path: Path) -> None:
        super().__init__(str(path), originator_id_type="text")
        path.parent.mkdir(parents=True, exist_ok=True)
        self._writer, self._reader = connect(path), connect(path)
        self._writer.row_factory = self._reader.row_factory = sqlite3.Row
        self._writer.execute("PRAGMA synchronous = FULL")
        self._write_lock, self._read_lock = threading.RLock(), threading.Lock()
        self._writing_thread: int | None = None
        self.recorder = SQLiteApplicationRecorder(self)

    def create(self, schema: str) -> None:
        with self.exclusive():
            self.recorder.create_table()
            for statement in schema.split(";"):
                self.execute(statement)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._write_lock:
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
        if self._writing_thread == threading.get_ident():
            yield SQLiteCursor(self._writer.cursor())
        else:
            assert not commit, "Writes belong inside exclusive()"
            with self._read_lock:
                cursor = self._reader.cursor()
                try:
                    yield SQLiteCursor(cursor)
                finally:
                    cursor.close()  # an unfinished statement would pin this reader to an old snapshot

    def execute(self, statement: str, *parameters: object) -> list[Sequence[Any]]:
        with self.transaction(commit=False) as cursor:
            return cursor.sqlite_cursor.execute(statement, parameters).fetchall()

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction(commit=True) as cursor:
            cursor.executemany(statement, rows)

    def now(self) -> float:
        return time.time()

    def close(self) -> None:
        with self._write_lock, self._read_lock:
            self._reader.close()
            self._writer.close()

    def __del__(self) -> None:
        """Whoever opened the database closes it; the base class would do so even after a failed open."""
