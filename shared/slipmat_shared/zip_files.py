"""Reads a ZIP that a user has sent, within limits that hold whatever it claims."""

import errno
import io
import os
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

CHUNK_BYTES = 1 << 20

_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError, IndexError)


class BadZip(Exception):
    """Its text is a sentence for the user."""


class DamagedZip(BadZip): ...


class TooManyFiles(Exception): ...


@dataclass(frozen=True)
class Member:
    name: str
    """With forward slashes, and none at its start. It may still hold `..`."""
    info: zipfile.ZipInfo
    archive: zipfile.ZipFile

    def chunks(self) -> Iterator[bytes]:
        """Never more bytes than the ZIP's directory states."""
        if self.info.flag_bits & _ENCRYPTED_FLAG:
            raise BadZip("The file is protected by a password.")
        # The other methods unpack a whole block at once, however large it turns out.
        if self.info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadZip("The file is packed in a rare way.")
        with noticing_damage("The file is damaged inside the ZIP."), self.archive.open(self.info) as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk


@contextmanager
def opened(path: Path, max_directory_bytes: int) -> Iterator[list[Member]]:
    """Its files, without folders and links."""
    with _SmallReads(path, max_directory_bytes) as file:
        with noticing_damage("The ZIP is cut short or damaged."):
            archive = zipfile.ZipFile(file)
        members = (Member(_name(info), info, archive) for info in archive.infolist())
        yield [member for member in members if _is_file(member)]


class _SmallReads(io.FileIO):
    """`zipfile` reads a ZIP's whole directory in one call, and a directory can list millions of files."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        super().__init__(path)
        self._max_bytes = max_bytes

    def read(self, size: int | None = -1, /) -> bytes:
        wanted = os.fstat(self.fileno()).st_size - self.tell() if size is None or size < 0 else size
        if wanted > self._max_bytes:
            raise TooManyFiles
        return super().read(max(wanted, 0))


@contextmanager
def noticing_damage(sentence: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.EINVAL:  # a damaged offset is an invalid seek
            raise
        raise DamagedZip(sentence) from error


def _name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").lstrip("/")


def _is_file(member: Member) -> bool:
    return bool(member.name.rpartition("/")[2]) and not stat.S_ISLNK(member.info.external_attr >> 16)
