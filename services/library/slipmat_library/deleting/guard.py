"""The checks that come before any file is deleted, and the only code that unlinks, moves or replaces a user's file."""

import errno
import hashlib
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from slipmat_library.deleting.deletion import FileOutcome, Target
from slipmat_library.index import FileIndex
from slipmat_shared import paths
from slipmat_shared.contracts.deletions import Refused, Verdict
from slipmat_shared.contracts.files import TRASH, FileState, SourceFile, Trashed
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.files import sha256_of, sync_folder, sync_to_disk
from slipmat_shared.paths import within

ROOT_UNAVAILABLE = FileOutcome("left", "root_unavailable", "The library's folder is gone.")
PATH_TAKEN = FileOutcome("left", "path_taken", "Another file is at its path now. Move or rename that one first.")

_NOT_WRITABLE = (errno.EACCES, errno.EPERM, errno.EROFS)
_MISSING = FileOutcome("missing")
_CHANGED = FileOutcome("left", "changed", "The file, or a folder on its path, changed after it was checked.")


class Checked(NamedTuple):
    target: Target
    verdict: Verdict


def check(index: FileIndex, roots: Mapping[str, bytes], files: Sequence[SourceFile]) -> list[Checked]:
    """`roots` is by library id. Nothing is changed."""
    real, writable = cache(os.path.realpath), cache(is_writable)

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


def digest(checked: Sequence[Checked]) -> str:
    """The same for two checks only if they found the very same files."""
    targets = sorted((item.target for item in checked), key=lambda target: target.id)
    return hashlib.sha256(msgspec.msgpack.encode(targets)).hexdigest()[:32]


def unlink(root: bytes, target: Target) -> FileOutcome:
    """Only the very file that was approved. If that is a link, the link goes and what it leads to stays."""

    def remove(folder: int, name: bytes) -> FileOutcome:
        os.unlink(name, dir_fd=folder)
        return FileOutcome("removed")

    return _if_unchanged(root, target, remove)


def spare(root: bytes, target: Target, cause: Refused) -> FileOutcome:
    """What to report of a file that a stopped deletion leaves alone."""
    return _if_unchanged(root, target, lambda *_: FileOutcome("left", cause.reason, cause.detail))


def move_to_trash(root: bytes, target: Target, deletion_id: str) -> FileOutcome:
    """Like `unlink`. The file is only renamed, so it never leaves its disk."""

    def move(folder: int, name: bytes) -> FileOutcome:
        *others, last = _trash_locations(target.path, deletion_id)
        for location in others:
            try:
                return _rename_into(root, location, folder, name)
            except OSError as error:
                if error.errno not in (errno.EXDEV, *_NOT_WRITABLE):
                    raise
        return _rename_into(root, last, folder, name)

    return _if_unchanged(root, target, move)


def find_in_trash(root: bytes, target: Target, deletion_id: str) -> FileOutcome | None:
    """For a file that was moved just before a crash."""
    for location in _trash_locations(target.path, deletion_id):
        with suppress(OSError), _folder_of(root, location) as (folder, name):
            os.lstat(name, dir_fd=folder)
            return FileOutcome("trashed", location=location)
    return None


def move_back(root: bytes, trashed: Trashed) -> FileOutcome | None:
    """None once the file is at its path again. It never replaces another."""
    try:
        with _folder_of(root, trashed.location) as (trash, name):
            os.lstat(name, dir_fd=trash)
            with _folder_of(root, trashed.original_path, create=True) as (folder, _):
                if _size_in(folder, name) is not None:
                    return PATH_TAKEN
                os.rename(name, name, src_dir_fd=trash, dst_dir_fd=folder)
    except FileNotFoundError as error:
        with suppress(OSError), _folder_of(root, trashed.original_path) as (folder, name):
            if _size_in(folder, name) == trashed.size_bytes:
                return None  # it was moved back just before a crash
        return _failure(root, error)
    except OSError as error:
        return _failure(root, error)
    _remove_empty_trash_folders(root, trashed.location)
    return None


def unlink_from_trash(root: bytes, trashed: Trashed) -> FileOutcome:
    """Its size is all that can be checked, since a backup or another mount gives it a new inode."""
    try:
        with _folder_of(root, trashed.location) as (trash, name):
            if os.lstat(name, dir_fd=trash).st_size != trashed.size_bytes:
                return FileOutcome("left", "changed", "The file in the trash is not the one that was put there.")
            os.unlink(name, dir_fd=trash)
    except OSError as error:
        return _failure(root, error)
    _remove_empty_trash_folders(root, trashed.location)
    return FileOutcome("removed")


def replace_with(root: bytes, target: Target, content: Path) -> FileOutcome | None:
    """None once the file has that content. The new file is whole and on the disk before it takes the old one's name."""
    draft = _draft_prefix(target) + new_id()[:8].encode()
    try:
        with _folder_of(root, target.path) as (folder, name):
            try:
                _write_draft(folder, draft, content, like=name)
                if _identity(os.lstat(name, dir_fd=folder)) != target.identity:
                    return _CHANGED
                os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)
        sync_folder(os.path.join(root, os.path.dirname(target.path)))
    except OSError as error:
        return _failure(root, error)
    return None


