"""Runs claimed scans, on whichever replica gets to each first."""

import threading

import structlog

from slipmat_library import claims, retries
from slipmat_library.application import LibraryService
from slipmat_library.library import Library
from slipmat_library.scanning import arrivals
from slipmat_library.scanning.scan import Interrupted, Scanner
from slipmat_shared import logs
from slipmat_shared.contracts.deletions import Refused
from slipmat_shared.contracts.libraries import Holder
from slipmat_shared.contracts.messages import new_id

log = structlog.get_logger()

RETRY_SECONDS = 2

_FAULT = Refused(500, "internal_error", "The scan failed. The server's log has the details.", {})


def run_scan(service: LibraryService, library_id: str, stopping: threading.Event) -> bool:
    """Run the library's scan. False if it has none that is waiting for a worker."""
    token = new_id()
    with service.transaction():
        library = service.load(library_id)
        claim = library.state.claim
        if not claim or claim.holder is not Holder.SCAN or not claims.keep(service, library_id, claims.NO_WORKER):
            return False
        service.leases.grant(library_id, token, claims.LEASE_SECONDS)
    (latest,) = service.history(Library, library_id, latest=1)
    with logs.caused_by(latest.correlation_id, latest.user):
        while True:
            try:
                _run(service, library, token, stopping)
                return True
            except service.database.outages as error:
                log.warning("scan_paused", library=library.state.name, error=str(error))
                if stopping.wait(RETRY_SECONDS):
                    return False


def _run(service: LibraryService, library: Library, token: str, stopping: threading.Event) -> None:
    try:
        Scanner(service, library, token, stopping).run()
    except service.database.outages:
        raise
    except Exception as error:
        interrupted = isinstance(error, Interrupted) or service.readers.closed
        if not interrupted:
            log.exception("scan_failed", library=library.state.name)
        with service.transaction():
            if not claims.keep(service, library.id, token):
                return
            if interrupted:
                service.leases.grant(library.id, claims.NO_WORKER, claims.LEASE_SECONDS)
            else:
                arrivals.forget(service, library.id)
                retries.try_later(service, library.id, retries.Work.SCAN)
                claims.end_scan(service, service.load(library.id), failure=_FAULT)
