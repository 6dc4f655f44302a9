"""Whether a track's file may be replaced at all, before anything in it is looked at."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from slipmat_library.application import LibraryService
from slipmat_library.deleting import guard
from slipmat_library.deleting.deletion import Target
from slipmat_shared.contracts.deletions import Verdict
from slipmat_shared.contracts.files import FileState, SourceFile
from slipmat_shared.contracts.jobs import FileStamp


class Obstacle(NamedTuple):
    reason: str
    detail: str


GONE = Obstacle("missing", "It is no longer in the library.")
NOT_SCANNED = Obstacle("changed", "Its file has changed since the last scan. Scan its library first.")
READ_ONLY = Obstacle("read_only", "Its folder is read-only, or on a disk that is mounted read-only.")

_LOCKED = Obstacle("read_only", "Its file is read-only.")
_LINK = Obstacle("link", "Its file is a link, which a new file would replace.")
_BY_VERDICT = {
    Verdict.MISSING: Obstacle("missing", "Its file is not there. Is its disk connected?"),
    Verdict.OUTSIDE_ROOT: Obstacle("outside_root", "Its path leads out of its library's folder."),
    Verdict.DIRECTORY_NOT_WRITABLE: READ_ONLY,
}


class Found(NamedTuple):
    file: SourceFile
    root: bytes
    target: Target

    @property
    def location(self) -> bytes:
        return os.path.join(self.root, self.target.path)

    @property
    def stamp(self) -> FileStamp:
        """As the disk has it, which may differ from the index."""
        assert self.target.identity
        return self.target.identity[:2]

    @property
    def is_as_scanned(self) -> bool:
        return self.stamp == (self.file.size_bytes, self.file.modified_ns)


def find(service: LibraryService, workspace: str, ids: Sequence[str]) -> dict[str, Found | Obstacle]:
    roots = {library.id: library.state.root for library in service.libraries(workspace)}
    indexed = service.index.by_id(workspace, ids).values()
    files = [f for f in indexed if f.library_id in roots and not f.excluded and f.state is not FileState.PENDING]
    found: dict[str, Found | Obstacle] = dict.fromkeys(ids, GONE)
    for file, (target, verdict) in zip(files, guard.check(service.index, roots, files), strict=True):
        there = Found(file, roots[file.library_id], target)
        found[file.id] = _BY_VERDICT.get(verdict) or _peculiarity(there.location) or there
    return found


def _peculiarity(location: bytes) -> Obstacle | None:
    try:
        if os.path.islink(location):
            return _LINK
        return None if guard.is_writable(location, os.W_OK) else _LOCKED
    except OSError:
        return _BY_VERDICT[Verdict.MISSING]
