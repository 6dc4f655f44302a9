"""Starting and cancelling the scans that people ask for. `watcher.py` starts the automatic ones."""

from slipmat_library import claims, retries
from slipmat_library.application import LibraryService
from slipmat_library.reading.version import readers_version
from slipmat_library.scanning import arrivals
from slipmat_shared.contracts.libraries import CancelScan, Claim, Holder, LibraryState, ScanLibrary, ScanMode
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationProgressed, OperationStatus
from slipmat_shared.errors import conflict
from slipmat_shared.messaging.routes import Table


def scan(service: LibraryService, caller: Caller, command: ScanLibrary) -> str:
    library = service.library(caller.workspace, command.library_id)
    if library.state.next_scan and command.queue:
        return library.state.next_scan.id
    claim = Claim(id=new_id(), holder=Holder.SCAN, mode=command.mode)
    if command.queue and claims.holder(service, library):
        library.change(next_scan=claim)
        service.save(library)
        service.announce(caller.workspace, OperationProgressed(Operation(id=claim.id, kind="scan")))
    else:
        claims.take(service, library, claim)
        arrivals.forget(service, library.id)
    return claim.id


def cancel(service: LibraryService, caller: Caller, command: CancelScan) -> LibraryState:
    library = service.library(caller.workspace, command.library_id)
    claim, waiting = library.state.claim, library.state.next_scan
    # Nobody is shown an automatic scan, so nobody can mean to cancel one.
    running = claim and claim.holder is Holder.SCAN and claim.mode is not ScanMode.AUTOMATIC
    if not running and not waiting:
        raise conflict("not_scanning", "This library is not being scanned.")
    arrivals.forget(service, library.id)
    if waiting:
        library.change(next_scan=None)
        service.save(library)
        reason, detail = claims.CANCELLED.reason, claims.CANCELLED.detail
        ended = Operation(id=waiting.id, kind="scan", status=OperationStatus.FAILED, reason=reason, detail=detail)
        service.announce(caller.workspace, OperationEnded(ended))
    if running:
        claims.evict(service, library, claims.CANCELLED)
    return service.load(library.id).state


def retry_unreadable(service: LibraryService) -> None:
    """After an upgrade, files that the earlier readers could not read get another try."""
    for library in map(service.load, service.folder_library_ids()):
        rejected = [file for file in service.index.unreadable(library.id) if file.rejected_by != readers_version()]
        if rejected and library.state.scans_itself:
            with service.transaction():
                service.index.invalidate_folders(rejected)
                retries.scan_now(service, library.id)


ROUTES: Table = {ScanLibrary: scan, CancelScan: cancel}
