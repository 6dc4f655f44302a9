"""Deleted workspaces, which keep no rows in any table."""

from collections.abc import Iterator, Sequence
from typing import Any

from slipmat_gateway.read_models.store import Change, Drop, In, Put, ReadModels, Table, Write
from slipmat_shared.contracts.messages import Record
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.messaging import routes

DELETED = Table("deleted_workspaces", WorkspaceDeleted)
"""By workspace. The rows themselves belong to none."""


def project_deletion(record: Record[WorkspaceDeleted]) -> Iterator[Change]:
    yield Put(DELETED, record.workspace, "", record.event)


async def honour_deletions(models: ReadModels, tables: Sequence[Table[Any]], changes: list[Write]) -> list[Write]:
    """Logs are followed in no fixed order, so a deletion drops the rows that are there and keeps out later ones."""
    puts = [change for change in changes if isinstance(change, Put)]
    if not puts:
        return changes
    known = await models.select(DELETED, ["id"], [In("id", list({put.workspace for put in puts}))])
    earlier = {id for (id,) in known}
    kept = [change for change in changes if not (isinstance(change, Put) and change.workspace in earlier)]
    if new := [put.id for put in puts if put.table is DELETED]:
        kept += [Drop(table, [In("workspace", new)]) for table in tables]
    return kept


TABLES = (DELETED,)
ROUTES: routes.Table = {WorkspaceDeleted: project_deletion}
