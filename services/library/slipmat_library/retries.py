"""When a library's unfinished work is next tried, without anybody asking. The writes belong inside a transaction."""

from enum import StrEnum

from slipmat_shared.storage.service import Service

DELAYS_SECONDS = (5, 20, 60, 300, 1800, 6 * 3600)
"""After the first failure in a row, the second, and so on."""


class Work(StrEnum):
    SCAN = "scan"
    COVER_ART = "cover_art"


def scan_now(service: Service, library_id: str) -> None:
    """An automatic scan starts as soon as the library is free."""
    _schedule(service, library_id, Work.SCAN, service.now(), _failures(service, library_id, Work.SCAN))


def try_later(service: Service, library_id: str, work: Work) -> None:
    failures = min(_failures(service, library_id, work) + 1, len(DELAYS_SECONDS))
    _schedule(service, library_id, work, service.now() + DELAYS_SECONDS[failures - 1], failures)


def clear(service: Service, library_id: str, work: Work) -> None:
    service.database.execute("DELETE FROM retries WHERE library_id = ? AND work = ?", library_id, work.value)


def due(service: Service, work: Work) -> list[str]:
    """The libraries' ids."""
    statement = "SELECT library_id FROM retries WHERE work = ? AND due_at <= ?"
    return [library_id for (library_id,) in service.database.execute(statement, work.value, service.now())]


def _failures(service: Service, library_id: str, work: Work) -> int:
    statement = "SELECT failures FROM retries WHERE library_id = ? AND work = ?"
    rows = service.database.execute(statement, library_id, work.value)
    return int(rows[0][0]) if rows else 0


def _schedule(service: Service, library_id: str, work: Work, due_at: float, failures: int) -> None:
    clear(service, library_id, work)
    statement = "INSERT INTO retries (library_id, work, due_at, failures) VALUES (?, ?, ?, ?)"
    service.database.execute(statement, library_id, work.value, due_at, failures)
