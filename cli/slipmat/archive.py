"""Backups: every log and every stored file of a data folder, in one ZIP. Caches are left out, and come back."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from slipmat.data_folder import DataFolder, check_format
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import invalid
from slipmat_shared.files import replacing

_PASSING = ("cache", "incoming", "transfers")
_LOCK_SECONDS = 60


def write(folder: DataFolder, archive: Path) -> None:
    """Safe while the server runs. The archive appears only once it is whole."""
    if not folder.log(Source.CATALOG).exists():
        raise invalid("no_data", f"There is no library in {folder.path}.")
    check_format(folder.format.read_text())
    with replacing(archive, private=True) as file, zipfile.ZipFile(file, "w", strict_timestamps=False) as zipped:
        zipped.write(folder.format, folder.format.name)
        with tempfile.TemporaryDirectory(dir=archive.parent, prefix=".slipmat-") as scratch:
            for service, copy in _copy_logs(folder, Path(scratch)):
                zipped.write(copy, folder.log(service).relative_to(folder.path), zipfile.ZIP_DEFLATED, 1)
        # After the logs, so that every file that they name has been written.
        for path in _stored_files(folder):
            with suppress(FileNotFoundError):  # deleted since
                zipped.write(path, path.relative_to(folder.path))


def unpack(archive: Path, destination: Path) -> None:
    """Refuses anything but a whole backup of a format that we read."""
    folder = DataFolder(destination)
    try:
        with zipfile.ZipFile(archive) as zipped:
            check_format(zipped.open(folder.format.name).read(100).decode())
            for service in Source:
                zipped.getinfo(str(folder.log(service).relative_to(destination)))
            size = sum(member.file_size for member in zipped.infolist())
            if size > shutil.disk_usage(destination).free:
                raise invalid("no_space", f"The backup needs {size / 1e9:.1f} GB, and the disk has less free.")
            zipped.extractall(destination)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, UnicodeError) as error:
        raise invalid("bad_backup", f"{archive.name} is not a whole Slipmat backup: {error}") from error


def stage_restore(folder: DataFolder, archive: Path) -> None:
    """Unpack beside the live data. Whoever next locks the folder swaps it in."""
    folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.path, prefix="unpacking-") as scratch:
        (unpacked := Path(scratch) / "backup").mkdir()
        unpack(archive, unpacked)
        (unpacked / "workspaces").mkdir(exist_ok=True)
        os.sync()
        unpacked.rename(folder.restored)


def _copy_logs(folder: DataFolder, scratch: Path) -> Iterator[tuple[Source, Path]]:
    """All as of one instant. Copied one by one, a follower's cursor could be ahead of the log that it follows."""

    def connect(stack: ExitStack, path: Path) -> sqlite3.Connection:
        return stack.enter_context(closing(sqlite3.connect(path, _LOCK_SECONDS, isolation_level=None)))

    with ExitStack() as snapshots:
        readers = {service: connect(snapshots, folder.log(service)) for service in Source}
        with ExitStack() as pause:
            for service in Source:
                connect(pause, folder.log(service)).execute("BEGIN IMMEDIATE")
            for reader in readers.values():
                reader.execute("BEGIN")
                reader.execute("SELECT count(*) FROM cursors").fetchall()
        for service, reader in readers.items():
            with closing(sqlite3.connect(scratch / service)) as copy:
                reader.backup(copy)
            yield service, scratch / service
            (scratch / service).unlink()


def _stored_files(folder: DataFolder) -> Iterator[Path]:
    for kind in folder.path.glob("workspaces/*/*"):
        if kind.name not in _PASSING:
            yield from (path for path in kind.rglob("*") if path.is_file())
