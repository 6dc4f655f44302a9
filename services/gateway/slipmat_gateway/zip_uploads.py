"""Opens an uploaded ZIP, as record shops and pools deliver them, within limits that hold whatever it claims."""

import errno
import io
import os
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from slipmat_shared.errors import Refusal, invalid
from slipmat_shared.file_names import passed_over
from slipmat_shared.media import signatures

MAX_MEMBERS = 1000
MAX_UNPACKED_BYTES = 8 << 30
MAX_DEPTH = 2
"""A ZIP may hold ZIPs, but those may not."""
CHUNK_BYTES = 1 << 20

_MAX_DIRECTORY_BYTES = 4 << 20
_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)


@dataclass
class Budget:
    """What is left of the limits, which a ZIP shares with those inside it."""

    members: int
    unpacked_bytes: int

    @classmethod
    def full(cls) -> "Budget":
        return cls(MAX_MEMBERS, MAX_UNPACKED_BYTES)


@dataclass(frozen=True)
class Member:
    name: str
    info: zipfile.ZipInfo
    archive: zipfile.ZipFile

    def chunks(self) -> Iterator[bytes]:
        """Never more bytes than the ZIP's directory states. Raises a refusal."""
        if self.info.flag_bits & _ENCRYPTED_FLAG:
            raise invalid("bad_archive", "The file is protected by a password. Unpack the ZIP, and upload its files.")
        # The other methods unpack a whole block at once, however large it turns out.
        if self.info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise invalid("bad_archive", "The file is packed in a rare way. Unpack the ZIP, and upload its files.")
        with _refusing_damage("The file is damaged inside the ZIP."), self.archive.open(self.info) as file:
            while chunk := file.read(CHUNK_BYTES):
                yield chunk


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in signatures.ZIP


@contextmanager
def opened(path: Path, budget: Budget, depth: int) -> Iterator[list[Member]]:
    """Its files, without folders, links and what the packing system added. Raises a refusal."""
    if depth > MAX_DEPTH:
        raise _too_large(f"ZIPs can be nested only {MAX_DEPTH} deep.")
    with _SmallReads(path) as file:
        with _refusing_damage("The ZIP is cut short or damaged."):
            archive = zipfile.ZipFile(file)
        members = [Member(_name(info), info, archive) for info in archive.infolist()]
        members = [member for member in members if _is_content(member)]
        size_bytes = sum(member.info.file_size for member in members)
        if len(members) > budget.members:
            raise _too_many()
        if size_bytes > budget.unpacked_bytes:
            raise _too_large(f"The ZIP unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB.")
        budget.members -= len(members)
        budget.unpacked_bytes -= size_bytes
        yield members


def folder_for(archive_path: str, members: list[Member]) -> PurePosixPath:
    """Where its files go: beside it if they share one folder of their own, or else in a folder named after it."""
    place = PurePosixPath(archive_path)
    tops = {member.name.partition("/")[0] if "/" in member.name else "" for member in members}
    return place.parent if len(tops) == 1 and "" not in tops else place.parent / (place.stem or "Upload")


class _SmallReads(io.FileIO):
    """`zipfile` reads a ZIP's whole directory in one call, and a directory can list millions of files."""

    def read(self, size: int | None = -1, /) -> bytes:
        wanted = os.fstat(self.fileno()).st_size - self.tell() if size is None or size < 0 else size
        if wanted > _MAX_DIRECTORY_BYTES:
            raise _too_many()
        return super().read(max(wanted, 0))


@contextmanager
def _refusing_damage(what: str) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.EINVAL:  # a damaged offset is an invalid seek
            raise
        raise invalid("bad_archive", f"{what} Download it again.") from error


def _name(info: zipfile.ZipInfo) -> str:
    name = info.filename
    if not info.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # macOS writes UTF-8 without saying so
            name = name.encode("cp437").decode()
    return name.replace("\\", "/").lstrip("/")


def _is_content(member: Member) -> bool:
    parts = member.name.encode(errors="replace").lower().split(b"/")
    is_link = stat.S_ISLNK(member.info.external_attr >> 16)
    return bool(parts[-1]) and not is_link and not any(passed_over(part) for part in parts if part.strip(b"."))


def _too_many() -> Refusal:
    return _too_large(f"The ZIP holds more than the limit of {MAX_MEMBERS:,} files.")


def _too_large(detail: str) -> Refusal:
    return Refusal(413, "too_large", f"{detail} Unpack it, and upload its files.")
