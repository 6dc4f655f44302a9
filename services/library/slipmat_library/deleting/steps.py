"""The library's steps in a deletion, in their order. Each commits by itself, so any replica can resume at any one."""

import time

from msgspec.structs import replace

from slipmat_library import claims
from slipmat_library.application import LibraryService
from slipmat_library.deleting import guard
from slipmat_library.deleting.deletion import Deletion, Phase
from slipmat_shared.contracts.deletions import DeletionPlanned, EntriesDeleted, Refused, StartDeletion
from slipmat_shared.contracts.libraries import Claim, Holder
from slipmat_shared.contracts.messages import Caller, Record, new_id

UNLINK_SECONDS = 0.25
"""How long one transaction goes on unlinking. A request to stop is heard between two of them."""

ALREADY_GONE = Refused(404, "not_found", "Some of the selection has already been deleted, with its files.", {})
_MOVED = Refused(409, "selection_changed", "Some of the selection has just moved to another library. Try again.", {})


def claim(service: LibraryService, caller: Caller, command: StartDeletion) -> str:
    deletion = Deletion.claim(new_id(), caller.workspace, command.selection, command.library_ids, command.delete_files)
    for library_id in command.library_ids:
        claims.take(service, service.library(caller.workspace, library_id), Claim(id=deletion.id, holder=Holder.DELETE))
    claims.save_deletion(service, deletion)
    return deletion.id


def take_plan(service: LibraryService, record: Record[DeletionPlanned]) -> None:
    deletion = service.get(Deletion, record.event.deletion_id, record.workspace)
    if deletion.phase is Phase.CLAIMED:
        if record.event.refusal:
            deletion.stop(record.event.refusal)
        else:
            deletion.take_plan(record.event.entry_ids)
        claims.save_deletion(service, deletion)


def approve(service: LibraryService, deletion: Deletion) -> None:
    """The paths are checked outside the transaction, since a disk may be slow. The claim keeps the index still."""
    roots = {library_id: service.load(library_id).state.root for library_id in deletion.library_ids}
    known = service.index.by_id(deletion.workspace, deletion.entry_ids)
    files = [known[id] for id in deletion.entry_ids if id in known]
    refusal = _MOVED if any(file.library_id not in roots for file in files) else None
    refusal = ALREADY_GONE if len(files) < len(deletion.entry_ids) else refusal
    checked = guard.check(service.index, roots, files) if deletion.delete_files and not refusal else []
    refusal = refusal or (guard.refusal(roots, checked) if checked else None)
    with service.transaction():
        if (deletion := _reload(service, deletion)).phase is Phase.PLANNED:
            if cause := refusal if _keep_claims(service, deletion) else claims.LAPSED:
                deletion.stop(cause)
            else:
                deletion.approve([item.target for item in checked])
            claims.save_deletion(service, deletion)


def update_index(service: LibraryService, record: Record[EntriesDeleted]) -> None:
    deletion = service.get(Deletion, record.event.deletion_id, record.workspace)
    if deletion.phase is not Phase.APPROVED:
        return
    files = list(service.index.by_id(deletion.workspace, deletion.entry_ids).values())
    if deletion.delete_files:
        service.index.forget(deletion.workspace, files)
    else:
        service.index.put(deletion.workspace, [replace(file, excluded=True) for file in files])
    for library in map(service.load, deletion.library_ids):
        service.recount(library)
        service.save(library)
        if library.state.claim:
            service.leases.grant(library.id, claims.NO_WORKER, claims.LEASE_SECONDS)
    deletion.note_index_updated()
    claims.save_deletion(service, deletion)


def unlink_some(service: LibraryService, deletion: Deletion) -> None:
    """Inside the transaction, so that no scan can take the claim and import a file just before it goes."""
    with service.transaction():
        if (deletion := _reload(service, deletion)).phase is not Phase.UNLINKING:
            return
        if _keep_claims(service, deletion):
            roots = {library_id: service.load(library_id).state.root for library_id in deletion.library_ids}
            deadline, outcomes = time.monotonic() + UNLINK_SECONDS, []
            for target in deletion.remaining:
                outcomes.append(guard.unlink(roots[target.library_id], target))
                if time.monotonic() >= deadline:
                    break
            deletion.record_outcomes(outcomes)
        else:
            deletion.stop(claims.LAPSED)
        claims.save_deletion(service, deletion)


def advance(service: LibraryService) -> bool:
    """Take the next step of every deletion that is waiting on this service. False if none was."""
    steps, moved = {Phase.PLANNED: approve, Phase.UNLINKING: unlink_some}, False
    for id, workspace in service.database.execute("SELECT id, workspace FROM deletions"):
        deletion = service.get(Deletion, id, workspace)
        if step := steps.get(deletion.phase):
            step(service, deletion)
            moved = True
    return moved


def _reload(service: LibraryService, deletion: Deletion) -> Deletion:
    (latest,) = service.history(Deletion, deletion.id, latest=1)
    current = latest.originator_version == deletion.version
    return deletion if current else service.get(Deletion, deletion.id, deletion.workspace)


def _keep_claims(service: LibraryService, deletion: Deletion) -> bool:
    """Whoever takes one of its claims ends the deletion first, so a lease that is still running is its own."""
    return all(claims.keep(service, library_id, claims.NO_WORKER) for library_id in deletion.library_ids)
