"""A library's one claim: taking it, keeping it, and every way in which it ends. Call these inside a transaction.

The aggregate says what holds the claim. Its lease, named after the library, says until when, and for a scan, which
thread of which replica is running it.
"""

from collections.abc import Sequence

import msgspec
import structlog
from msgspec.structs import replace

from slipmat_library import retries
from slipmat_library.application import LibraryService
from slipmat_library.deleting.deletion import Deletion, Phase
from slipmat_library.library import Library
from slipmat_shared.contracts.deletions import Refused
from slipmat_shared.contracts.libraries import Claim, Holder, Problem, Scan, ScanCounts, ScanMode, ScanStatus
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationProgressed, OperationStatus

log = structlog.get_logger()

LEASE_SECONDS = 15 * 60
RENEW_SECONDS = 60
NO_WORKER = "unattended"
"""The lease's token while no thread of any replica is doing the claim's work."""
HELD_BY_TASKS = (Holder.TRASH, Holder.TAGS)

LAPSED = Refused(409, "claim_lost", "It made no progress for 15 minutes, and lost its claim on the library.", {})
FORCED = Refused(409, "claim_lost", "Its claim on the library was released by force.", {})
CANCELLED = Refused(409, "cancelled", "It was cancelled.", {})


def holder(service: LibraryService, library: Library) -> Holder | None:
    """What a new claim would conflict with. This only reads."""
    claim = library.state.claim
    if claim is None or claim.mode is ScanMode.AUTOMATIC:
        return None
    if claim.holder in HELD_BY_TASKS:
        return claim.holder  # its task has a lease of its own, and releases the claim however it ends
    held = service.leases.holder(library.id) is not None
    if claim.holder is Holder.DELETE:
        phase = service.get(Deletion, claim.id, library.workspace).phase
        # Once approved, only its own last step ends the claim: a scan could otherwise import a doomed file again.
        held = held if phase < Phase.APPROVED else phase is not Phase.ENDED
    return claim.holder if held else None


def holds(service: LibraryService, library_id: str, claim_id: str) -> bool:
    claim = service.load(library_id).state.claim
    return bool(claim and claim.id == claim_id)


def awaiting_worker(service: LibraryService, kind: Holder) -> dict[str, Claim]:
    """The claims of one kind that are waiting for somebody to do their work, by library id. This only reads."""
    rows = service.database.execute("SELECT name FROM leases WHERE token = ?", NO_WORKER)
    claims = {library_id: service.load(library_id).state.claim for (library_id,) in rows}
    return {library_id: claim for library_id, claim in claims.items() if claim and claim.holder is kind}


def take_over(service: LibraryService) -> None:
    for library_id in service.leases.names():
        service.leases.grant(library_id, NO_WORKER, LEASE_SECONDS)


def expire(service: LibraryService) -> None:
    """End the claims whose leases have lapsed. It opens its own transactions."""

    def has_lapsed(library_id: str) -> bool:
        return not service.leases.holder(library_id) and not holder(service, service.load(library_id))

    for library_id in filter(has_lapsed, service.leases.lapsed()):
        with service.transaction():
            if has_lapsed(library_id):
                evict(service, service.load(library_id), LAPSED)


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
    if claim.mode and claim.mode is not ScanMode.AUTOMATIC:
        service.announce(library.workspace, OperationProgressed(Operation(id=claim.id, kind="scan")))


def keep(service: LibraryService, library_id: str, token: str) -> bool:
    """The fence: whether the token still holds the claim. It renews the lease at most once a minute.

    A lease that lapsed while a laptop slept still counts, as long as nobody has ended its claim.
    """
    rows = service.database.execute("SELECT expires_at FROM leases WHERE name = ? AND token = ?", library_id, token)
    if rows and rows[0][0] - service.now() <= LEASE_SECONDS - RENEW_SECONDS:
        service.leases.grant(library_id, token, LEASE_SECONDS)
    return bool(rows)


def evict(service: LibraryService, library: Library, cause: Refused) -> None:
    """End whatever holds the claim. Work that is moving or unlinking files is asked to stop, and then releases it."""
    claim = library.state.claim
    if claim is None:
        service.leases.release(library.id)
    elif claim.holder is Holder.SCAN:
        if cause is LAPSED:
            retries.scan_now(service, library.id)
        end_scan(service, library, failure=cause)
    elif claim.holder in HELD_BY_TASKS:
        if not service.tasks.cancel(library.workspace, claim.id):
            release(service, library.id, claim.id)
    elif (deletion := service.get(Deletion, claim.id, library.workspace)).phase is Phase.ENDED:
        release(service, library.id, claim.id)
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
    if claim.started_at and scan and scan.status is ScanStatus.FAILED and not failure:
        scan = Scan(id=claim.id, mode=ScanMode.IMPORT, status=ScanStatus.SCANNING, started_at=claim.started_at)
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
        service.progress.set(deletion.id, len(deletion.outcomes), len(deletion.targets) or None)
        return
    for library_id in deletion.library_ids:
        for last_try in (False, True):
            try:
                with service.transaction():
                    release(service, library_id, deletion.id)
                break
            except Exception:
                if last_try:
                    log.exception("release_failed", library=library_id, deletion=deletion.id)
    service.announce(deletion.workspace, OperationEnded(deletion.operation))


def release(service: LibraryService, library_id: str, claim_id: str) -> None:
    """Only if that claim still holds the library."""
    library = service.load(library_id)
    if library.state.claim and library.state.claim.id == claim_id:
        library.release_claim()
        _release(service, library)


def _release(service: LibraryService, library: Library) -> None:
    service.save(library)
    service.leases.release(library.id)
    if library.state.next_scan:
        take(service, library, library.state.next_scan)
