"""The checks that come before any file is deleted, and the only code that unlinks a user's file."""

import errno
import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

from slipmat_library.deleting.deletion import FileOutcome, Target
from slipmat_library.index import FileIndex
from slipmat_library.roots import within
from slipmat_shared import paths
from slipmat_shared.contracts.deletions import Refused, Verdict
from slipmat_shared.contracts.files import FileState, SourceFile

_MISSING = FileOutcome("missing")
_CHANGED = FileOutcome("left", "changed", "The file, or a folder on its path, changed after the delete was approved.")


class Checked(NamedTuple):
    target: Target
    verdict: Verdict


def check(index: FileIndex, roots: Mapping[str, bytes], files: Sequence[SourceFile]) -> list[Checked]:
    """`roots` is by library id. Nothing is changed."""
    real, writable = cache(os.path.realpath), cache(_is_writable)

    def judge(file: SourceFile) -> tuple[Verdict, bytes, os.stat_result | None]:
        root = real(roots[file.library_id])
        folder = real(os.path.join(root, os.path.dirname(file.path)))
        location = os.path.join(folder, os.path.basename(file.path))
        if not within(folder, root):
            return Verdict.OUTSIDE_ROOT, file.path, None
        path = location[len(root) :].lstrip(b"/")
        try:
            status = os.lstat(location)
        except PermissionError:
            return Verdict.DIRECTORY_NOT_WRITABLE, file.path, None
        except OSError:
            return Verdict.MISSING, file.path, None
        is_link = stat.S_ISLNK(status.st_mode)
        if is_link and os.path.exists(location) and not within(real(location), root):
            return Verdict.OUTSIDE_ROOT, file.path, None
        if not (os.path.isfile(location) if is_link else stat.S_ISREG(status.st_mode)):
            return Verdict.MISSING, file.path, None
        if (path != file.path or file.state is FileState.MISSING) and not _is_its_own(index, file, path, status):
            return Verdict.MISSING, file.path, None
        return Verdict.DELETABLE if writable(folder) else Verdict.DIRECTORY_NOT_WRITABLE, path, status

    checked = []
    for file in files:
        verdict, path, status = judge(file)
        identity = _identity(status) if status else None
        checked.append(Checked(Target(id=file.id, library_id=file.library_id, path=path, identity=identity), verdict))
    return checked


def refusal(roots: Mapping[str, bytes], checked: Sequence[Checked]) -> Refused | None:
    """One refusal refuses all."""

    def having(verdict: Verdict) -> list[str]:
        return [paths.display(item.target.path) for item in checked if item.verdict is verdict]

    if not all(os.path.isdir(root) for root in roots.values()):
        return Refused(409, "root_unavailable", "The library's folder is not there. Is its disk connected?", {})
    if outside := having(Verdict.OUTSIDE_ROOT):
        detail = f"{outside[0]} leads out of its library's folder. Nothing was deleted."
        return Refused(422, "outside_root", detail, {"paths": outside[:100]})
    if checked and len(having(Verdict.MISSING)) == len(checked):
        detail = "None of the files is there. Is the disk connected? To remove only the entries, leave the files out."
        return Refused(409, "all_files_missing", detail, {})
    if locked := having(Verdict.DIRECTORY_NOT_WRITABLE):
        detail = f"The folder that holds {locked[0]} cannot be changed. Nothing was deleted."
        return Refused(409, "directory_not_writable", detail, {"paths": locked[:100]})
    return None


def unlink(root: bytes, target: Target) -> FileOutcome:
    """Only the very file that was approved. If that is a link, the link goes and what it leads to stays."""
    if target.identity is None:
        return _MISSING
    *folders, name = target.path.split(b"/")
    try:
        with _opened(root, folders) as folder:
            if _identity(os.lstat(name, dir_fd=folder)) != target.identity:
                return _CHANGED
            os.unlink(name, dir_fd=folder)
    except FileNotFoundError:
        return (
            _MISSING
            if os.path.isdir(root)
            else FileOutcome("left", "root_unavailable", "The library's folder is gone.")
        )
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENOTDIR):
            return _CHANGED
        reason = "directory_not_writable" if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS) else "failed"
        return FileOutcome("left", reason, f"{error.strerror}.")
    return FileOutcome("removed")


@contextmanager
def _opened(root: bytes, folders: Sequence[bytes]) -> Iterator[int]:
    """Step down from the root without following a link, so that swapping a folder for one cannot redirect us."""
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in folders:
            parent, descriptor = (
                descriptor,
                os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor),
            )
            os.close(parent)
        yield descriptor
    finally:
        os.close(descriptor)


def _is_its_own(index: FileIndex, file: SourceFile, path: bytes, status: os.stat_result) -> bool:
    """A missing entry's old path, or a path through a linked folder, may by now lead to some other file."""
    others = [other for other in index.at_path(file.library_id, path) if other.id != file.id]
    claimed = any(other.state is not FileState.MISSING for other in others)
    return not claimed and (status.st_size, status.st_mtime_ns) == (file.size_bytes, file.modified_ns)


def _is_writable(folder: bytes) -> bool:
    """A folder made read-only is respected even by a server that runs as root, which could ignore that."""
    return os.access(folder, os.W_OK | os.X_OK) and bool(os.stat(folder).st_mode & 0o222)


def _identity(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_size, status.st_mtime_ns, status.st_ino
