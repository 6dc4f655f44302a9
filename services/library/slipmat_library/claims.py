"""A library's one claim: taking it, keeping it, and every way in which it ends. Call these inside a transaction.

The aggregate says what holds the claim. Its lease, named after the library, says until when, and for a scan, which
thread of which replica is running it.
"""

from collections.abc import Sequence

import msgspec
import structlog
from msgspec.structs import replace

from slipmat_library.application import LibraryService
from slipmat_library.deleting.deletion import Deletion, Phase
from slipmat_library.library import Library
from slipmat_shared.contracts.deletions import Refused
from slipmat_shared.contracts.libraries import Claim, Holder, Problem, ScanCounts, ScanMode, ScanStatus
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationProgressed, OperationStatus

log = structlog.get_logger()

LEASE_SECONDS = 15 * 60
RENEW_SECONDS = 60
NO_WORKER = "unattended"
"""The lease's token while no thread runs its scan, and always for a deletion, whose steps any replica may take."""

LAPSED = Refused(409, "claim_lost", "It made no progress for 15 minutes, and lost its claim on the library.", {})
FORCED = Refused(409, "claim_lost", "Its claim on the library was released by force.", {})
CANCELLED = Refused(409, "cancelled", "It was cancelled.", {})


def holder(service: LibraryService, library: Library) -> Holder | None:
    """What a new claim would conflict with. This only reads."""
    claim = library.state.claim
    if claim is None or claim.mode is ScanMode.FOLLOW_UP:
        return None
    held = service.leases.holder(library.id) is not None
    if claim.holder is Holder.DELETE:
        phase = service.get(Deletion, claim.id, library.workspace).phase
        held = phase is Phase.APPROVED or (held and phase is not Phase.ENDED)
    return claim.holder if held else None


def awaiting_worker(service: LibraryService, kind: Holder) -> list[Library]:
    """The libraries whose claims of one kind are waiting for somebody to do their work. This only reads."""
    rows = service.database.execute("SELECT name FROM leases WHERE token = ?", NO_WORKER)
    libraries = [service.load(library_id) for (library_id,) in rows]
    return [library for library in libraries if library.state.claim and library.state.claim.holder is kind]


def require_free(service: LibraryService, library: Library) -> Library:
    """The library with no claim on it, having taken over one that has lapsed or gives way; or `library_busy`."""
    if library.state.claim and not holder(service, library):
        evict(service, library, LAPSED)
        library = service.load(library.id)
    if library.state.claim:
        raise library.busy()
    return library


def take(service: LibraryService, library: Library, claim: Claim) -> None:
    library = require_free(service, library)
    library.take_claim(claim, service.now())
    service.save(library)
    service.leases.grant(library.id, NO_WORKER, LEASE_SECONDS)
    if claim.mode and claim.mode is not ScanMode.FOLLOW_UP:
        service.announce(library.workspace, OperationProgressed(Operation(id=claim.id, kind="scan")))


def keep(service: LibraryService, library_id: str, token: str) -> bool:
    """The fence: whether the token still holds the claim. It renews the lease at most once a minute."""
    rows = service.database.execute("SELECT expires_at FROM leases WHERE name = ? AND token = ?", library_id, token)
    seconds_left = rows[0][0] - service.now() if rows else 0
    return bool(seconds_left > LEASE_SECONDS - RENEW_SECONDS) or service.leases.renew(library_id, token, LEASE_SECONDS)


def evict(service: LibraryService, library: Library, cause: Refused) -> None:
    """End whatever holds the claim."""
    claim = library.state.claim
    if claim and claim.holder is Holder.SCAN:
        end_scan(service, library, failure=cause)
    elif claim:
        deletion = service.get(Deletion, claim.id, library.workspace)
        if deletion.phase is Phase.ENDED:
            _release_after(service, deletion, library.id)
        else:
            deletion.stop(cause)
            save_deletion(service, deletion)


def end_scan(
    service: LibraryService,
    library: Library,
    counts: ScanCounts | None = None,
    problems: Sequence[Problem] = (),
    failure: Refused | None = None,
    files_read: int = 0,
) -> None:
    claim, scan = library.state.claim, library.state.scan
    assert claim
    service.recount(library)
    if not scan or scan.id != claim.id:
        library.release_claim()
        _release(service, library)
        return
    reason, detail = (failure.reason, failure.detail) if failure else (None, None)
    status = ScanStatus.FAILED if failure else ScanStatus.COMPLETED
    scan = replace(scan, status=status, finished_at=service.now(), counts=counts, problems=tuple(problems))
    library.end_scan(replace(scan, reason=reason, detail=detail))
    _release(service, library)
    result = msgspec.to_builtins(counts) | {"problems": msgspec.to_builtins(problems)} if counts else None
    ended = Operation(id=scan.id, kind="scan", status=OperationStatus(status), done=files_read, total=files_read)
    service.announce(library.workspace, OperationEnded(replace(ended, result=result, reason=reason, detail=detail)))
    log.info("scan_ended", library=library.state.name, status=status.value, reason=reason, counts=counts)


def save_deletion(service: LibraryService, deletion: Deletion) -> None:
    """Save a step. The last one also gives the outcome, which a failure to release never hides."""
    if not deletion.unsaved:
        return
    service.save(deletion)
    if deletion.phase is not Phase.ENDED:
        service.announce(deletion.workspace, OperationProgressed(deletion.operation))
        return
    for library_id in deletion.library_ids:
        for last_try in (False, True):
            try:
                with service.transaction():
                    _release_after(service, deletion, library_id)
                break
            except Exception:
                if last_try:
                    log.exception("release_failed", library=library_id, deletion=deletion.id)
    service.announce(deletion.workspace, OperationEnded(deletion.operation))


def _release_after(service: LibraryService, deletion: Deletion, library_id: str) -> None:
    library = service.load(library_id)
    if library.state.claim and library.state.claim.id == deletion.id:
        library.release_claim()
        _release(service, library)


def _release(service: LibraryService, library: Library) -> None:
    service.save(library)
    service.leases.release(library.id)
    if library.state.next_scan:
        take(service, library, library.state.next_scan)
