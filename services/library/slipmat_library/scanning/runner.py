"""Runs claimed scans, on whichever replica gets to each first."""

import threading

import structlog

from slipmat_library import claims
from slipmat_library.application import Library
from slipmat_library.entry import LibraryEntry
from slipmat_library.scanning import watch
from slipmat_library.scanning.scan import Interrupted, Scanner
from slipmat_shared import logs
from slipmat_shared.contracts.deletions import Refused
from slipmat_shared.contracts.libraries import Holder
from slipmat_shared.contracts.messages import new_id

log = structlog.get_logger()

RETRY_SECONDS = 2

_FAULT = Refused(500, "internal_error", "The scan failed. The server's log has the details.", {})


def attend(library: Library, library_id: str, stopping: threading.Event) -> None:
    """Run the library's scan, if it has one that nobody is running."""
    token = new_id()
    with library.transaction():
        entry = library.load(library_id)
        claim = entry.state.claim
        if not claim or claim.holder is not Holder.SCAN or library.leases.holder(library_id) != claims.UNATTENDED:
            return None
        library.leases.grant(library_id, token, claims.LEASE_SECONDS)
    (latest,) = library.history(LibraryEntry, library_id, latest=1)
    with logs.caused_by(latest.correlation_id, latest.user):
        while True:
            try:
                return _run(library, entry, token, stopping)
            except library.database.outages as error:
                log.warning("scan_paused", library=entry.state.name, error=str(error))
                if stopping.wait(RETRY_SECONDS):
                    return None


def _run(library: Library, entry: LibraryEntry, token: str, stopping: threading.Event) -> None:
    try:
        Scanner(library, entry, token, stopping).run()
    except library.database.outages:
        raise
    except Exception as error:
        interrupted = isinstance(error, Interrupted) or library.readers.closed
        if not interrupted:
            log.exception("scan_failed", library=entry.state.name)
        with library.transaction():
            if library.leases.holder(entry.id) != token:
                return
            if interrupted:
                library.leases.grant(entry.id, claims.UNATTENDED, claims.LEASE_SECONDS)
            else:
                watch.forget(library, entry.id)
                claims.end_scan(library, library.load(entry.id), failure=_FAULT)
