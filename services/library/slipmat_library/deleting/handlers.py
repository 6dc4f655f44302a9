"""Previewing, following and stopping a deletion."""

from slipmat_library import claims
from slipmat_library.application import LibraryService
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
    StartDeletion,
    StopDeletion,
)
from slipmat_shared.contracts.messages import Caller
from slipmat_shared.messaging.routes import Table


def preview(service: LibraryService, caller: Caller, query: CheckDeletion) -> Findings:
    files = steps.selected_files(service, caller.workspace, query.entry_ids)
    if files is None:
        raise steps.ALREADY_GONE.error()
    libraries = [service.library(caller.workspace, id) for id in dict.fromkeys(file.library_id for file in files)]
    holders = {library.id: claims.holder(service, library) for library in libraries}
    roots = {library.id: library.state.root for library in libraries}
    checked = guard.check(service.index, roots, files)
    busy = next((Refused.of(library.busy()) for library in libraries if holders[library.id]), None)
    return Findings(
        files=[
            CheckedPath(
                id=target.id,
                library_id=target.library_id,
                path=paths.display(target.path),
                verdict=verdict,
                size_bytes=target.size_bytes,
            )
            for target, verdict in checked
        ],
        libraries=[HeldLibrary(library.id, library.state.name, holders[library.id]) for library in libraries],
        refusal=busy or (steps.refusal_to_delete_files(service, roots, checked) if query.delete_files else None),
        digest=guard.digest(checked),
    )


def is_approved(service: LibraryService, caller: Caller, query: IsDeletionApproved) -> bool:
    deletion = service.get(Deletion, query.deletion_id, caller.workspace)
    if deletion.refusal:
        raise deletion.refusal.error()
    return deletion.phase >= Phase.APPROVED


def stop(service: LibraryService, caller: Caller, command: StopDeletion) -> None:
    deletion = service.get(Deletion, command.deletion_id, caller.workspace)
    deletion.stop(claims.CANCELLED)
    claims.save_deletion(service, deletion)


ROUTES: Table = {
    CheckDeletion: preview,
    StartDeletion: steps.claim,
    DeletionPlanned: steps.take_plan,
    EntriesDeleted: steps.update_index,
    IsDeletionApproved: is_approved,
    StopDeletion: stop,
}
