"""Registering, changing, sharing and removing libraries."""

import os
import re
import shutil
import unicodedata
from itertools import count

from slipmat_library import claims, roots
from slipmat_library.application import LibraryService
from slipmat_library.library import Library
from slipmat_library.scanning import arrivals
from slipmat_shared import art_store, paths
from slipmat_shared.contracts.files import INCOMING, UPLOADS, FilePage, ListFiles
from slipmat_shared.contracts.libraries import (
    ChangeLibrary,
    EnsureLibrary,
    LibraryRoot,
    LibraryState,
    LibraryType,
    RegisterLibrary,
    ReleaseClaim,
    RemoveLibrary,
    SetMembership,
    ValidateRoot,
)
from slipmat_shared.contracts.messages import Caller, Record, new_id
from slipmat_shared.contracts.workspaces import WorkspaceDeleted
from slipmat_shared.errors import invalid
from slipmat_shared.messaging.routes import Table


def root_of(service: LibraryService, caller: Caller, query: LibraryRoot) -> bytes:
    return service.library(caller.workspace, query.library_id).state.root


def list_files(service: LibraryService, caller: Caller, query: ListFiles) -> FilePage:
    service.library(caller.workspace, query.library_id)
    return service.index.page(query)


def validate(service: LibraryService, caller: Caller, query: ValidateRoot) -> bytes:
    if query.library_id:
        service.library(caller.workspace, query.library_id)
    return roots.checked_new_root(service, caller.workspace, query.path, query.library_id)


def register(service: LibraryService, caller: Caller, command: RegisterLibrary) -> LibraryState:
    root = roots.checked_new_root(service, caller.workspace, command.path)
    name = _checked(command.name) if command.name else paths.display(os.path.basename(root) or root)
    state = LibraryState(
        id=new_id(),
        name=name,
        slug=free_slug(service, caller.workspace, name),
        type=command.type,
        root=root,
        created_at=service.now(),
    )
    service.save(Library.register(caller.workspace, state))
    return state


def ensure(service: LibraryService, caller: Caller, command: EnsureLibrary) -> str:
    root = roots.checked_folder(service, command.path)
    for library in service.libraries(caller.workspace):
        if roots.covers(service, library, root):
            return library.id
    return register(service, caller, RegisterLibrary(root, type=LibraryType.MUSIC)).id


def change(service: LibraryService, caller: Caller, command: ChangeLibrary) -> LibraryState:
    """The slug outlives a new name, since scripts use it."""
    library = service.library(caller.workspace, command.library_id)
    if command.path is not None and command.path != library.state.root:
        library = claims.require_free(service, _not_built_in(library))
        library.change(root=roots.checked_new_root(service, caller.workspace, command.path, library.id), offline=False)
        arrivals.forget(service, library.id)
    if command.name is not None:
        library.change(name=_checked(command.name))
    service.save(library)
    return library.state


def remove(service: LibraryService, caller: Caller, command: RemoveLibrary) -> str:
    """Its index entries stay, so that registering the folder again finds the same tracks, with all work on them."""
    library = claims.require_free(service, _not_built_in(service.library(caller.workspace, command.library_id)))
    library.remove()
    service.save(library)
    arrivals.forget(service, library.id)
    return service.complete(caller.workspace, "remove_library")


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


def forget_workspace(service: LibraryService, record: Record[WorkspaceDeleted]) -> None:
    for library in service.libraries(record.workspace):
        library.remove()
        service.save(library)
        service.leases.release(library.id)
    for library in service.libraries(record.workspace, removed=True):
        service.index.forget_library(library.id)
        arrivals.forget(service, library.id)
    for library in service.libraries():
        if (member := record.event.owner) and member in library.state.members:
            library.set_membership(member, False)
            service.save(library)
    for folder in (UPLOADS, INCOMING, art_store.FOLDER):
        if (path := service.settings.workspace_dir(record.workspace) / folder).exists():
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
    RegisterLibrary: register,
    EnsureLibrary: ensure,
    ChangeLibrary: change,
    RemoveLibrary: remove,
    SetMembership: set_membership,
    ReleaseClaim: release_claim,
    WorkspaceDeleted: forget_workspace,
}
