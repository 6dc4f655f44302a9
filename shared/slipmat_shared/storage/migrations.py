"""Named changes to a service's plain tables. Events are never rewritten; see `Event.upcast` for those."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import structlog

from slipmat_shared.errors import NewerData
from slipmat_shared.storage.database import Database

log = structlog.get_logger()


class Migration(NamedTuple):
    """Once released, a migration is never changed, renamed or removed: the next change is a new one."""

    name: str
    change: str | Callable[[Any], None]
    """SQL statements that SQLite and PostgreSQL both take, or a function that is given the service."""


def pending(database: Database, migrations: Sequence[Migration]) -> list[Migration]:
    """Those not yet applied, in order. Refuses a store that a newer release has migrated."""
    database.execute("CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY, applied_at DOUBLE PRECISION)")
    applied = {name for (name,) in database.execute("SELECT name FROM migrations")}
    if unknown := applied - {migration.name for migration in migrations}:
        raise NewerData(f"the migration {min(unknown)}")
    return [migration for migration in migrations if migration.name not in applied]


def apply(database: Database, migration: Migration, service: object) -> None:
    """Call it in a transaction, so that the change and its name commit together."""
    if isinstance(migration.change, str):
        database.execute_script(migration.change)
    else:
        migration.change(service)
    database.execute("INSERT INTO migrations (name, applied_at) VALUES (?, ?)", migration.name, database.now())
    log.debug("migrated", migration=migration.name)
