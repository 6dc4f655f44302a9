"""The library's steps in a deletion, in their order. Each commits by itself, so any replica can resume at any one."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from slipmat_library import claims, roots
from slipmat_library.application import LibraryService
from slipmat_library.deleting import guard
from slipmat_library.deleting.deletion import Deletion, FileOutcome, Phase, Target
from slipmat_shared import logs
from slipmat_shared.batches import in_batches
from slipmat_shared.contracts.deletions import DeletionPlanned, EntriesDeleted, Refused, StartDeletion
from slipmat_shared.contracts.files import FILES_PER_EVENT, SourceFile, Trashed
from slipmat_shared.contracts.libraries import Claim, Holder
from slipmat_shared.contracts.messages import Caller, Record, new_id
from slipmat_shared.contracts.operations import OperationProgressed
from slipmat_shared.files import sync_folder

UNLINK_SECONDS = 0.25
"""How long one turn goes on unlinking or moving files. A request to stop is heard between two turns."""
TURN_LEASE_SECONDS = 10
"""After this long, another replica takes over from one that began a turn and never finished it."""

ALREADY_GONE = Refused(404, "not_found", "Some of the selection has already been deleted, with its files.", {})
_MOVED = Refused(409, "selection_changed", "Some of the selection has just moved to another library. Try again.", {})
_NOT_AS_PREVIEWED = Refused(
    409, "selection_changed", "Some of the files have moved or changed since the preview. Nothing was deleted.", {}
)


def claim(service: LibraryService, caller: Caller, command: StartDeletion) -> str:
    deletion = Deletion.claim(new_id(), caller, command)
    for library_id in command.library_ids:
        claims.take(service, service.library(caller.workspace, library_id), Claim(id=deletion.id, holder=Holder.DELETE))
    claims.save_deletion(service, deletion)
    service.announce(caller.workspace, OperationProgressed(deletion.operation))
    return deletion.id


def take_plan(service: LibraryService, record: Record[DeletionPlanned]) -> None:
    deletion = service.get(Deletion, record.event.deletion_id, record.workspace)
    if deletion.phase is Phase.CLAIMED:
        if record.event.refusal:
            deletion.stop(record.event.refusal)
        else:
            deletion.take_plan(record.event.entry_ids)
        claims.save_deletion(service, deletion)


def approve(service: LibraryService, deletion: Deletion) -> bool:
    """The paths are checked outside the transaction, since a disk may be slow. The claim keeps the index still."""
    targets, refusal = _check(service, deletion)
    with service.transaction():
        deletion = _reload(service, deletion)
        if deletion.phase is Phase.PLANNED:
            if _has_lost_a_claim(service, deletion):
                deletion.stop(claims.FORCED)
            elif refusal:
                deletion.stop(refusal)
            else:
                deletion.approve(targets)
            claims.save_deletion(service, deletion)
    return True


def selected_files(service: LibraryService, workspace: str, ids: Sequence[str]) -> list[SourceFile] | None:
    """None if any is gone. A file in the trash counts as gone, since its old path may hold another by now."""
    known = service.index.by_id(workspace, ids)
    files = [known[id] for id in ids if id in known and not known[id].trashed]
    return files if len(files) == len(ids) else None


def refusal_to_delete_files(
    service: LibraryService, library_roots: dict[str, bytes], checked: Sequence[guard.Checked]
) -> Refused | None:
    if refusal := guard.refusal(library_roots, checked):
        return refusal
    if any(roots.overlapping(service, root, library_id) for library_id, root in library_roots.items()):
        detail = (
            "Two libraries are the same folder under different names, so what looks like a copy may be the only file. "
            "Remove one of them first. Nothing was deleted."
        )
        return Refused(409, "roots_overlap", detail, {})
    return None


def update_index(service: LibraryService, record: Record[EntriesDeleted]) -> Iterator[None]:
    deletion = service.get(Deletion, record.event.deletion_id, record.workspace)
    if deletion.phase is not Phase.APPROVED:
        return
    for ids in in_batches(deletion.entry_ids, FILES_PER_EVENT):
        files = service.index.by_id(deletion.workspace, ids).values()
        if deletion.restorable:
            now, shown = service.now(), [file for file in files if not file.excluded]
            excluded = [replace(file, excluded=True, excluded_by=deletion.id, removed_at=now) for file in shown]
            service.index.put(deletion.workspace, excluded)
        else:
            service.index.forget(deletion.workspace, list(files))
        yield
    deletion = _reload(service, deletion)
    if deletion.phase is Phase.APPROVED:
        _recount(service, deletion)
        deletion.record_index_updated()
        claims.save_deletion(service, deletion)


def handle_some_files(service: LibraryService, deletion: Deletion) -> bool:
    """One turn. False if another replica is taking one.

    The files go outside any transaction. No scan can import one meanwhile, since nothing else ends the claim.
    """
    lease, token = deletion.library_ids[0], new_id()
    with service.transaction():
        deletion = _reload(service, deletion)
        if deletion.phase is not Phase.UNLINKING or service.leases.holder(lease) not in (None, claims.NO_WORKER):
            return False
        service.leases.grant(lease, token, TURN_LEASE_SECONDS)
        if _has_lost_a_claim(service, deletion):
            deletion.stop(claims.FORCED)
            claims.save_deletion(service, deletion)
    library_roots, outcomes = _roots(service, deletion), []
    deadline = time.monotonic() + UNLINK_SECONDS
    for target in deletion.remaining[:FILES_PER_EVENT]:
        outcomes.append(_handle_file(deletion, library_roots[target.library_id], target))
        if time.monotonic() >= deadline:
            break
    for root in library_roots.values() if deletion.trash else ():
        with suppress(OSError):
            sync_folder(root)
    with service.transaction():
        if claims.keep(service, lease, token):
            service.leases.grant(lease, claims.NO_WORKER, claims.LEASE_SECONDS)
            deletion = _reload(service, deletion)
            if deletion.trash:
                _index_trashed(service, deletion, outcomes)
            deletion.record_outcomes(outcomes)
            claims.save_deletion(service, deletion)
    return True


def waiting(service: LibraryService) -> list[str]:
    """The ids of the deletions whose next step is this service's."""
    return [id for (id,) in service.database.execute("SELECT id FROM deletions")]


