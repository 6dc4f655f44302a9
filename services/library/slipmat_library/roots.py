"""Which folders may be a library's root. Whatever asks the disk belongs outside any transaction."""

import os

from slipmat_library import disks
from slipmat_library.application import LibraryService
from slipmat_library.library import Library
from slipmat_shared import paths
from slipmat_shared.contracts.files import TRASH
from slipmat_shared.contracts.libraries import LibraryState
from slipmat_shared.errors import Refusal, conflict, invalid
from slipmat_shared.settings import RunMode, Settings

MAX_PATH_BYTES = 4096


def real(path: bytes | os.PathLike[str]) -> bytes:
    return os.path.realpath(os.fsencode(path))


def resolved(settings: Settings, path: bytes) -> bytes:
    """A path as it was typed, with its links resolved, so that one folder has one name. It need not exist."""
    if b"\0" in path or len(path) > MAX_PATH_BYTES or not os.path.isabs(path := os.path.expanduser(path.lstrip())):
        raise invalid("path_not_absolute", "Give the folder's full path, such as /home/dj/Music.")
    # A pasted path often ends in a space or a line break, though a folder's name can too.
    root = real(path if path == path.rstrip() or disks.look_at(path) else path.rstrip())
    restricted = settings.mode is RunMode.CLUSTER or settings.allowed_roots
    if restricted and not any(paths.within(root, real(folder)) for folder in settings.allowed_roots):
        raise Refusal(403, "root_not_allowed", "That folder is not under any that this server's operator allows.")
    return root


def checked_folder(settings: Settings, path: bytes) -> bytes:
    root = resolved(settings, path)
    status = disks.look_at(root)
    if not status:
        raise invalid("not_a_directory", f"There is no folder at {paths.display(path.strip())}.")
    if not status.readable:
        raise invalid("root_not_readable", f"Slipmat has no permission to read {paths.display(path.strip())}.")
    is_data_dir = paths.lies_in(root, settings.data_dir) and paths.lies_in(settings.data_dir, root)
    if is_data_dir or paths.lies_in(root, settings.workspace_dir("")) or TRASH in root.split(b"/"):
        raise invalid("own_storage", "That is Slipmat's own storage, which cannot be a library.")
    return root


def overlapping(service: LibraryService, root: bytes, own_id: str | None, *, ask_disk: bool = True) -> Library | None:
    """Another library that shares files with the folder. Without `ask_disk`, only their names are compared."""
    for other in map(service.load, service.folder_library_ids()):
        if other.id != own_id:
            its_root = other.state.root
            ask = ask_disk and bool(disks.look_at(its_root))
            if any(_reaches(service.settings, *pair, ask_disk=ask) for pair in ((its_root, root), (root, its_root))):
                return other
    return None


def refuse_overlap(
    service: LibraryService, workspace: str, root: bytes, own_id: str | None = None, *, ask_disk: bool = True
) -> None:
    """One claim must cover each file. Two libraries over one file would also show it as its own duplicate."""
    if other := overlapping(service, root, own_id, ask_disk=ask_disk):
        named = f"the library “{other.state.name}”" if other.workspace == workspace else "somebody else's library"
        raise conflict("roots_overlap", f"That folder overlaps {named}. Libraries cannot share files.")


def covers(settings: Settings, library: LibraryState, folder: bytes) -> bool:
    return _reaches(settings, library.root, folder, ask_disk=bool(disks.look_at(library.root)))


def _reaches(settings: Settings, root: bytes, folder: bytes, *, ask_disk: bool) -> bool:
    """Whether a scan from the root would come to the folder. It never enters Slipmat's data folder."""
    inside, data = paths.lies_in if ask_disk else paths.within, real(settings.data_dir)
    return inside(folder, root) and (inside(root, data) or not inside(folder, data))
