"""Registering, changing, sharing and removing libraries."""

import os
import re
import shutil
import unicodedata
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from slipmat_library import claims, presence, retries, roots
from slipmat_library.application import LibraryService
from slipmat_library.library import Library
from slipmat_library.scanning import arrivals
from slipmat_shared import art_store, paths
from slipmat_shared.contracts.files import INCOMING, UPLOADS, FilePage, ListFiles
from slipmat_shared.contracts.libraries import (
    ChangeLibrary,
    CheckLibrary,
    EnsureLibrary,
    LibraryRoot,
    LibraryState,
    RegisterLibrary,
    ReleaseClaim,
    RemoveLibrary,
    SetMembership,
    ValidateRoot,
)
from slipmat_shared.contracts.messages import Caller, Effect, Record, new_id
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.errors import conflict, invalid
from slipmat_shared.messaging.routes import Prepared, Table


def root_of(service: LibraryService, caller: Caller, query: LibraryRoot) -> bytes:
    return service.library(caller.workspace, query.library_id).state.root


def list_files(service: LibraryService, caller: Caller, query: ListFiles) -> FilePage:
    service.library(caller.workspace, query.library_id)
    return service.index.page(query)


def check(service: LibraryService, caller: Caller, command: CheckLibrary) -> bool:
    return presence.check(service, service.library(caller.workspace, command.library_id).state)


def validate(service: LibraryService, caller: Caller, query: ValidateRoot) -> bytes:
    if query.library_id:
        service.library(caller.workspace, query.library_id)
    root = roots.checked_folder(service.settings, query.path)
    roots.refuse_overlap(service, caller.workspace, root, query.library_id)
    return root


class Folder(NamedTuple):
    """What was found out about a folder before the transaction began."""

    root: bytes
    moved_id: str | None = None
    """The offline library whose files it holds."""
    covering_id: str | None = None
    """The library that it is already part of."""


def examine_new(service: LibraryService, caller: Caller, command: RegisterLibrary) -> Folder:
    root = roots.checked_folder(service.settings, command.path)
    moved = presence.moved_to(service, caller.workspace, root)
    moved_id = moved.id if moved and moved.state.type is command.type else None
    roots.refuse_overlap(service, caller.workspace, root, moved_id)
    return Folder(root, moved_id)


def register(service: LibraryService, caller: Caller, command: RegisterLibrary, folder: Folder) -> LibraryState:
    if folder.moved_id:
        return change(service, caller, ChangeLibrary(folder.moved_id, command.name), folder.root)
    roots.refuse_overlap(service, caller.workspace, folder.root, ask_disk=False)  # another request may have come first
    name = _checked(command.name) if command.name else paths.display(os.path.basename(folder.root) or folder.root)
    state = LibraryState(
        id=new_id(),
        name=name,
        slug=free_slug(service, caller.workspace, name),
        type=command.type,
        root=folder.root,
        created_at=service.now(),
    )
    service.save(Library.register(caller.workspace, state))
    return state


def examine_named(service: LibraryService, caller: Caller, command: EnsureLibrary) -> Folder:
    root = roots.resolved(service.settings, command.path)
    for library in service.libraries(caller.workspace):
        if not library.state.uploads and roots.covers(service.settings, library.state, root):
            if presence.is_there(library.state):
                roots.checked_folder(service.settings, root)  # the disk is there, so a mistyped name is refused
            return Folder(root, covering_id=library.id)
    root = roots.checked_folder(service.settings, root)
    moved = presence.moved_to(service, caller.workspace, root)
    roots.refuse_overlap(service, caller.workspace, root, moved.id if moved else None)
    return Folder(root, moved.id if moved else None)


def ensure(service: LibraryService, caller: Caller, _command: EnsureLibrary, folder: Folder) -> str:
    return folder.covering_id or register(service, caller, RegisterLibrary(folder.root), folder).id


def examine_move(service: LibraryService, caller: Caller, command: ChangeLibrary) -> bytes | None:
    library = service.library(caller.workspace, command.library_id)
    if command.path is None or command.path == library.state.root:
        return None
    if claims.holder(service, _not_built_in(library)):
        raise library.busy()
    return validate(service, caller, ValidateRoot(command.path, library.id))