def take_next_step(service: LibraryService, deletion_id: str, _stopping: threading.Event | None = None) -> bool:
    """False if there was none to take."""
    deletion = service.find(Deletion, deletion_id)
    assert deletion, deletion_id
    step = {Phase.PLANNED: approve, Phase.UNLINKING: handle_some_files}.get(deletion.phase)
    (latest,) = service.history(Deletion, deletion_id, latest=1)
    with logs.caused_by(latest.correlation_id, latest.user):
        return bool(step and step(service, deletion))


def _check(service: LibraryService, deletion: Deletion) -> tuple[list[Target], Refused | None]:
    library_roots = _roots(service, deletion)
    files = selected_files(service, deletion.workspace, deletion.entry_ids)
    if files is None:
        return [], ALREADY_GONE
    if any(file.library_id not in library_roots for file in files):
        return [], _MOVED
    if not (deletion.delete_files and files):
        return [], None
    checked = guard.check(service.index, library_roots, files)
    refusal = refusal_to_delete_files(service, library_roots, checked)
    if not refusal and deletion.expected not in (None, guard.digest(checked)):
        refusal = _NOT_AS_PREVIEWED
    return [item.target for item in checked], refusal


def _handle_file(deletion: Deletion, root: bytes, target: Target) -> FileOutcome:
    if deletion.stop_cause:
        handled = guard.spare(root, target, deletion.stop_cause)
    elif deletion.trash:
        handled = guard.move_to_trash(root, target, deletion.id)
    else:
        handled = guard.unlink(root, target)
    if deletion.trash and handled.outcome != "trashed":
        return guard.find_in_trash(root, target, deletion.id) or handled
    return handled


def _index_trashed(service: LibraryService, deletion: Deletion, outcomes: Sequence[FileOutcome]) -> None:
    """A track whose file was left comes back, as if it had not been selected."""
    targets = deletion.remaining[: len(outcomes)]
    known, changed = service.index.by_id(deletion.workspace, (target.id for target in targets)), []
    for target, handled in zip(targets, outcomes, strict=True):
        file = known.get(target.id)
        if file and handled.location:
            trashed = Trashed(location=handled.location, original_path=target.path, size_bytes=target.size_bytes)
            changed.append(replace(file, trashed=trashed, removed_at=service.now()))
        elif file and handled.outcome == "left" and file.excluded_by == deletion.id:
            changed.append(file.restored())
    service.index.put(deletion.workspace, changed)
    service.index.invalidate_folders(changed)
    _recount(service, deletion)


def _has_lost_a_claim(service: LibraryService, deletion: Deletion) -> bool:
    """Only the deletion of a whole workspace takes one away without asking."""
    return not all(claims.holds(service, library_id, deletion.id) for library_id in deletion.library_ids)


def _roots(service: LibraryService, deletion: Deletion) -> dict[str, bytes]:
    return {library_id: service.load(library_id).state.root for library_id in deletion.library_ids}


def _recount(service: LibraryService, deletion: Deletion) -> None:
    for library in map(service.load, deletion.library_ids):
        service.recount(library)
        service.save(library)


def _reload(service: LibraryService, deletion: Deletion) -> Deletion:
    (latest,) = service.history(Deletion, deletion.id, latest=1)
    current = latest.originator_version == deletion.version
    return deletion if current else service.get(Deletion, deletion.id, deletion.workspace)
