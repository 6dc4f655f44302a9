"""The three kinds of transfer as long work, and the files that they leave behind.

The code that does each is imported on first use, since the decoders' libraries would slow every start.
"""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from slipmat_exchange.application import Exchange
from slipmat_exchange.transfer import Transfer
from slipmat_shared.contracts.club import (
    KEEP_SECONDS,
    CheckReadiness,
    ExportReport,
    ExportTracks,
    ImportCollection,
    ImportReport,
    Readiness,
    StartTransfer,
    TransferFiles,
)
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.errors import Refusal
from slipmat_shared.files import write_atomically
from slipmat_shared.isolation import ProcessPool
from slipmat_shared.messaging.task import Task
from slipmat_shared.storage.tasks import TaskKind

C = TypeVar("C", bound=StartTransfer)

MAX_DECODERS = 4
MAX_WAITING = 20
KEPT_ARCHIVES = 3


def start(exchange: Exchange, caller: Caller, kind: TaskKind[C], command: C) -> str:
    if len(exchange.tasks.waiting(caller.workspace)) >= MAX_WAITING:
        raise Refusal(429, "too_many_transfers", f"{MAX_WAITING} transfers are waiting already. Try again later.")
    return exchange.tasks.submit(caller, kind, command)


def sweep(exchange: Exchange) -> None:
    """Remove expired files, and those that a crash left behind."""
    for folder in TransferFiles.folders(exchange.settings):
        files = list(folder.iterdir())
        in_use = _names_in_use(exchange)
        for path in files:
            with suppress(FileNotFoundError):
                expired = path.suffix == ".scratch" or path.stat().st_mtime < exchange.now() - KEEP_SECONDS
                if expired and path.name.partition(".")[0] not in in_use:
                    _remove(path)


def _check_readiness(task: Task[Exchange, CheckReadiness]) -> object:
    from slipmat_exchange.readiness.check import check_readiness

    return _carry_out(task, check_readiness)


def _export(task: Task[Exchange, ExportTracks]) -> object:
    from slipmat_exchange.exporting.run import export

    # By the next start, the folder's disk may be another one or none at all.
    if task.resumed and task.request.folder:
        detail = "Slipmat stopped during this export. Run it again: what was done is not done twice."
        raise Refusal(503, "interrupted", detail)
    return _carry_out(task, export)


def _import(task: Task[Exchange, ImportCollection]) -> object:
    from slipmat_exchange.importing.run import import_collection

    return _carry_out(task, import_collection)


def _carry_out(
    task: Task[Exchange, C], work: Callable[[Transfer, C], Readiness | ExportReport | ImportReport]
) -> object:
    """Keeps the full report as a file. Its summary is the operation's result."""
    with ProcessPool(min(task.service.settings.workers, MAX_DECODERS)) as decoders:
        transfer = Transfer(task, decoders)
        _remove_scratch(transfer.files, task.id)
        transfer.scratch.mkdir(parents=True)
        try:
            report = work(transfer, task.request)
        finally:
            _remove(transfer.scratch)
    write_atomically(transfer.files.report(task.id), msgspec.json.encode(report))
    return report.summary


def _tidy_up(task: Task[Exchange, Any]) -> None:
    files = TransferFiles(task.service.settings, task.workspace)
    _remove(files.input(task.request.input_id))
    _remove_scratch(files, task.id)
    archives = sorted(files.folder.glob("*.zip"), key=lambda path: -path.stat().st_mtime)
    for archive in archives[KEPT_ARCHIVES:]:
        _remove(archive)


def _names_in_use(exchange: Exchange) -> set[str]:
    kinds = {kind.name: kind for kind in KINDS}
    names = set()
    for row in exchange.tasks.waiting():
        names.add(row.id)
        if row.kind in kinds and (request := exchange.tasks.request(kinds[row.kind], row.id)):
            names.add(request.input_id)
    return names


def _remove_scratch(files: TransferFiles, operation_id: str) -> None:
    for scratch in files.folder.glob(f"{operation_id}.*.scratch"):
        _remove(scratch)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


# A workspace runs one of each kind at a time, so two exports never meet in one folder.
READINESS = TaskKind("readiness", CheckReadiness, _check_readiness, after=_tidy_up)
EXPORT = TaskKind("export", ExportTracks, _export, after=_tidy_up)
IMPORT = TaskKind("import", ImportCollection, _import, after=_tidy_up)
KINDS: tuple[TaskKind[Any], ...] = (READINESS, EXPORT, IMPORT)
