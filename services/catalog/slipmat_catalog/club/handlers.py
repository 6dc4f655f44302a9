"""Starting and cancelling transfers, and the loops that carry them out."""

import asyncio
import os

from slipmat_catalog.application import Catalog
from slipmat_catalog.club import ledger, runner
from slipmat_catalog.club.rekordbox import base_path_of
from slipmat_shared.contracts.club import CancelExport, CheckReadiness, ExportBundle, ImportCollection
from slipmat_shared.contracts.messages import Caller, Record
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.errors import Refusal, conflict, invalid, not_found
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.loops import repeat, together
from slipmat_shared.messaging.routes import Table

SWEEP_SECONDS = 600


def start_export(catalog: Catalog, caller: Caller, command: ExportBundle) -> str:
    if command.folder and catalog.settings.allowed_roots is not None:
        raise Refusal(403, "folder_not_allowed", "This server writes no bundles to its folders. Download the ZIP.")
    if command.folder and not os.path.isabs(command.folder):
        raise invalid("bad_folder", "Give the folder's whole path.")
    base_path_of(command)
    return ledger.add(catalog, caller, command)


def cancel_export(catalog: Catalog, caller: Caller, command: CancelExport) -> None:
    for request in ledger.requests(catalog, caller.workspace):
        if request.id == command.operation_id and isinstance(request.command, ExportBundle):
            return ledger.end(catalog, request, request.failed(conflict("cancelled", "The export was cancelled.")))
    raise not_found("running export")


def drop_workspace(catalog: Catalog, record: Record[WorkspaceDeleted]) -> None:
    catalog.database.execute("DELETE FROM transfers WHERE workspace = ?", record.workspace)


def take_over(catalog: Catalog) -> None:
    """For the only process that there is: whoever held a transfer's lease is gone."""
    ledger.release_all(catalog)


async def run(catalog: Catalog, bus: Bus) -> None:
    await together(
        runner.Runner(catalog, bus).run(),
        repeat("sweep transfers", lambda: asyncio.to_thread(runner.sweep, catalog), SWEEP_SECONDS),
    )


ROUTES: Table = {
    CheckReadiness: ledger.add,
    ExportBundle: start_export,
    ImportCollection: ledger.add,
    CancelExport: cancel_export,
    WorkspaceDeleted: drop_workspace,
}