def change(service: LibraryService, caller: Caller, command: ChangeLibrary, new_root: bytes | None) -> LibraryState:
    """The slug outlives a new name, since scripts use it."""
    library = service.library(caller.workspace, command.library_id)
    if new_root is not None:
        roots.refuse_overlap(service, caller.workspace, new_root, library.id, ask_disk=False)
        library = claims.require_free(service, library)
        library.change(root=new_root, offline=False)
        arrivals.forget(service, library.id)
        retries.scan_now(service, library.id)
    if command.name is not None:
        library.change(name=_checked(command.name))
    service.save(library)
    return library.state


def remove(service: LibraryService, caller: Caller, command: RemoveLibrary) -> str:
    """Its index entries stay, so that registering the folder again finds the same tracks, with all work on them."""
    library = claims.require_free(service, _not_built_in(service.library(caller.workspace, command.library_id)))
    if library.state.totals.trashed and not library.state.offline:
        detail = f"The trash holds files of “{library.state.name}”. Restore them or empty the trash first."
        raise conflict("trash_not_empty", detail)
    _remove(service, library)
    return service.complete(caller.workspace, "remove_library")


def _remove(service: LibraryService, library: Library) -> None:
    library.remove()
    service.save(library)
    service.leases.release(library.id)
    arrivals.forget(service, library.id)
    for work in retries.Work:
        retries.clear(service, library.id, work)


def set_membership(service: LibraryService, caller: Caller, command: SetMembership) -> LibraryState:
    library = service.library(caller.workspace, command.library_id)
    if command.user == caller.user:
        raise invalid("already_owner", "You own this library, so you need no membership.")
    library.set_membership(command.user, command.member)
    service.save(library)
    return library.state


def release_claim(service: LibraryService, caller: Caller, command: ReleaseClaim) -> LibraryState:
    claims.evict(service, service.library(caller.workspace, command.library_id), claims.FORCED)
    return service.load(command.library_id).state


class RemoveStoredFiles(Effect, tag="library.remove_stored_files.v1", frozen=True):
    """Remove the uploads and cover art of a workspace that was deleted."""


def forget_workspace(service: LibraryService, record: Record[WorkspaceDeleted]) -> Iterator[None]:
    for library in service.libraries(record.workspace):
        _remove(service, library)
    for library in service.libraries():
        if (member := record.event.owner) and member in library.state.members:
            library.set_membership(member, False)
            service.save(library)
    for library in service.libraries(record.workspace, removed=True):
        while service.index.drop_some(library.id):
            yield
    service.database.execute("DELETE FROM uploaded_covers WHERE workspace = ?", record.workspace)
    service.effects.add(record.workspace, RemoveStoredFiles())


def remove_stored_files(service: LibraryService, workspace: str, _effect: RemoveStoredFiles) -> None:
    for folder in (UPLOADS, INCOMING, art_store.FOLDER):
        if (path := service.settings.workspace_dir(workspace) / folder).exists():
            shutil.rmtree(path)


def free_slug(service: LibraryService, workspace: str, name: str) -> str:
    letters = "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
    stem = "-".join(re.findall(r"[^\W_]+", letters)) or "library"
    taken = {library.state.slug for library in service.libraries(workspace)}
    return next(slug for n in count(1) if (slug := stem if n == 1 else f"{stem}-{n}") not in taken)


def _checked(name: str) -> str:
    if not name.strip():
        raise invalid("name_required", "A library needs a name.")
    return name.strip()


def _not_built_in(library: Library) -> Library:
    if library.state.uploads:
        raise invalid("built_in_library", "Uploads stay in Slipmat's own storage. Delete its tracks to empty it.")
    return library


ROUTES: Table = {
    LibraryRoot: root_of,
    ListFiles: list_files,
    ValidateRoot: validate,
    CheckLibrary: check,
    RegisterLibrary: Prepared(examine_new, register),
    EnsureLibrary: Prepared(examine_named, ensure),
    ChangeLibrary: Prepared(examine_move, change),
    RemoveLibrary: remove,
    SetMembership: set_membership,
    ReleaseClaim: release_claim,
    WorkspaceDeleted: forget_workspace,
    RemoveStoredFiles: remove_stored_files,
}
