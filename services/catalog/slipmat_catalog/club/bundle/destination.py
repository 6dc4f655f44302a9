"""Where a bundle goes: a ZIP or a folder. Either reads every byte back before the bundle looks complete."""

import os
import shutil
import threading
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import IO, Protocol

from slipmat_catalog.club.bundle.names import Names
from slipmat_shared.errors import Refusal

XML_NAME = "rekordbox.xml"

_CHUNK_BYTES = 1 << 20


class Destination(Protocol):
    """Methods that take a track are called from several threads."""

    names: Names

    def earlier(self, track_id: str) -> tuple[str, str] | None:
        """The name that an earlier export gave the track, and the recipe that it was made by."""

    def begin(self, size_bytes: int) -> None:
        """Nothing changes before this. Refuses if there is no room for so much more."""

    def reuse(self, name: str, recipe: str) -> int | None:
        """The file's size, if it is there already, made by this recipe and still sound."""

    def put(self, name: str, source: Path, track_id: str | None = None, recipe: str = "") -> None: ...

    def finish(self, xml: Path, wanted: Callable[[str, str], bool]) -> None:
        """Complete the bundle. An earlier export's audio stays if `wanted` says so of its track id and name."""

    def close(self) -> None:
        """Unless it was finished, leave nothing that looks complete."""


class Archive:
    def __init__(self, path: Path, scratch: Path, check: Callable[[], None]) -> None:
        self.names = Names([XML_NAME])
        self._path, self._draft, self._check = path, scratch / "bundle.part", check
        self._lock = threading.Lock()
        self._file = self._draft.open("wb")
        self._zip = zipfile.ZipFile(self._file, "w")

    def earlier(self, track_id: str) -> None:
        return None

    def begin(self, size_bytes: int) -> None:
        require_room(self._draft.parent, size_bytes)

    def reuse(self, name: str, recipe: str) -> None:
        return None

    def put(self, name: str, source: Path, track_id: str | None = None, recipe: str = "") -> None:
        member = zipfile.ZipInfo.from_file(source, name, strict_timestamps=False)
        member.external_attr = 0o100644 << 16
        member.compress_type = zipfile.ZIP_STORED if track_id else zipfile.ZIP_DEFLATED
        self._check()
        with self._lock, source.open("rb", buffering=0) as reader, self._zip.open(member, "w") as writer:
            shutil.copyfileobj(reader, writer, _CHUNK_BYTES)

    def finish(self, xml: Path, wanted: Callable[[str, str], bool]) -> None:
        self.put(XML_NAME, xml)
        self._zip.close()
        flush_to_disk(self._file)
        try:
            with zipfile.ZipFile(self._draft) as archive:
                for member in archive.infolist():
                    with archive.open(member) as reader:
                        while reader.read(_CHUNK_BYTES):  # checks the CRC at the end
                            self._check()
        except (zipfile.BadZipFile, zlib.error) as error:
            raise misread("The ZIP") from error
        self._draft.replace(self._path)

    def close(self) -> None:
        with suppress(OSError), self._file:  # a full disk refuses the last of the draft, which is thrown away
            self._zip.close()


def checksum(reader: FileIO, check: Callable[[], None], writer: IO[bytes] | None = None) -> tuple[int, int]:
    """The size and CRC-32 of what is read, which is also copied to `writer`."""
    size = crc = 0
    buffer = memoryview(bytearray(_CHUNK_BYTES))
    while chunk := buffer[: reader.readinto(buffer)]:
        check()
        size, crc = size + len(chunk), zlib.crc32(chunk, crc)
        if writer:
            writer.write(chunk)
    return size, crc


def flush_to_disk(file: IO[bytes]) -> None:
    """Also drops the file from the system's cache where that can be done, so that reading it back reads the disk."""
    file.flush()
    os.fsync(file.fileno())
    if hasattr(os, "posix_fadvise"):
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def require_room(folder: Path, size_bytes: int) -> None:
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    if size_bytes > free:
        raise disk_full(f"The bundle needs {size_bytes / 1e6:,.0f} MB more, and {free / 1e6:,.0f} MB are free.")


def disk_full(cause: str) -> Refusal:
    return Refusal(507, "disk_full", f"{cause} Make room, and export again.")


def misread(what: str) -> Refusal:
    return Refusal(500, "verification_failed", f"{what} did not read back as it was written. The disk may be failing.")
