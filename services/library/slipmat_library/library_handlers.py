"""Registering, changing, sharing and removing libraries."""

import os
import re
import shutil
import unicodedata
from itertools import count

from slipmat_library import claims, roots
from slipmat_library.application import Library
from slipmat_library.entry import LibraryEntry
from slipmat_library.scanning import watch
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


def root_of(library: Library, caller: Caller, query: LibraryRoot) -> bytes:
    return library.entry(caller.workspace, query.library_id).state.root


def list_files(library: Library, caller: Caller, query: ListFiles) -> FilePage:
    library.entry(caller.workspace, query.library_id)
    return library.index.page(query)


def validate(library: Library, caller: Caller, query: ValidateRoot) -> bytes:
    if query.library_id:
        library.entry(caller.workspace, query.library_id)
    return roots.vacant(library, caller.workspace, query.path, query.library_id)


def register(library: Library, caller: Caller, command: RegisterLibrary) -> LibraryState:
    root = roots.vacant(library, caller.workspace, command.path)
    name = _checked(command.name) if command.name else paths.display(os.path.basename(root) or root)
    state = LibraryState(
        id=new_id(),
        name=name,
        slug=free_slug(library, caller.workspace, name),
        type=command.type,
        root=root,
        created_at=library.now(),
    )
    library.save(LibraryEntry.register(caller.workspace, state))
    return state


def ensure(library: Library, caller: Caller, command: EnsureLibrary) -> str:
    root = roots.usable(library, command.path)
    for entry in library.entries(caller.workspace):
        if roots.covers(library, entry, root):
            return entry.id
    return register(library, caller, RegisterLibrary(root, type=LibraryType.MUSIC)).id


def change(library: Library, caller: Caller, command: ChangeLibrary) -> LibraryState:
    """The slug outlives a new name, since scripts use it."""
    entry = library.entry(caller.workspace, command.library_id)
    if command.path is not None and command.path != entry.state.root:
        entry = claims.require_free(library, _not_built_in(entry))
        entry.change(root=roots.vacant(library, caller.workspace, command.path, entry.id), offline=False)
        watch.forget(library, entry.id)
    if command.name is not None:
        entry.change(name=_checked(command.name))
    library.save(entry)
    return entry.state


def remove(library: Library, caller: Caller, command: RemoveLibrary) -> str:
    """Its index entries stay, so that registering the folder again finds the same tracks, with all work on them."""
    entry = claims.require_free(library, _not_built_in(library.entry(caller.workspace, command.library_id)))
    entry.remove()
    library.save(entry)
    watch.forget(library, entry.id)
    return library.complete(caller.workspace, "remove_library")


def set_membership(library: Library, caller: Caller, command: SetMembership) -> LibraryState:
    entry = library.entry(caller.workspace, command.library_id)
    if command.user == caller.user:
        raise invalid("already_owner", "You own this library, so you need no membership.")
    entry.set_membership(command.user, command.member)
    library.save(entry)
    return entry.state


def release_claim(library: Library, caller: Caller, command: ReleaseClaim) -> LibraryState:
    claims.evict(library, library.entry(caller.workspace, command.library_id), claims.FORCED)
    return library.load(command.library_id).state


def forget_workspace(library: Library, record: Record[WorkspaceDeleted]) -> None:
    for entry in library.entries(record.workspace):
        entry.remove()
        library.save(entry)
        library.leases.release(entry.id)
    for entry in library.entries(record.workspace, removed=True):
        library.index.forget_library(entry.id)
        watch.forget(library, entry.id)
    for entry in library.entries():
        if (member := record.event.owner) and member in entry.state.members:
            entry.set_membership(member, False)
            library.save(entry)
    for folder in (UPLOADS, INCOMING, art_store.FOLDER):
        if (path := library.settings.workspace_dir(record.workspace) / folder).exists():
            shutil.rmtree(path)


def free_slug(library: Library, workspace: str, name: str) -> str:
    letters = "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
    stem = "-".join(re.findall(r"[^\W_]+", letters)) or "library"
    taken = {entry.state.slug for entry in library.entries(workspace)}
    return next(slug for n in count(1) if (slug := stem if n == 1 else f"{stem}-{n}") not in taken)


def _checked(name: str) -> str:
    if not name.strip():
        raise invalid("name_required", "A library needs a name.")
    return name.strip()


def _not_built_in(entry: LibraryEntry) -> LibraryEntry:
    if entry.state.uploads:
        raise invalid("built_in_library", "Uploads stay in Slipmat's own storage. Delete its tracks to empty it.")
    return entry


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
