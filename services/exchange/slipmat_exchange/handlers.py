"""Starting and cancelling transfers."""

import os

from slipmat_exchange import tasks
from slipmat_exchange.application import Exchange
from slipmat_exchange.exporting.places import base_path_of
from slipmat_shared.contracts.club import (
    CancelExport,
    CheckReadiness,
    ExportTracks,
    ImportCollection,
    TakeOverTransfer,
    TransferFiles,
)
from slipmat_shared.contracts.messages import Caller, Record
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationStatus
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.errors import Refusal, invalid, not_found
from slipmat_shared.messaging.routes import Table
from slipmat_shared.settings import RunMode


def start_readiness_check(exchange: Exchange, caller: Caller, command: CheckReadiness) -> str:
    return tasks.start(exchange, caller, tasks.READINESS, command)


def start_export(exchange: Exchange, caller: Caller, command: ExportTracks) -> str:
    if command.folder and exchange.settings.mode is not RunMode.EMBEDDED:
        raise Refusal(403, "folder_not_allowed", "This server writes no exports to its folders. Download the ZIP.")
    if command.folder and not os.path.isabs(command.folder):
        raise invalid("bad_folder", "Give the folder's whole path.")
    if command.to == "bundle":
        base_path_of(command)
    return tasks.start(exchange, caller, tasks.EXPORT, command)


def start_import(exchange: Exchange, caller: Caller, command: ImportCollection) -> str:
    return tasks.start(exchange, caller, tasks.IMPORT, command)


def take_over_transfer(exchange: Exchange, caller: Caller, command: TakeOverTransfer) -> None:
    transfer, operation_id = command.transfer, command.operation_id
    kind = next(kind for kind in tasks.KINDS if isinstance(transfer, kind.request))
    has_input = TransferFiles(exchange.settings, caller.workspace).input(transfer.input_id).exists()
    if has_input and not (isinstance(transfer, ExportTracks) and transfer.folder):
        exchange.tasks.submit(caller, kind, transfer, id=operation_id)
    else:
        detail = f"Slipmat was upgraded during this {kind.name}. Run it again."
        failed = OperationStatus.FAILED
        operation = Operation(id=operation_id, kind=kind.name, status=failed, reason="interrupted", detail=detail)
        exchange.announce(caller.workspace, OperationEnded(operation))


def cancel_export(exchange: Exchange, caller: Caller, command: CancelExport) -> None:
    exports = [row.id for row in exchange.tasks.waiting(caller.workspace) if row.kind == tasks.EXPORT.name]
    if command.operation_id not in exports:
        raise not_found("running export")
    exchange.tasks.cancel(caller.workspace, command.operation_id)


def forget_workspace(exchange: Exchange, record: Record[WorkspaceDeleted]) -> None:
    for row in exchange.tasks.waiting(record.workspace):
        exchange.tasks.cancel(record.workspace, row.id)


ROUTES: Table = {
    CheckReadiness: start_readiness_check,
    ExportTracks: start_export,
    ImportCollection: start_import,
    TakeOverTransfer: take_over_transfer,
    CancelExport: cancel_export,
    WorkspaceDeleted: forget_workspace,
}
