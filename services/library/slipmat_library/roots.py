"""Which folders may be a library's root."""

import os

from slipmat_library.application import LibraryService
from slipmat_library.library import Library
from slipmat_shared import paths
from slipmat_shared.errors import Refusal, conflict, invalid

MAX_PATH_BYTES = 4096


def within(path: bytes, folder: bytes) -> bool:
    return path == folder or path.startswith(folder.rstrip(b"/") + b"/")


def real(path: bytes | os.PathLike[str]) -> bytes:
    return os.path.realpath(os.fsencode(path))


def checked_folder(service: LibraryService, path: bytes) -> bytes:
    """The folder with its links resolved, so that one folder has one name."""
    if b"\0" in path or len(path) > MAX_PATH_BYTES or not os.path.isabs(path := os.path.expanduser(path)):
        raise invalid("path_not_absolute", "Give the folder's full path, such as /home/dj/Music.")
    root, allowed = real(path), service.settings.allowed_roots
    if allowed is not None and not any(within(root, real(folder)) for folder in allowed):
        raise Refusal(403, "root_not_allowed", "That folder is not under any that this server's operator allows.")
    if not os.path.isdir(root):
        raise invalid("not_a_directory", f"There is no folder at {paths.display(path)}.")
    if not os.access(root, os.R_OK | os.X_OK):
        raise invalid("root_not_readable", f"Slipmat has no permission to read {paths.display(path)}.")
    if root == real(service.settings.data_dir) or within(root, real(service.settings.workspace_dir(""))):
        raise invalid("own_storage", "That is Slipmat's own storage, which cannot be a library.")
    return root


def checked_new_root(service: LibraryService, workspace: str, path: bytes, moving_id: str | None = None) -> bytes:
    """Also refuses a folder that overlaps any other library, since one claim must cover each file."""
    root = checked_folder(service, path)
    for other in service.libraries():
        if other.id != moving_id and (covers(service, other, root) or _reaches(service, root, other.state.root)):
            named = f"the library “{other.state.name}”" if other.workspace == workspace else "somebody else's library"
            raise conflict("roots_overlap", f"That folder overlaps {named}. Libraries cannot share files.")
    return root


def covers(service: LibraryService, library: Library, folder: bytes) -> bool:
    return _reaches(service, library.state.root, folder)


def _reaches(service: LibraryService, root: bytes, folder: bytes) -> bool:
    """Whether a scan from the root would come to the folder. It never enters Slipmat's data folder."""
    data = real(service.settings.data_dir)
    return within(folder, root) and (within(root, data) or not within(folder, data))
