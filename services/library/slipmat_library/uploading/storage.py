"""The library of uploads: its folder, the names of its files, and its quota."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from slipmat_library.application import LibraryService
from slipmat_library.library import Library
from slipmat_library.library_handlers import free_slug
from slipmat_library.reading.text import clean
from slipmat_shared.contracts.files import INCOMING, UPLOADS, quota_exceeded
from slipmat_shared.contracts.libraries import LibraryState, LibraryType
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.file_names import passed_over
from slipmat_shared.files import sync_folder

MAX_NAME_BYTES = 200
MAX_FOLDER_DEPTH = 4
ABANDONED_SECONDS = 24 * 3600


def library_of(service: LibraryService, workspace: str) -> Library | None:
    return next((library for library in service.libraries(workspace) if library.state.uploads), None)


def new_library(service: LibraryService, workspace: str, root: bytes) -> Library:
    state = LibraryState(
        id=new_id(),
        name="Uploads",
        slug=free_slug(service, workspace, "Uploads"),
        type=LibraryType.MUSIC,
        root=root,
        created_at=service.now(),
        uploads=True,
    )
    return Library.register(workspace, state)


def root_of(service: LibraryService, workspace: str) -> bytes:
    return os.path.realpath(os.fsencode(service.settings.workspace_dir(workspace) / UPLOADS))


def bytes_left(service: LibraryService, workspace: str) -> int | None:
    """None without a quota."""
    if service.settings.quota_bytes is None:
        return None
    library = library_of(service, workspace)
    statement = "SELECT coalesce(SUM(size_bytes), 0) FROM uploaded_covers WHERE workspace = ?"
    ((cover_bytes,),) = service.database.execute(statement, workspace)
    used = int(cover_bytes) + (service.index.stored_bytes(library.id) if library else 0)
    return max(service.settings.quota_bytes - used, 0)


def require_room(service: LibraryService, workspace: str, size_bytes: int) -> None:
    room = bytes_left(service, workspace)
    if room is not None and size_bytes > room:
        raise quota_exceeded()


def safe_path(name: str) -> bytes:
    """The sender's name and last few folders, as a path that stays under the root and that a scan would see."""
    parts = []
    for part in name.replace("\\", "/").split("/"):
        if plain := " ".join(clean(part).split()).lstrip(". "):
            stem, suffix = os.path.splitext(plain)
            short = (stem.encode()[:MAX_NAME_BYTES] + suffix.encode()[:10]).decode(errors="ignore").encode()
            parts.append(b"_" + short if passed_over(short.lower()) else short)
    return b"/".join(parts[-MAX_FOLDER_DEPTH - 1 :]) or b"Upload"


@contextmanager
def placed(arrival: Path, root: bytes, wanted: bytes, is_taken: Callable[[bytes], bool]) -> Iterator[bytes]:
    """Move an upload to a free path like the wanted one, and back again if the block fails.

    This comes before the transaction that imports it. A crash in between leaves a file that the next scan finds.
    """
    path = _reserve(root, wanted, is_taken)
    destination = os.path.join(root, path)
    os.replace(arrival, destination)
    try:
        sync_folder(os.path.dirname(destination))
        yield path
    except Exception:
        os.replace(destination, arrival)
        raise


def follow_data_dir(service: LibraryService) -> None:
    """Uploads move with the data folder, as when a backup is restored elsewhere."""
    for library in service.libraries():
        if library.state.uploads and library.state.root != (root := root_of(service, library.workspace)):
            with service.transaction():
                library.change(root=root)
                service.save(library)


def clear_abandoned(service: LibraryService, older_than_seconds: float = ABANDONED_SECONDS) -> None:
    """What a gateway was still receiving when it was killed."""
    for path in service.settings.workspace_dir("").glob(f"*/{INCOMING}/*"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime >= older_than_seconds:
                path.unlink()


def _reserve(root: bytes, wanted: bytes, is_taken: Callable[[bytes], bool]) -> bytes:
    """Creating the file is what keeps two uploads from choosing one name."""
    try:
        os.makedirs(os.path.join(root, os.path.dirname(wanted)), exist_ok=True)
    except (FileExistsError, NotADirectoryError):  # an earlier upload has the folder's name
        wanted = os.path.basename(wanted)
    stem, suffix = os.path.splitext(wanted)
    for number in count(1):
        path = stem + (b" (%d)" % number if number > 1 else b"") + suffix
        if not is_taken(path):
            with suppress(FileExistsError), open(os.path.join(root, path), "xb"):
                break
    return path
