"""What every destination does. It reads every byte back before the export looks complete."""

import os
import shutil
import sys
import zlib
from collections.abc import Callable
from io import FileIO
from pathlib import Path
from typing import IO, Protocol

from slipmat_formats.names import Names
from slipmat_shared.errors import Refusal
from slipmat_shared.files import sync_to_disk

CHUNK_BYTES = 1 << 20
DRAFTS_FOLDER, SET_ASIDE_FOLDER = ".slipmat-drafts", "Set aside"


class CopyTarget(Protocol):
    """What takes an export's copies. Methods that take a track are called from several threads."""

    names: Names
    removed: int
    """How many copies of an earlier export were no longer wanted."""
    set_aside: int
    """How many of its files something else had changed."""

    def earlier(self, track_id: str) -> tuple[str, str] | None:
        """The name that an earlier export gave the track, and the recipe that it was made by."""

    def begin(self, size_bytes: int) -> None:
        """Nothing changes before this. Refuses if there is no room for so much more."""

    def reuse(self, name: str, recipe: str) -> int | None:
        """The file's size, if it is there already, made by this recipe and still sound."""

    def put(self, name: str, source: Path, track_id: str | None = None, recipe: str = "") -> None: ...


class Destination(CopyTarget, Protocol):
    """A folder or a ZIP, which one last file marks as complete."""

    def finish(self, index: Path, wanted: Callable[[str, str], bool]) -> None:
        """Put the index in last. An earlier export's audio stays if `wanted` says so of its track id and name."""

    def close(self) -> None:
        """Unless it was finished, leave nothing that looks complete."""


def checksum(
    reader: FileIO, check: Callable[[], None], writer: IO[bytes] | None = None, most_bytes: int = sys.maxsize
) -> tuple[int, int]:
    """The size and CRC-32 of what is read, which is also copied to `writer`."""
    size = crc = 0
    buffer = memoryview(bytearray(CHUNK_BYTES))
    while chunk := buffer[: reader.readinto(buffer[: most_bytes - size])]:
        check()
        size, crc = size + len(chunk), zlib.crc32(chunk, crc)
        if writer:
            writer.write(chunk)
    return size, crc


def flush_to_disk(file: IO[bytes], start: int = 0, size_bytes: int = 0) -> None:
    """Also drops the file, or a part of it, from the system's cache, so that reading it back reads the disk."""
    file.flush()
    sync_to_disk(file.fileno())
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(file.fileno(), start, size_bytes, os.POSIX_FADV_DONTNEED)


def free_bytes(folder: Path) -> int:
    """On the disk that holds the folder, or that would."""
    return shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free


def require_room(folder: Path, size_bytes: int) -> None:
    if size_bytes > (free := free_bytes(folder)):
        raise disk_full(f"The export needs {size_bytes / 1e6:,.0f} MB more, and {free / 1e6:,.0f} MB are free.")


def disk_full(cause: str) -> Refusal:
    return Refusal(507, "disk_full", f"{cause} Make room, and export again.")


def misread(what: str) -> Refusal:
    return Refusal(500, "verification_failed", f"{what} did not read back as it was written. The disk may be failing.")
