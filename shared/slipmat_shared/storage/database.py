"""What a service needs of its database."""

from collections.abc import Iterable, Sequence, Sized
from contextlib import AbstractContextManager
from typing import Any, Protocol

from eventsourcing.persistence import ApplicationRecorder

from slipmat_shared.failures import Outages


class Database(Protocol):
    """SQLite or PostgreSQL. Statements use `?` for parameters, and the SQL that the two have in common."""

    @property
    def recorder(self) -> ApplicationRecorder:
        """Reads and writes the event log, inside the calling thread's `exclusive` block if it has one."""

    @property
    def outages(self) -> Outages: ...

    @property
    def position_column(self) -> str:
        """Where the recorder's table, `stored_events`, keeps each event's place in the log."""

    @property
    def row_id_column(self) -> str:
        """What tells any table's rows apart, for the length of one statement."""

    def tables(self) -> dict[str, list[str]]:
        """Each table's columns."""

    def create_log(self) -> None:
        """Create the event log unless it is there. It belongs inside `exclusive`."""

    def exclusive(self) -> AbstractContextManager[None]:
        """A transaction that shuts out every other writer, in any process. A nested one rolls back on its own."""

    def execute(self, statement: str, *parameters: object) -> list[Sequence[Any]]:
        """Run one statement and return its rows. Writes belong inside `exclusive`."""

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None: ...

    def execute_script(self, statements: str) -> None:
        """Run statements that end in semicolons, inside `exclusive`."""

    def now(self) -> float:
        """Seconds since 1970, by the one clock that all replicas share."""

    def seconds_asleep(self) -> float:
        """How far that clock has run, since the database was opened, while no holder of a lease could run."""

    def close(self) -> None: ...


def marks(values: Sized) -> str:
    """A parameter for each value, to go inside `IN (...)`."""
    return ", ".join("?" * len(values))
