"""Whether a library's folder is there, and where a folder that has gone is now."""

import os

from slipmat_library import disks, retries
from slipmat_library.application import LibraryService
from slipmat_library.library import Library
from slipmat_shared.contracts.files import SourceFile
from slipmat_shared.contracts.libraries import LibraryState

SAMPLE_FILES = 40
SECOND_NS = 10**9


def is_there(library: LibraryState) -> bool:
    """A share that is not mounted leaves no folder, or an empty one."""
    status = disks.look_at(library.root)
    return bool(status and status.readable and (status.holds_anything or not library.totals.imported))


def check(service: LibraryService, library: LibraryState) -> bool:
    """Look now, and record any change. True if the library is online."""
    online = library.uploads or is_there(library)
    if online != (not library.offline):
        with service.transaction():
            current = service.load(library.id)
            if current.state.root == library.root and not current.state.removed:
                _record(service, current, online=online)
    return online


def moved_to(service: LibraryService, workspace: str, folder: bytes) -> Library | None:
    """The library whose own folder has gone, and most of whose files are in this one, as after a rename."""
    for library in service.libraries(workspace):
        if not library.state.uploads and not is_there(library.state):
            sample = service.index.sample(library.id, SAMPLE_FILES)
            if 2 * sum(_is_in(folder, file) for file in sample) > len(sample):
                return library
    return None


def _record(service: LibraryService, library: Library, *, online: bool) -> None:
    library.change(offline=not online)
    service.save(library)
    if online:
        retries.scan_now(service, library.id)


def _is_in(folder: bytes, file: SourceFile) -> bool:
    try:
        status = os.stat(os.path.join(folder, file.path))
    except OSError:
        return False
    return status.st_size == file.size_bytes and _is_same_time(status.st_mtime_ns, file.modified_ns)


def _is_same_time(one_ns: int, other_ns: int) -> bool:
    """Each way of mounting a disk rounds times in its own way: to 100 ns, to a second, or to two."""
    rounded = one_ns % SECOND_NS == 0 or other_ns % SECOND_NS == 0
    return abs(one_ns - other_ns) <= (2 * SECOND_NS if rounded else 100)
