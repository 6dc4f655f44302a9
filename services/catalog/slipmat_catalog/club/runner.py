"""Takes transfers from the ledger and runs each on a thread, reporting its progress and keeping its lease."""

import asyncio
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec
import structlog

from slipmat_catalog.application import Catalog
from slipmat_catalog.club import ledger
from slipmat_catalog.club.ledger import Attempt, Request
from slipmat_catalog.club.transfer import Stopped, Transfer
from slipmat_shared import logs
from slipmat_shared.contracts.club import (
    KEEP_SECONDS,
    CheckReadiness,
    ExportBundle,
    ExportReport,
    ImportCollection,
    ImportReport,
    Readiness,
    TransferFiles,
)
from slipmat_shared.contracts.jobs import DescribeCapacity
from slipmat_shared.contracts.libraries import LibraryRoot
from slipmat_shared.contracts.operations import Operation, OperationStatus
from slipmat_shared.errors import Refusal
from slipmat_shared.failures import Outages, explain
from slipmat_shared.files import write_atomically
from slipmat_shared.isolation import ProcessPool
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.loops import commits, repeat

log = structlog.get_logger()

SLOTS = 4
MAX_DECODERS = 4
KEPT_ARCHIVES = 3
POLL_SECONDS = 5
PROGRESS_SECONDS = 1


class Runner:
    def __init__(self, catalog: Catalog, bus: Bus) -> None:
        self._catalog, self._bus = catalog, bus
        self._lanes: set[str] = set()
        # Its own threads, since the loop's few are for short work.
        self._threads = ThreadPoolExecutor(SLOTS, "transfer")

    async def run(self) -> None:
        with self._threads, commits(self._catalog) as wake:
            async with asyncio.TaskGroup() as tasks:

                async def fill_slots() -> None:
                    while len(self._lanes) < SLOTS:
                        if not (attempt := await asyncio.to_thread(ledger.claim, self._catalog, set(self._lanes))):
                            return
                        self._lanes.add(attempt.request.lane)
                        tasks.create_task(self._attend(attempt)).add_done_callback(lambda _: wake.set())

                await repeat("start transfers", fill_slots, POLL_SECONDS, wake)

    async def _attend(self, attempt: Attempt) -> None:
        request, catalog = attempt.request, self._catalog
        decoders = ProcessPool(min(catalog.settings.workers, MAX_DECODERS))
        transfer = Transfer(
            request.id, request.caller.workspace, catalog, request.command.input_id, attempt.token, decoders
        )
        work = asyncio.create_task(self._work(attempt, transfer))
        try:
            with logs.caused_by(request.correlation_id, request.caller.user):
                reported = 0
                while not (await asyncio.wait([work], timeout=PROGRESS_SECONDS))[0]:
                    progress = Operation(id=request.id, kind=request.kind, done=transfer.done, total=transfer.total)
                    with suppress(*catalog.database.outages):
                        news = progress if progress.done != reported else None
                        if not await asyncio.to_thread(ledger.keep, catalog, attempt, news):
                            transfer.stop.set()
                        reported = progress.done
        finally:
            transfer.stop.set()
            work.cancel()  # a thread that has started goes on until it sees `stop`, and then tidies up
            self._lanes.discard(request.lane)

    async def _work(self, attempt: Attempt, transfer: Transfer) -> None:
        refusal = None
        try:
            await self._look_around(attempt.request, transfer)
        except Exception as error:
            refusal = explain(error, self._catalog.database.outages, "transfer_failed", kind=attempt.request.kind)
        await asyncio.get_running_loop().run_in_executor(self._threads, _finish, attempt, transfer, refusal)

    async def _look_around(self, request: Request, transfer: Transfer) -> None:
        statement = "SELECT DISTINCT library_id FROM tracks WHERE workspace = ?"
        for (library_id,) in await asyncio.to_thread(self._catalog.database.execute, statement, transfer.workspace):
            try:
                transfer.roots[library_id] = await self._bus.ask(request.caller, LibraryRoot(library_id))
            except Refusal as refusal:
                if refusal.status >= 500:  # otherwise the library is gone, and its tracks count as missing
                    raise
        if not isinstance(request.command, ImportCollection):
            with suppress(Refusal):  # a set can go to the club while analysis is down
                capacity = await self._bus.ask(request.caller, DescribeCapacity(), timeout=3)
                transfer.pipelines = capacity.native_pipeline, capacity.musical_pipeline


def sweep(catalog: Catalog) -> None:
    """Remove expired files, and those that a crash left behind."""
    for folder in TransferFiles.folders(catalog.settings):
        files = list(folder.iterdir())
        requests = ledger.requests(catalog)
        in_use = {request.id for request in requests} | {request.command.input_id for request in requests}
        for path in files:
            with suppress(FileNotFoundError):
                expired = path.suffix == ".scratch" or path.stat().st_mtime < catalog.now() - KEEP_SECONDS
                if expired and path.name.partition(".")[0] not in in_use:
                    _remove(path)


def _finish(attempt: Attempt, transfer: Transfer, refusal: Refusal | None) -> None:
    request, files = attempt.request, transfer.files
    outages: Outages = (OSError, *transfer.catalog.database.outages)
    with logs.caused_by(request.correlation_id, request.caller.user):
        try:
            with transfer.decoders:
                outcome = request.failed(refusal) if refusal else _outcome(request, transfer)
            _remove(transfer.scratch)
            if ledger.release(transfer.catalog, attempt, outcome) and outcome:
                log.info("transfer_ended", kind=request.kind, status=outcome.status.value, reason=outcome.reason)
                _remove(transfer.input)
            archives = sorted(files.folder.glob("*.zip"), key=lambda path: -path.stat().st_mtime)
            for archive in archives[KEPT_ARCHIVES:]:
                _remove(archive)
        except outages as error:
            log.warning("transfer_not_ended", error=str(error))  # its lease lapses, and it is taken up again


def _outcome(request: Request, transfer: Transfer) -> Operation | None:
    try:
        for abandoned in transfer.files.folder.glob(f"{request.id}.*.scratch"):
            _remove(abandoned)
        report = _report(request, transfer)
        write_atomically(transfer.files.report(request.id), msgspec.json.encode(report))
    except Stopped:
        return None
    except Exception as error:
        return request.failed(explain(error, transfer.catalog.database.outages, "transfer_failed", kind=request.kind))
    result, steps = msgspec.to_builtins(report.summary), transfer.done
    return Operation(
        id=request.id, kind=request.kind, status=OperationStatus.COMPLETED, done=steps, total=steps, result=result
    )


def _report(request: Request, transfer: Transfer) -> Readiness | ExportReport | ImportReport:
    # Imported on first use, since the decoders' libraries would slow every start.
    match request.command:
        case CheckReadiness():
            from slipmat_catalog.club.readiness import check_readiness

            return check_readiness(transfer, request.command)
        case ExportBundle():
            from slipmat_catalog.club.bundle.export import export

            return export(transfer, request.command)
        case ImportCollection():
            from slipmat_catalog.club.moving_in.importing import import_collection

            return import_collection(transfer, request.command)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
