"""Lists a library's folders. It opens no file, and follows no link to a folder."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

import msgspec

from slipmat_shared import paths
from slipmat_shared.contracts.libraries import LibraryType, Problem
from slipmat_shared.file_names import AUDIO_SUFFIXES, COVER_NAMES, VIDEO_SUFFIXES, passed_over
from slipmat_shared.paths import within

_COVERS = frozenset(COVER_NAMES)

Listed = tuple[bytes, int, int]
"""A file's name, its size, and its modification time in nanoseconds."""


class Listing(NamedTuple):
    folder: bytes
    packed_files: bytes
    """Packed, since a first scan holds the listing of every folder."""
    cover: str
    subfolders: list[bytes]
    entries: int
    """How many media files and folders it holds."""
    newest_ns: int
    """When one of its files was last written or moved. A copy can keep a file's modification time, but not this."""

    @property
    def files(self) -> list[Listed]:
        return msgspec.msgpack.decode(self.packed_files, type=list[Listed])

    @property
    def empty(self) -> bool:
        return self.entries == len(self.subfolders)

    @property
    def digest(self) -> str:
        return _hash(self.packed_files + self.cover.encode())


class Walk:
    def __init__(self, root: bytes, type: LibraryType, data_dir: bytes) -> None:
        self._root = os.path.realpath(root)
        self._data_dir = data_dir
        self._data_dir_name = os.path.basename(data_dir).lower()
        self._suffixes = AUDIO_SUFFIXES if type is LibraryType.MUSIC else VIDEO_SUFFIXES
        self._link_targets: set[bytes] = set()
        self.problems: list[Problem] = []
        self.unreadable: set[bytes] = set()
        """Files and folders about which nothing can be said."""

    def __iter__(self) -> Iterator[Listing]:
        waiting = [b""]
        while waiting:
            folder = waiting.pop()
            try:
                listing = self.look(folder)
            except (FileNotFoundError, NotADirectoryError):
                self.unreadable.add(folder)  # it was listed a moment ago, so the next scan has to tell
                continue
            except OSError as error:
                self._cannot_read(folder, error)
                continue
            yield listing
            waiting += sorted(listing.subfolders, reverse=True)

    def hides(self, path: bytes) -> bool:
        """Whether the path is, or lies under, something that could not be read."""
        while path and path not in self.unreadable:
            path = os.path.dirname(path)
        return path in self.unreadable

    def still_listed(self, file_paths: Iterable[bytes]) -> set[bytes]:
        """Those files that a fresh look from the root down finds, or cannot rule out."""
        reported = len(self.problems)

        @cache
        def contents(folder: bytes) -> set[bytes] | None:
            """None if they cannot be told."""
            if folder:
                siblings = contents(os.path.dirname(folder))
                if siblings is None or folder + b"/" not in siblings:
                    return None if siblings is None else set()
            try:
                listing = self.look(folder)
            except OSError:
                return None
            files = {os.path.join(folder, name) for name, _, _ in listing.files}
            return files | {subfolder + b"/" for subfolder in listing.subfolders}

        found = {path for path in file_paths if (listed := contents(os.path.dirname(path))) is None or path in listed}
        del self.problems[reported:]  # the first look has reported them
        return found

    def look(self, folder: bytes) -> Listing:
        files, covers, subfolders, newest_ns = [], {}, [], 0
        prefix, suffixes = folder + b"/" if folder else b"", self._suffixes
        with os.scandir(os.path.join(self._root, folder)) as entries:
            for entry in entries:
                name = entry.name
                lower = name.lower()
                try:
                    if entry.is_dir(follow_symlinks=False):
                        if not passed_over(lower) and not self._is_data_dir(entry.path, lower):
                            subfolders.append(prefix + name)
                        continue
                    _, dot, suffix = lower.rpartition(b".")
                    media = suffix in suffixes and dot == b"."
                    if name[:1] == b"." and passed_over(lower):
                        continue
                    if entry.is_symlink() and not self._follows(entry, prefix + name, media):
                        continue
                    if (media or lower in _COVERS) and entry.is_file():
                        status = entry.stat()
                        if media:
                            files.append((name, status.st_size, status.st_mtime_ns))
                            newest_ns = max(newest_ns, status.st_ctime_ns)
                        else:
                            covers[lower] = cover_id(prefix + name, status)
                except FileNotFoundError:
                    self.unreadable.add(prefix + name)
                except OSError as error:
                    self._cannot_read(prefix + name, error)
        files.sort()
        cover = covers[min(covers, key=COVER_NAMES.index)] if covers else ""
        packed = msgspec.msgpack.encode(files)
        return Listing(folder, packed, cover, subfolders, len(files) + len(subfolders), newest_ns)

    def _is_data_dir(self, location: bytes, lower_name: bytes) -> bool:
        return lower_name == self._data_dir_name and paths.lies_in(location, self._data_dir) and not self._in_data_dir

    @cached_property
    def _in_data_dir(self) -> bool:
        return paths.lies_in(self._root, self._data_dir)

    def _follows(self, link: os.DirEntry[bytes], path: bytes, media: bool) -> bool:
        """Each file counts once, so a link counts only where its target would not, as in a git-annex store."""
        target = os.path.realpath(link.path)
        if not os.path.exists(target):
            return False
        if not within(target, self._root) or (
            within(target, self._data_dir) and not within(self._root, self._data_dir)
        ):
            if media or os.path.isdir(target):
                detail = "This link leads out of the library's folder. Register its target as a library of its own."
                self.problems.append(Problem(paths.display(path), detail))
            return False
        if not media:
            return True
        parts = os.path.relpath(target, self._root).lower().split(b"/")
        seen_anyway = os.path.splitext(parts[-1])[1][1:] in self._suffixes and not any(map(passed_over, parts))
        if seen_anyway or target in self._link_targets:
            return False
        self._link_targets.add(target)
        return True

    def _cannot_read(self, path: bytes, error: OSError) -> None:
        self.unreadable.add(path)
        self.problems.append(Problem(paths.display(path), f"It cannot be read: {error.strerror}."))


def holds_anything(root: bytes) -> bool:
    """A share that is not mounted leaves no folder, or an empty one."""
    try:
        with os.scandir(root) as entries:
            return not all(passed_over(entry.name.lower()) for entry in entries)
    except OSError:
        return False


def cover_in(root: bytes, folder: bytes) -> bytes | None:
    """The path of a folder's cover image."""
    try:
        covers = {name.lower(): name for name in os.listdir(os.path.join(root, folder))}
    except OSError:
        return None
    return next((os.path.join(folder, covers[name]) for name in COVER_NAMES if name in covers), None)


def cover_id(path: bytes, status: os.stat_result) -> str:
    return _hash(msgspec.msgpack.encode((path, status.st_size, status.st_mtime_ns)))


def _hash(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()
