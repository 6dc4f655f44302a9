"""Starting and cancelling scans: on request, by the clock, and for files that are still arriving."""

from slipmat_library import claims
from slipmat_library.application import LibraryService
from slipmat_library.library import Library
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
    running, waiting = library.state.claim and library.state.claim.holder is Holder.SCAN, library.state.next_scan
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


def start_automatic_scans(service: LibraryService) -> None:
    """Follow up on arriving files, and rescan whatever is due."""
    for library_id in arrivals.due(service):
        with service.transaction():
            if arrivals.is_watched(service, library_id):
                _start_if_free(service, service.load(library_id), ScanMode.FOLLOW_UP)
    for library in service.libraries() if service.settings.rescan_minutes else ():
        if _rescan_is_due(service, library):
            with service.transaction():
                if _rescan_is_due(service, library := service.load(library.id)):
                    _start_if_free(service, library, ScanMode.IMPORT)


def _rescan_is_due(service: LibraryService, library: Library) -> bool:
    """Never for a library that its owner has not imported, or whose last scan they cancelled."""
    last = library.state.scan
    if not last or not last.finished_at or last.mode is ScanMode.INVENTORY or last.reason == claims.CANCELLED.reason:
        return False
    return service.now() - last.finished_at >= (service.settings.rescan_minutes or 0) * 60


def _start_if_free(service: LibraryService, library: Library, mode: ScanMode) -> None:
    if not library.state.claim and not library.state.removed:
        claims.take(service, library, Claim(id=new_id(), holder=Holder.SCAN, mode=mode))


ROUTES: Table = {ScanLibrary: scan, CancelScan: cancel}
