"""Starting and cancelling scans: on request, by the clock, and for files that are still arriving."""

from slipmat_library import claims
from slipmat_library.application import Library
from slipmat_library.entry import LibraryEntry
from slipmat_library.scanning import watch
from slipmat_shared.contracts.libraries import CancelScan, Claim, Holder, LibraryState, ScanLibrary, ScanMode
from slipmat_shared.contracts.messages import Caller, new_id
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationProgressed, OperationStatus
from slipmat_shared.errors import conflict
from slipmat_shared.messaging.routes import Table


def scan(library: Library, caller: Caller, command: ScanLibrary) -> str:
    entry = library.entry(caller.workspace, command.library_id)
    if entry.state.next_scan and command.queue:
        return entry.state.next_scan.id
    claim = Claim(id=new_id(), holder=Holder.SCAN, mode=command.mode)
    if command.queue and claims.holder(library, entry):
        entry.change(next_scan=claim)
        library.save(entry)
        library.announce(caller.workspace, OperationProgressed(Operation(id=claim.id, kind="scan")))
    else:
        claims.take(library, entry, claim)
        watch.forget(library, entry.id)
    return claim.id


def cancel(library: Library, caller: Caller, command: CancelScan) -> LibraryState:
    entry = library.entry(caller.workspace, command.library_id)
    running, waiting = entry.state.claim and entry.state.claim.holder is Holder.SCAN, entry.state.next_scan
    if not running and not waiting:
        raise conflict("not_scanning", "This library is not being scanned.")
    watch.forget(library, entry.id)
    if waiting:
        entry.change(next_scan=None)
        library.save(entry)
        reason, detail = claims.CANCELLED.reason, claims.CANCELLED.detail
        ended = Operation(id=waiting.id, kind="scan", status=OperationStatus.FAILED, reason=reason, detail=detail)
        library.announce(caller.workspace, OperationEnded(ended))
    if running:
        claims.evict(library, entry, claims.CANCELLED)
    return library.load(entry.id).state


def start_unasked(library: Library) -> None:
    """Follow up on arriving files, and rescan whatever is due."""
    for library_id in watch.due(library):
        with library.transaction():
            if watch.is_watched(library, library_id):
                _start_if_free(library, library.load(library_id), ScanMode.FOLLOW_UP)
    for entry in library.entries() if library.settings.rescan_minutes else ():
        if _rescan_is_due(library, entry):
            with library.transaction():
                if _rescan_is_due(library, entry := library.load(entry.id)):
                    _start_if_free(library, entry, ScanMode.IMPORT)


def _rescan_is_due(library: Library, entry: LibraryEntry) -> bool:
    """Never for a library that its owner has not imported, or whose last scan they cancelled."""
    last = entry.state.scan
    if not last or not last.finished_at or last.mode is ScanMode.INVENTORY or last.reason == claims.CANCELLED.reason:
        return False
    return library.now() - last.finished_at >= library.settings.rescan_minutes * 60


def _start_if_free(library: Library, entry: LibraryEntry, mode: ScanMode) -> None:
    if not entry.state.claim and not entry.state.removed:
        claims.take(library, entry, Claim(id=new_id(), holder=Holder.SCAN, mode=mode))


ROUTES: Table = {ScanLibrary: scan, CancelScan: cancel}
