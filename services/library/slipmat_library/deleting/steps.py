"""The library's steps in a deletion, in their order. Each commits by itself, so any replica can resume at any one."""

import time

from msgspec.structs import replace

from slipmat_library import claims
from slipmat_library.application import Library
from slipmat_library.deleting import guard
from slipmat_library.deleting.deletion import Deletion, Phase
from slipmat_shared.contracts.deletions import DeletionPlanned, EntriesDeleted, Refused, StartDeletion
from slipmat_shared.contracts.libraries import Claim, Holder
from slipmat_shared.contracts.messages import Caller, Record, new_id

UNLINK_SECONDS = 0.25
"""How long one transaction goes on unlinking. A request to stop is heard between two of them."""

ALREADY_GONE = Refused(404, "not_found", "Some of the selection has already been deleted, with its files.", {})
_MOVED = Refused(409, "selection_changed", "Some of the selection has just moved to another library. Try again.", {})


def claim(library: Library, caller: Caller, command: StartDeletion) -> str:
    deletion = Deletion.claim(new_id(), caller.workspace, command.selection, command.library_ids, command.delete_files)
    for library_id in command.library_ids:
        claims.take(library, library.entry(caller.workspace, library_id), Claim(id=deletion.id, holder=Holder.DELETE))
    claims.save_deletion(library, deletion)
    return deletion.id


def take_plan(library: Library, record: Record[DeletionPlanned]) -> None:
    deletion = library.get(Deletion, record.event.deletion_id, record.workspace)
    if deletion.phase is Phase.CLAIMED:
        if record.event.refusal:
            deletion.stop(record.event.refusal)
        else:
            deletion.take_plan(record.event.entry_ids)
        claims.save_deletion(library, deletion)


def approve(library: Library, deletion: Deletion) -> None:
    """The paths are checked outside the transaction, since a disk may be slow. The claim keeps the index still."""
    roots = {library_id: library.load(library_id).state.root for library_id in deletion.library_ids}
    known = library.index.by_id(deletion.workspace, deletion.entry_ids)
    files = [known[id] for id in deletion.entry_ids if id in known]
    refusal = _MOVED if any(file.library_id not in roots for file in files) else None
    refusal = ALREADY_GONE if len(files) < len(deletion.entry_ids) else refusal
    checked = guard.check(library.index, roots, files) if deletion.delete_files and not refusal else []
    refusal = refusal or (guard.refusal(roots, checked) if checked else None)
    with library.transaction():
        if (deletion := _reload(library, deletion)).phase is Phase.PLANNED:
            if cause := refusal if _keep_claims(library, deletion) else claims.LAPSED:
                deletion.stop(cause)
            else:
                deletion.approve([item.target for item in checked])
            claims.save_deletion(library, deletion)


def update_index(library: Library, record: Record[EntriesDeleted]) -> None:
    deletion = library.get(Deletion, record.event.deletion_id, record.workspace)
    if deletion.phase is not Phase.APPROVED:
        return
    files = list(library.index.by_id(deletion.workspace, deletion.entry_ids).values())
    if deletion.delete_files:
        library.index.forget(deletion.workspace, files)
    else:
        library.index.put(deletion.workspace, [replace(file, excluded=True) for file in files])
    for entry in map(library.load, deletion.library_ids):
        library.recount(entry)
        library.save(entry)
        if entry.state.claim:
            library.leases.grant(entry.id, claims.UNATTENDED, claims.LEASE_SECONDS)
    deletion.note_index_updated()
    claims.save_deletion(library, deletion)


def unlink_some(library: Library, deletion: Deletion) -> None:
    """Inside the transaction, so that no scan can take the claim and import a file just before it goes."""
    with library.transaction():
        if (deletion := _reload(library, deletion)).phase is not Phase.UNLINKING:
            return
        if _keep_claims(library, deletion):
            roots = {library_id: library.load(library_id).state.root for library_id in deletion.library_ids}
            deadline, fates = time.monotonic() + UNLINK_SECONDS, []
            for target in deletion.remaining:
                fates.append(guard.unlink(roots[target.library_id], target))
                if time.monotonic() >= deadline:
                    break
            deletion.note_fates(fates)
        else:
            deletion.stop(claims.LAPSED)
        claims.save_deletion(library, deletion)


def advance(library: Library) -> bool:
    """Take the next step of every deletion that is waiting on this service. False if none was."""
    steps, moved = {Phase.PLANNED: approve, Phase.UNLINKING: unlink_some}, False
    for id, workspace in library.database.execute("SELECT id, workspace FROM deletions"):
        deletion = library.get(Deletion, id, workspace)
        if step := steps.get(deletion.phase):
            step(library, deletion)
            moved = True
    return moved


def _reload(library: Library, deletion: Deletion) -> Deletion:
    (latest,) = library.history(Deletion, deletion.id, latest=1)
    current = latest.originator_version == deletion.version
    return deletion if current else library.get(Deletion, deletion.id, deletion.workspace)


def _keep_claims(library: Library, deletion: Deletion) -> bool:
    """Whoever takes one of its claims ends the deletion first, so a lease that is still running is its own."""
    return all(claims.keep(library, library_id, claims.UNATTENDED) for library_id in deletion.library_ids)