def remove_drafts(root: bytes, target: Target) -> None:
    """What a crash has left beside a file that was being replaced."""
    with suppress(OSError), _folder_of(root, target.path) as (folder, _):
        for name in map(os.fsencode, os.listdir(folder)):
            if name.startswith(_draft_prefix(target)):
                os.unlink(name, dir_fd=folder)


def is_writable(path: bytes, access: int = os.W_OK | os.X_OK) -> bool:
    """What has been made read-only is respected even by a server that runs as root, which could ignore that."""
    return os.access(path, access) and bool(os.stat(path).st_mode & 0o222)


def _draft_prefix(target: Target) -> bytes:
    """A draft is hidden, so no scan sees it."""
    return f".slipmat-{target.id}-".encode()


def _write_draft(folder: int, name: bytes, content: Path, like: bytes) -> None:
    def opener(path: str | bytes, flags: int) -> int:
        return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600, dir_fd=folder)

    with content.open("rb") as source, open(like, "rb", opener=opener) as old, open(name, "x+b", opener=opener) as new:
        shutil.copyfileobj(source, new)
        new.flush()
        _copy_attributes(old.fileno(), new.fileno())
        sync_to_disk(new.fileno())
        if sha256_of(new) != sha256_of(source):
            raise OSError(errno.EIO, "The new file did not read back as it was written")


def _copy_attributes(old: int, new: int) -> None:
    """As far as the disk and our rights allow: only root can give a file away, and FAT has neither owners nor modes."""
    status = os.fstat(old)
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.fchown(new, owner, group)
    with suppress(OSError):
        os.fchmod(new, stat.S_IMODE(status.st_mode))
    if sys.platform == "linux":
        with suppress(OSError):
            for attribute in os.listxattr(old):
                with suppress(OSError):
                    os.setxattr(new, attribute, os.getxattr(old, attribute))


def _if_unchanged(root: bytes, target: Target, act: Callable[[int, bytes], FileOutcome]) -> FileOutcome:
    if target.identity is None:
        return _MISSING
    try:
        with _folder_of(root, target.path) as (folder, name):
            return act(folder, name) if _identity(os.lstat(name, dir_fd=folder)) == target.identity else _CHANGED
    except OSError as error:
        return _failure(root, error)


def _failure(root: bytes, error: OSError) -> FileOutcome:
    if isinstance(error, FileNotFoundError):
        return _MISSING if os.path.isdir(root) else ROOT_UNAVAILABLE
    if error.errno in (errno.ELOOP, errno.ENOTDIR):
        return _CHANGED
    reason = "directory_not_writable" if error.errno in _NOT_WRITABLE else "failed"
    return FileOutcome("left", reason, f"{error.strerror}.")


def _trash_locations(path: bytes, deletion_id: str) -> list[bytes]:
    """The trash at the root comes first. Those further down are for a disk that is mounted inside the library."""
    parts = path.split(b"/")
    return [b"/".join((*parts[:depth], TRASH, deletion_id.encode(), *parts[depth:])) for depth in range(len(parts))]


def _rename_into(root: bytes, location: bytes, folder: int, name: bytes) -> FileOutcome:
    try:
        with _folder_of(root, location, create=True) as (trash, _):
            os.rename(name, name, src_dir_fd=folder, dst_dir_fd=trash)
    except OSError:
        _remove_empty_trash_folders(root, location)
        raise
    return FileOutcome("trashed", location=location)


def _remove_empty_trash_folders(root: bytes, location: bytes) -> None:
    with suppress(OSError):  # the first folder that still holds something ends it
        while TRASH in (location := os.path.dirname(location)).split(b"/"):
            with _folder_of(root, location) as (parent, name):
                os.rmdir(name, dir_fd=parent)


@contextmanager
def _folder_of(root: bytes, path: bytes, *, create: bool = False) -> Iterator[tuple[int, bytes]]:
    """The open folder that holds a path, and the path's last name.

    It steps down from the root without following a link, so that swapping a folder for one cannot redirect us.
    """
    *folders, last = path.split(b"/")
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for name in folders:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=descriptor)
            child = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=descriptor)
            os.close(descriptor)
            descriptor = child
        yield descriptor, last
    finally:
        os.close(descriptor)


def _size_in(folder: int, name: bytes) -> int | None:
    try:
        return os.lstat(name, dir_fd=folder).st_size
    except FileNotFoundError:
        return None


def _is_its_own(index: FileIndex, file: SourceFile, path: bytes, status: os.stat_result) -> bool:
    """A missing entry's old path, or a path through a linked folder, may by now lead to some other file."""
    others = [other for other in index.at_path(file.library_id, path) if other.id != file.id]
    claimed = any(other.state is not FileState.MISSING for other in others)
    return not claimed and (status.st_size, status.st_mtime_ns) == (file.size_bytes, file.modified_ns)


def _identity(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_size, status.st_mtime_ns, status.st_ino
