"""What an import reads: a file or a folder on this machine, an uploaded file, or an uploaded ZIP of a library."""

import os
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from slipmat_exchange.transfer import Transfer
from slipmat_formats.collection import Malformed
from slipmat_formats.program import Source
from slipmat_formats.programs import PROGRAMS
from slipmat_shared.contracts.club import MAX_IMPORT_BYTES, ImportCollection
from slipmat_shared.errors import invalid

MAX_UNPACKED_BYTES = 8 * MAX_IMPORT_BYTES
MAX_MEMBERS = 200_000


def open_source(transfer: Transfer, command: ImportCollection) -> Source:
    if command.in_place:
        return _in_place(Path(command.name), transfer)
    source = Source(transfer.input, command.name, transfer.check)
    return _unpacked(source, transfer.scratch / "library") if source.opening.startswith(b"PK\3\4") else source


def _in_place(path: Path, transfer: Transfer) -> Source:
    if not (path.is_dir() or path.is_file()):
        raise invalid("source_missing", f"There is no file or folder at {path}. Is its disk connected?")
    if path.is_file() and path.stat().st_size > MAX_IMPORT_BYTES:
        raise Malformed(f"{path.name} is larger than the limit of {MAX_IMPORT_BYTES >> 20} MiB.")
    return Source(path, check=transfer.check)


def _unpacked(upload: Source, folder: Path) -> Source:
    """The library is the ZIP's content or, as when a folder was compressed, the one thing at its top."""
    folder.mkdir()
    try:
        with zipfile.ZipFile(upload.path) as archive:
            members = [member for member in archive.infolist() if not _is_litter(member.filename)]
            if len(members) > MAX_MEMBERS or sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
                limits = f"{MAX_MEMBERS:,} files and {MAX_UNPACKED_BYTES >> 30} GiB"
                raise Malformed(f"A ZIP can hold at most {limits}. Leave the music out of it.")
            for member in members:
                upload.check()
                archive.extract(member, folder)  # it keeps every name inside the folder, and makes no links
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, FileExistsError, NotADirectoryError) as error:
        raise Malformed(f"The ZIP cannot be unpacked: {error}.") from error
    whole = Source(folder, upload.name.removesuffix(".zip"), upload.check)
    inside = os.listdir(folder)
    if len(inside) == 1 and not any(program.recognises(whole) for program in PROGRAMS):
        return Source(folder / inside[0], inside[0], upload.check)
    return whole


def _is_litter(name: str) -> bool:
    """What macOS adds when it compresses a folder."""
    return name.startswith("__MACOSX/") or PurePosixPath(name).name == ".DS_Store"
