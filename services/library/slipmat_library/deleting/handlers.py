"""Previewing, following and stopping a deletion, and restoring what one has excluded."""

from msgspec.structs import replace

from slipmat_library import claims
from slipmat_library.application import Library
from slipmat_library.deleting import guard, steps
from slipmat_library.deleting.deletion import Deletion, Phase
from slipmat_shared import paths
from slipmat_shared.contracts.deletions import (
    CheckDeletion,
    CheckedPath,
    DeletionPlanned,
    EntriesDeleted,
    Findings,
    HeldLibrary,
    IsDeletionApproved,
    Refused,
    RestoreEntries,
    StartDeletion,
    StopDeletion,
)
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.errors import not_found
from slipmat_shared.messaging.routes import Table


def preview(library: Library, caller: Caller, query: CheckDeletion) -> Findings:
    known = library.index.by_id(caller.workspace, query.entry_ids)
    if len(known) < len(query.entry_ids):
        raise steps.ALREADY_GONE.error()
    files = [known[id] for id in query.entry_ids]
    entries = [library.entry(caller.workspace, id) for id in dict.fromkeys(file.library_id for file in files)]
    holders = {entry.id: claims.holder(library, entry) for entry in entries}
    roots = {entry.id: entry.state.root for entry in entries}
    checked = guard.check(library.index, roots, files)
    busy = next((Refused.of(entry.busy()) for entry in entries if holders[entry.id]), None)
    return Findings(
        files=[
            CheckedPath(
                id=target.id,
                library_id=target.library_id,
                path=paths.display(target.path),
                verdict=verdict,
                size_bytes=target.identity[0] if target.identity else 0,
            )
            for target, verdict in checked
        ],
        libraries=[HeldLibrary(entry.id, entry.state.name, holders[entry.id]) for entry in entries],
        refusal=busy or (guard.refusal(roots, checked) if query.delete_files else None),
    )


def is_approved(library: Library, caller: Caller, query: IsDeletionApproved) -> bool:
    deletion = library.get(Deletion, query.deletion_id, caller.workspace)
    if deletion.refusal:
        raise deletion.refusal.error()
    return deletion.phase >= Phase.APPROVED


def stop(library: Library, caller: Caller, command: StopDeletion) -> None:
    deletion = library.get(Deletion, command.deletion_id, caller.workspace)
    deletion.stop(claims.CANCELLED)
    claims.save_deletion(library, deletion)


def restore(library: Library, caller: Caller, command: RestoreEntries) -> str:
    files = library.index.by_id(caller.workspace, command.ids)
    if len(files) < len(set(command.ids)):
        raise not_found("file to restore")
    library_ids = {file.library_id for file in files.values()}
    entries = [claims.require_free(library, library.entry(caller.workspace, id)) for id in library_ids]
    excluded = [replace(file, excluded=False) for file in files.values() if file.excluded]
    library.index.put(caller.workspace, excluded)
    for entry in entries:
        library.recount(entry)
        library.save(entry)
    return library.complete(caller.workspace, "restore", {"restored": len(excluded)})


ROUTES: Table = {
    CheckDeletion: preview,
    StartDeletion: steps.claim,
    DeletionPlanned: steps.take_plan,
    EntriesDeleted: steps.update_index,
    IsDeletionApproved: is_approved,
    StopDeletion: stop,
    RestoreEntries: restore,
}
