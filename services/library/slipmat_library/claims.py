"""A library's one claim: taking it, keeping it, and every way in which it ends. Call these inside a transaction.

The aggregate says what holds the claim. Its lease, named after the library, says until when, and for a scan, which
thread of which replica is running it.
"""

from collections.abc import Sequence

import msgspec
import structlog
from msgspec.structs import replace

from slipmat_library.application import Library
from slipmat_library.deleting.deletion import Deletion, Phase
from slipmat_library.entry import LibraryEntry
from slipmat_shared.contracts.deletions import Refused
from slipmat_shared.contracts.libraries import Claim, Holder, Problem, ScanCounts, ScanMode, ScanStatus
from slipmat_shared.contracts.operations import Operation, OperationEnded, OperationProgressed, OperationStatus

log = structlog.get_logger()

LEASE_SECONDS = 15 * 60
RENEW_SECONDS = 60
UNATTENDED = "unattended"
"""The lease's token while no thread runs its scan, and always for a deletion, whose steps any replica may take."""

LAPSED = Refused(409, "claim_lost", "It made no progress for 15 minutes, and lost its claim on the library.", {})
FORCED = Refused(409, "claim_lost", "Its claim on the library was released by force.", {})
CANCELLED = Refused(409, "cancelled", "It was cancelled.", {})


def holder(library: Library, entry: LibraryEntry) -> Holder | None:
    """What a new claim would conflict with. This only reads."""
    claim = entry.state.claim
    if claim is None or claim.mode is ScanMode.FOLLOW_UP:
        return None
    held = library.leases.holder(entry.id) is not None
    if claim.holder is Holder.DELETE:
        phase = library.get(Deletion, claim.id, entry.workspace).phase
        held = phase is Phase.APPROVED or (held and phase is not Phase.ENDED)
    return claim.holder if held else None


def unattended(library: Library, kind: Holder) -> list[LibraryEntry]:
    """The libraries whose claims of one kind are waiting for somebody to do their work. This only reads."""
    rows = library.database.execute("SELECT name FROM leases WHERE token = ?", UNATTENDED)
    entries = [library.load(library_id) for (library_id,) in rows]
    return [entry for entry in entries if entry.state.claim and entry.state.claim.holder is kind]


def require_free(library: Library, entry: LibraryEntry) -> LibraryEntry:
    """The library with no claim on it, having taken over one that has lapsed or gives way; or `library_busy`."""
    if entry.state.claim and not holder(library, entry):
        evict(library, entry, LAPSED)
        entry = library.load(entry.id)
    if entry.state.claim:
        raise entry.busy()
    return entry


def take(library: Library, entry: LibraryEntry, claim: Claim) -> None:
    entry = require_free(library, entry)
    entry.take_claim(claim, library.now())
    library.save(entry)
    library.leases.grant(entry.id, UNATTENDED, LEASE_SECONDS)
    if claim.mode and claim.mode is not ScanMode.FOLLOW_UP:
        library.announce(entry.workspace, OperationProgressed(Operation(id=claim.id, kind="scan")))


def keep(library: Library, library_id: str, token: str) -> bool:
    """The fence: whether the token still holds the claim. It renews the lease at most once a minute."""
    rows = library.database.execute("SELECT expires_at FROM leases WHERE name = ? AND token = ?", library_id, token)
    seconds_left = rows[0][0] - library.now() if rows else 0
    return bool(seconds_left > LEASE_SECONDS - RENEW_SECONDS) or library.leases.renew(library_id, token, LEASE_SECONDS)


def evict(library: Library, entry: LibraryEntry, cause: Refused) -> None:
    """End whatever holds the claim."""
    claim = entry.state.claim
    if claim and claim.holder is Holder.SCAN:
        end_scan(library, entry, failure=cause)
    elif claim:
        deletion = library.get(Deletion, claim.id, entry.workspace)
        if deletion.phase is Phase.ENDED:
            _release_after(library, deletion, entry.id)
        else:
            deletion.stop(cause)
            save_deletion(library, deletion)


def end_scan(
    library: Library,
    entry: LibraryEntry,
    counts: ScanCounts | None = None,
    problems: Sequence[Problem] = (),
    failure: Refused | None = None,
    files_read: int = 0,
) -> None:
    claim, scan = entry.state.claim, entry.state.scan
    assert claim
    library.recount(entry)
    if not scan or scan.id != claim.id:
        entry.release_claim()
        _release(library, entry)
        return
    reason, detail = (failure.reason, failure.detail) if failure else (None, None)
    status = ScanStatus.FAILED if failure else ScanStatus.COMPLETED
    scan = replace(scan, status=status, finished_at=library.now(), counts=counts, problems=tuple(problems))
    entry.end_scan(replace(scan, reason=reason, detail=detail))
    _release(library, entry)
    result = msgspec.to_builtins(counts) | {"problems": msgspec.to_builtins(problems)} if counts else None
    ended = Operation(id=scan.id, kind="scan", status=OperationStatus(status), done=files_read, total=files_read)
    library.announce(entry.workspace, OperationEnded(replace(ended, result=result, reason=reason, detail=detail)))
    log.info("scan_ended", library=entry.state.name, status=status.value, reason=reason, counts=counts)


def save_deletion(library: Library, deletion: Deletion) -> None:
    """Save a step. The last one also gives the outcome, which a failure to release never hides."""
    if not deletion.unsaved:
        return
    library.save(deletion)
    if deletion.phase is not Phase.ENDED:
        library.announce(deletion.workspace, OperationProgressed(deletion.operation))
        return
    for library_id in deletion.library_ids:
        for last_try in (False, True):
            try:
                with library.transaction():
                    _release_after(library, deletion, library_id)
                break
            except Exception:
                if last_try:
                    log.exception("release_failed", library=library_id, deletion=deletion.id)
    library.announce(deletion.workspace, OperationEnded(deletion.operation))


def _release_after(library: Library, deletion: Deletion, library_id: str) -> None:
    entry = library.load(library_id)
    if entry.state.claim and entry.state.claim.id == deletion.id:
        entry.release_claim()
        _release(library, entry)


def _release(library: Library, entry: LibraryEntry) -> None:
    library.save(entry)
    library.leases.release(entry.id)
    if entry.state.next_scan:
        take(library, entry, entry.state.next_scan)
