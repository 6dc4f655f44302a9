"""Opens an uploaded ZIP of music, as record shops and pools deliver them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from slipmat_shared import zip_files
from slipmat_shared.errors import Refusal, invalid
from slipmat_shared.file_names import passed_over
from slipmat_shared.media import signatures
from slipmat_shared.zip_files import Member

MAX_MEMBERS = 1000
MAX_UNPACKED_BYTES = 8 << 30
MAX_DEPTH = 2
"""A ZIP may hold ZIPs, but those may not."""

_MAX_DIRECTORY_BYTES = 4 << 20
_UNPACK_IT = "Unpack the ZIP, and upload its files."


@dataclass
class Budget:
    """What is left of the limits, which a ZIP shares with those inside it."""

    members: int
    unpacked_bytes: int

    @classmethod
    def full(cls) -> "Budget":
        return cls(MAX_MEMBERS, MAX_UNPACKED_BYTES)


def is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) in signatures.ZIP


@contextmanager
def opened(path: Path, budget: Budget, depth: int) -> Iterator[list[Member]]:
    """Its files, without folders, links and what the packing system added. Raises a refusal."""
    if depth > MAX_DEPTH:
        raise _too_large(f"ZIPs can be nested only {MAX_DEPTH} deep.")
    with _refusing(), zip_files.opened(path, _MAX_DIRECTORY_BYTES) as files:
        members = [member for member in files if _is_content(member)]
        size_bytes = sum(member.info.file_size for member in members)
        if len(members) > budget.members:
            raise _too_many()
        if size_bytes > budget.unpacked_bytes:
            raise _too_large(f"The ZIP unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB.")
        budget.members -= len(members)
        budget.unpacked_bytes -= size_bytes
        yield members


def chunks_of(member: Member) -> Iterator[bytes]:
    """Raises a refusal."""
    with _refusing():
        yield from member.chunks()


def folder_for(archive_path: str, members: list[Member]) -> PurePosixPath:
    """Where its files go: beside it if they share one folder of their own, or else in a folder named after it."""
    place = PurePosixPath(archive_path)
    tops = {member.name.partition("/")[0] if "/" in member.name else "" for member in members}
    return place.parent if len(tops) == 1 and "" not in tops else place.parent / (place.stem or "Upload")


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except zip_files.TooManyFiles:
        raise _too_many() from None
    except zip_files.BadZip as error:
        advice = "Download it again." if isinstance(error, zip_files.DamagedZip) else _UNPACK_IT
        raise invalid("bad_archive", f"{error} {advice}") from error


def _is_content(member: Member) -> bool:
    parts = member.name.encode(errors="replace").lower().split(b"/")
    return not any(passed_over(part) for part in parts if part.strip(b"."))


def _too_many() -> Refusal:
    return _too_large(f"The ZIP holds more than the limit of {MAX_MEMBERS:,} files.")


def _too_large(detail: str) -> Refusal:
    return Refusal(413, "too_large", f"{detail} Unpack it, and upload its files.")
