"""Reads another program's SQLite database. Opening it in place would leave files beside it, so a copy is read."""

import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from slipmat_formats.collection import Malformed
from slipmat_formats.program import Source

R = TypeVar("R")

HEADER = b"SQLite format 3\0"
MAX_BYTES = 8 << 30

_STEPS_PER_CHECK = 100_000
_STEPS_PER_BYTE = 10
# Column names and error messages are decoded strictly, whatever the connection does with values.
_DAMAGE = (sqlite3.DatabaseError, UnicodeDecodeError, msgspec.ValidationError)


def with_journal(database: Path) -> list[Path]:
    """A program that is running keeps its latest changes in the write-ahead log."""
    return [file for file in (database, database.with_name(f"{database.name}-wal")) if file.is_file()]


def has_columns(source: Source, table: str, *columns: str) -> bool:
    """Tells one program's database from another's, without a copy. Its tables are older than any journal."""
    if not source.opening.startswith(HEADER):
        return False
    try:
        with closing(sqlite3.connect(f"{source.path.absolute().as_uri()}?immutable=1", uri=True)) as connection:
            found = {name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table])}
    except _DAMAGE as error:
        raise Malformed(f"The database is damaged: {error}.") from None
    return found.issuperset(columns)


@contextmanager
def copied(database: Path) -> Iterator[Path]:
    files = with_journal(database)
    if sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise Malformed(f"{database.name} is larger than the limit of {MAX_BYTES >> 30} GiB.")
    with tempfile.TemporaryDirectory(prefix="slipmat-") as folder:
        for file in files:
            shutil.copyfile(file, Path(folder, file.name))
        yield Path(folder, database.name)


@contextmanager
def opened(database: Path, check: Callable[[], None]) -> Iterator["Tables"]:
    with copied(database) as copy, closing(sqlite3.connect(copy)) as connection:
        try:
            yield Tables(connection, copy, check)
        except _DAMAGE as error:
            raise Malformed(f"{database.name} is damaged, or of a version that Slipmat cannot read: {error}.") from None


class Tables:
    def __init__(self, connection: Any, database: Path, check: Callable[[], None]) -> None:
        # A view can ask for work without end, so the work is limited by the size of the file.
        size = sum(file.stat().st_size for file in with_journal(database))
        allowed = iter(range(100 + size * _STEPS_PER_BYTE // _STEPS_PER_CHECK))
        connection.set_progress_handler(lambda: next(allowed, None) is None, _STEPS_PER_CHECK)
        connection.text_factory = lambda text: text.decode(errors="replace")
        self._connection = connection
        self._check = check

    def rows(self, kind: type[R], query: str) -> Iterator[R]:
        """SQLite lets any column hold any type, so each row is checked. A NULL takes the field's default."""
        cursor = self._connection.execute(query)
        columns = [column[0] for column in cursor.description]
        while batch := cursor.fetchmany(1000):
            self._check()
            for row in batch:
                fields = {column: value for column, value in zip(columns, row, strict=True) if value is not None}
                yield msgspec.convert(fields, kind, strict=False)
