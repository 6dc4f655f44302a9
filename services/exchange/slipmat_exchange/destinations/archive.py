"""An export as one ZIP. Each track is read back while the next ones are written."""

import shutil
import threading
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from slipmat_exchange.destinations.destination import (
    CHUNK_BYTES,
    checksum,
    flush_to_disk,
    misread,
    require_room,
)
from slipmat_formats.names import Names


class Archive:
    def __init__(self, path: Path, scratch: Path, index: str, check: Callable[[], None]) -> None:
        self.names = Names([index])
        self.removed = self.set_aside = 0
        self._index = index
        self._path, self._draft, self._check = path, scratch / "export.part", check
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
        with self._lock:
            try:
                with source.open("rb", buffering=0) as reader, self._zip.open(member, "w") as writer:
                    shutil.copyfileobj(reader, writer, CHUNK_BYTES)
            except OSError:
                # The export goes on without a track whose disk has gone, so the ZIP must not list a part of it.
                self._zip.filelist = [other for other in self._zip.filelist if other is not member]
                raise
            end = self._file.tell()
        if track_id:
            self._read_back(member, end - member.file_size)

    def finish(self, index: Path, wanted: Callable[[str, str], bool]) -> None:
        self.put(self._index, index)
        self._zip.close()
        flush_to_disk(self._file)
        try:
            with zipfile.ZipFile(self._draft) as archive:
                for member in archive.infolist():
                    with archive.open(member) as reader:  # checks its header, and at its end the CRC
                        while member.compress_type == zipfile.ZIP_DEFLATED and reader.read(CHUNK_BYTES):
                            self._check()
        except (zipfile.BadZipFile, zlib.error) as error:
            raise misread("The ZIP") from error
        self._draft.replace(self._path)

    def close(self) -> None:
        with suppress(OSError), self._file:  # a full disk refuses the last of the draft, which is thrown away
            self._zip.close()

    def _read_back(self, member: zipfile.ZipInfo, start: int) -> None:
        flush_to_disk(self._file, start, member.file_size)
        with self._draft.open("rb", buffering=0) as reader:
            reader.seek(start)
            if checksum(reader, self._check, most_bytes=member.file_size) != (member.file_size, member.CRC):
                raise misread(member.filename)
