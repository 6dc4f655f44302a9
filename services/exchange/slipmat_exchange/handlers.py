"""Starting and cancelling transfers."""

import os
from pathlib import Path

from slipmat_exchange import tasks
from slipmat_exchange.application import TABLES, Exchange
from slipmat_exchange.drives import mounted_drives
from slipmat_exchange.exporting.places import base_path_of
from slipmat_exchange.readiness.players import named
from slipmat_exchange.stick.place import require_extra
from slipmat_formats.locations import is_absolute, plain_path
from slipmat_shared.contracts.club import (
    CancelExport,
    CheckReadiness,
    ExportTracks,
    FindLibraries,
    FoundLibrary,
    ImportCollection,
    TakeOverTransfer,
    TransferFiles,
    may_use_any_folder,
)
from slipmat_shared.contracts.messages import Caller, Record
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationStatus
from slipmat_shared.contracts.sticks import Drive, ListDrives
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.errors import Refusal, invalid, not_found
from slipmat_shared.messaging.routes import Table
from slipmat_shared.paths import lies_in
from slipmat_shared.settings import RunMode, Settings


def start_readiness_check(exchange: Exchange, caller: Caller, command: CheckReadiness) -> str:
    _check_folder(exchange, command.folder)
    return tasks.start(exchange, caller, tasks.READINESS, command)


def start_export(exchange: Exchange, caller: Caller, command: ExportTracks) -> str:
    _check_folder(exchange, command.folder)
    if command.kept_set and not command.folder:
        raise invalid("no_folder", "Only an export to a folder can be kept current.")
    if command.maps and command.to not in ("rekordbox", "traktor"):
        raise invalid("bad_map", "Maps are for exports that point at the originals: to rekordbox or to traktor.")
    if not all(is_absolute(plain_path(path)) for pair in command.maps for path in pair):
        raise invalid("bad_map", "Give whole paths on both sides of a map, such as /srv/music=M:/.")
    if command.to == "bundle":
        base_path_of(command)
    if command.to == "stick":
        require_extra(named(command.players))
    return tasks.start(exchange, caller, tasks.EXPORT, command)


def start_import(exchange: Exchange, caller: Caller, command: ImportCollection) -> str:
    if command.in_place and not _may_read(exchange.settings, Path(command.name)):
        raise Refusal(403, "path_not_allowed", "This server does not read libraries from that folder. Upload the file.")
    if command.in_place and not os.path.isabs(command.name):
        raise invalid("bad_path", "Give the whole path of the file or the folder.")
    return tasks.start(exchange, caller, tasks.IMPORT, command)


def _may_read(settings: Settings, path: Path) -> bool:
    is_allowed_root = settings.mode is RunMode.EMBEDDED and any(lies_in(path, root) for root in settings.allowed_roots)
    return is_allowed_root or may_use_any_folder(settings)


def find_libraries(exchange: Exchange, caller: Caller, query: FindLibraries) -> list[FoundLibrary]:
    from slipmat_exchange.importing import finding  # the readers' libraries would slow every start

    if not may_use_any_folder(exchange.settings):
        return []
    return finding.find_libraries(Path.home(), [Path(drive.path) for drive in mounted_drives()])


def list_drives(exchange: Exchange, caller: Caller, query: ListDrives) -> list[Drive]:
    return mounted_drives() if may_use_any_folder(exchange.settings) else []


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
    for table in TABLES:
        exchange.database.execute(f"DELETE FROM {table} WHERE workspace = ?", record.workspace)


def _check_folder(exchange: Exchange, folder: str | None) -> None:
    if folder and not may_use_any_folder(exchange.settings):
        raise Refusal(403, "folder_not_allowed", "This server writes no exports to its folders. Download the ZIP.")
    if folder and not os.path.isabs(folder):
        raise invalid("bad_folder", "Give the folder's whole path.")


ROUTES: Table = {
    CheckReadiness: start_readiness_check,
    ExportTracks: start_export,
    ImportCollection: start_import,
    FindLibraries: find_libraries,
    ListDrives: list_drives,
    TakeOverTransfer: take_over_transfer,
    CancelExport: cancel_export,
    WorkspaceDeleted: forget_workspace,
}
