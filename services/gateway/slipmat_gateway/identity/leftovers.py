"""Finishes the deletion of workspaces.

Each service drops what it holds when it hears of one. But an upload, a stage or an export that was under way can still
write afterwards, and so can a replica's projector. Whenever something turns up, the deletion is announced again.
"""

import asyncio
import shutil

import structlog

from slipmat_gateway.application import Gateway
from slipmat_gateway.projections.workspaces import DELETED
from slipmat_gateway.projector import TABLES
from slipmat_gateway.read_models.store import In, ReadModels
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.messaging.loops import repeat

log = structlog.get_logger()

SWEEP_SECONDS = 30


async def run(gateway: Gateway, models: ReadModels) -> None:
    await repeat("sweep deleted workspaces", lambda: sweep(gateway, models), SWEEP_SECONDS)


async def sweep(gateway: Gateway, models: ReadModels) -> None:
    deleted = {workspace: event for (_, workspace), event in await models.find(DELETED, [])}
    if not deleted or await models.position(Source.GATEWAY) < await asyncio.to_thread(gateway.head):
        return  # the last announcement has yet to take effect
    found = await asyncio.to_thread(lambda: {workspace for workspace in deleted if _remove_files(gateway, workspace)})
    for table in TABLES:
        found |= {str(group.value) for group in await models.group(table, "workspace", [In("workspace", [*deleted])])}
    if found:
        await asyncio.to_thread(_announce, gateway, {workspace: deleted[workspace] for workspace in found})


def _remove_files(gateway: Gateway, workspace: str) -> bool:
    """True if there were any, and they are gone."""
    if not (folder := gateway.settings.workspace_dir(workspace)).exists():
        return False
    try:
        shutil.rmtree(folder)
    except OSError as error:
        log.warning("workspace_not_removed", workspace=workspace, error=str(error))
        return False
    return True


def _announce(gateway: Gateway, deletions: dict[str, WorkspaceDeleted]) -> None:
    with gateway.transaction():
        for workspace, event in deletions.items():
            gateway.announce(workspace, event)
