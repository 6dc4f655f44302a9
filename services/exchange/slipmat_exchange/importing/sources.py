"""What an import reads: a file or a folder on this machine, an uploaded file, or an uploaded ZIP of a library."""

import errno
import os
from pathlib import Path, PurePosixPath

from slipmat_exchange.transfer import Transfer
from slipmat_formats.collection import Malformed
from slipmat_formats.program import Source
from slipmat_formats.programs import PROGRAMS
from slipmat_shared import zip_files
from slipmat_shared.contracts.club import MAX_IMPORT_BYTES, ImportCollection
from slipmat_shared.errors import invalid

MAX_UNPACKED_BYTES = 8 * MAX_IMPORT_BYTES
MAX_MEMBERS = 200_000
MAX_FOLDER_DEPTH = 64

_MAX_DIRECTORY_BYTES = 300 * MAX_MEMBERS
_BAD_NAME_ERRORS = (errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.EILSEQ)


def open_source(transfer: Transfer, command: ImportCollection) -> Source:
    if command.in_place:
        return _in_place(Path(command.name), transfer)
    source = Source(transfer.input, command.name, transfer.check)
    return unpacked(source, transfer.scratch / "library") if source.opening.startswith(b"PK\3\4") else source


def _in_place(path: Path, transfer: Transfer) -> Source:
    if not (path.is_dir() or path.is_file()):
        raise invalid("source_missing", f"There is no file or folder at {path}. Is its disk connected?")
    if path.is_file() and path.stat().st_size > MAX_IMPORT_BYTES:
        raise Malformed(f"{path.name} is larger than the limit of {MAX_IMPORT_BYTES >> 20} MiB.")
    return Source(path, check=transfer.check)


def unpacked(upload: Source, folder: Path) -> Source:
    """The library is the ZIP's content or, as when a folder was compressed, the one thing at its top."""
    folder.mkdir()
    try:
        with zip_files.opened(upload.path, _MAX_DIRECTORY_BYTES) as files:
            members = [member for member in files if not _is_litter(member.name)]
            if len(members) > MAX_MEMBERS or sum(member.info.file_size for member in members) > MAX_UNPACKED_BYTES:
                raise zip_files.TooManyFiles
            for member in members:
                upload.check()
                _extract(member, folder)
    except zip_files.TooManyFiles:
        limits = f"{MAX_MEMBERS:,} files and {MAX_UNPACKED_BYTES >> 30} GiB"
        raise Malformed(f"A ZIP can hold at most {limits}. Leave the music out of it.") from None
    except zip_files.BadZip as error:
        raise Malformed(f"The ZIP cannot be unpacked. {error}") from error
    whole = Source(folder, upload.name.removesuffix(".zip"), upload.check)
    inside = os.listdir(folder)
    if len(inside) == 1 and not any(program.recognises(whole) for program in PROGRAMS):
        return Source(folder / inside[0], inside[0], upload.check)
    return whole


def _extract(member: zip_files.Member, folder: Path) -> None:
    """No name leads out of the folder."""
    parts = [part for part in member.name.split("/") if part not in ("", ".", "..")]
    if len(parts) > MAX_FOLDER_DEPTH:
        raise Malformed(f"Folders in a ZIP can nest at most {MAX_FOLDER_DEPTH} deep.")
    try:
        path = folder.joinpath(*parts)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.writelines(member.chunks())
    except OSError as error:
        if error.errno not in _BAD_NAME_ERRORS:
            raise
        raise Malformed(f"The ZIP cannot be unpacked. No file can have the name “{member.name[:200]}”.") from error


def _is_litter(name: str) -> bool:
    """What macOS adds when it compresses a folder."""
    return name.startswith("__MACOSX/") or PurePosixPath(name).name == ".DS_Store"
