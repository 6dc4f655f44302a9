"""Backups: every log and every stored file of a data folder, in one ZIP. Caches are left out, and come back."""

import shutil
import sqlite3
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from slipmat import integrity
from slipmat.data_folder import FORMAT, DataFolder, refuse_newer_format, with_journals
from slipmat.integrity import Damaged
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import conflict, invalid
from slipmat_shared.files import replacing
from slipmat_shared.zip_files import DamagedZip, noticing_damage

_PASSING = ("cache", "incoming", "transfers/*.zip", "transfers/*.scratch")
"""What a workspace can do without. All else in it is backed up, whichever service wrote it."""

_LOCK_SECONDS = 60


def write(folder: DataFolder, archive: Path) -> None:
    """Safe while the server runs. The archive appears only once it is whole, and its logs have been checked."""
    if not folder.has_library():
        raise invalid("no_data", f"There is no library in {folder.path}.")
    integrity.check_format(folder)
    archive = archive.resolve()
    _check_destination(folder, archive)
    with replacing(archive, private=True) as file, zipfile.ZipFile(file, "w", strict_timestamps=False) as zipped:
        with checked_copy(folder, archive.parent) as copy:
            zipped.writestr(folder.format.name, f"{folder.stored_format() or FORMAT}\n")
            for path in (copy.heads, *map(copy.log, Source)):
                if path.exists():
                    zipped.write(path, path.relative_to(copy.path), zipfile.ZIP_DEFLATED, 1)
        # After the logs, so that every file that they name has been written.
        for path in _stored_files(folder):
            with suppress(FileNotFoundError):  # deleted since
                zipped.write(path, path.relative_to(folder.path))


def unpack(archive: Path, destination: Path) -> None:
    """Refuses anything but a whole backup, with sound logs, of a format that we read."""
    folder = DataFolder(destination)
    try:
        with noticing_damage("it is cut short or damaged"), zipfile.ZipFile(archive) as zipped:
            refuse_newer_format(int(zipped.open(folder.format.name).read(100)))
            size = sum(member.file_size for member in zipped.infolist())
            if size + integrity.FREE_BYTES_TO_START > shutil.disk_usage(destination).free:
                raise invalid("no_space", f"The backup needs {size / 1e6:,.0f} MB, and the disk has too little free.")
            zipped.extractall(destination)
        if not integrity.check_logs(folder):
            raise Damaged("it holds no logs")
    except (DamagedZip, KeyError, RuntimeError, Damaged) as error:
        detail = f"{archive.name} is not a whole Slipmat backup: {error}. Try an earlier one."
        raise invalid("bad_backup", detail) from error


@contextmanager
def checked_copy(folder: DataFolder, place: Path | None = None) -> Iterator[DataFolder]:
    """A scratch folder with the logs as of one instant. Refuses if they are damaged."""
    with tempfile.TemporaryDirectory(dir=place, prefix=".slipmat-") as scratch:
        copy = DataFolder(Path(scratch))
        copy.logs.mkdir()
        integrity.record_heads(copy, integrity.recorded_heads(folder))
        services = [
            service for service in Source if folder.log(service).exists() and folder.log(service).stat().st_size
        ]
        try:
            _copy_logs(folder, copy, services)
            integrity.record_heads(copy, integrity.check_logs(copy))
        except Damaged as damage:
            raise integrity.damage_refusal(folder, damage) from None
        yield copy


def _check_destination(folder: DataFolder, archive: Path) -> None:
    if folder.is_own(archive):
        raise invalid("own_storage", f"{archive} is part of what Slipmat stores. Write the backup somewhere else.")
    if archive.exists() and not _may_replace(archive):
        raise conflict("not_a_backup", f"{archive} exists, and is not a Slipmat backup. Choose another name.")


def _may_replace(path: Path) -> bool:
    """Only an earlier backup, or an empty file such as `mktemp` makes."""
    if not path.is_file():
        return False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as zipped:
        return {"format", "logs/catalog.sqlite"} <= set(zipped.namelist())
    return path.stat().st_size == 0


def _copy_logs(folder: DataFolder, copy: DataFolder, services: list[Source]) -> None:
    try:
        _copy_live_logs(folder, copy, services)
    except sqlite3.OperationalError:
        if folder.in_use():
            raise
        # On a full disk, SQLite cannot make the index that it needs in order to read. Plain copies need none.
        with folder.locked():
            for service in services:
                _copy_stopped_log(folder.log(service), copy.log(service))


def _copy_live_logs(folder: DataFolder, copy: DataFolder, services: list[Source]) -> None:
    """All as of one instant. Copied one by one, a follower's cursor could be ahead of the log that it follows."""

    def connect(stack: ExitStack, service: Source) -> sqlite3.Connection:
        return stack.enter_context(closing(sqlite3.connect(folder.log(service), _LOCK_SECONDS, isolation_level=None)))

    with ExitStack() as snapshots:
        readers = {service: connect(snapshots, service) for service in services}
        with ExitStack() as pause:
            for service in services:
                with integrity.noticing_damage(folder.log(service)):
                    connect(pause, service).execute("BEGIN IMMEDIATE")
            for service, reader in readers.items():
                with integrity.noticing_damage(folder.log(service)):
                    reader.execute("BEGIN")
                    reader.execute("SELECT count(*) FROM sqlite_master").fetchall()
        for service, reader in readers.items():
            with integrity.noticing_damage(folder.log(service)), closing(sqlite3.connect(copy.log(service))) as target:
                reader.backup(target)


def _copy_stopped_log(log: Path, copy: Path) -> None:
    for source, target in zip(with_journals(log), with_journals(copy), strict=True):
        target.unlink(missing_ok=True)
        if source.exists():
            shutil.copyfile(source, target)
    with integrity.noticing_damage(log), closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _stored_files(folder: DataFolder) -> Iterator[Path]:
    def below(parent: Path, workspace: Path) -> Iterator[Path]:
        for path in parent.glob("*"):
            name = path.relative_to(workspace)
            if any(Path("/", name).match(f"/{pattern}") for pattern in _PASSING):
                continue
            if path.is_file():
                yield path
            elif parent == workspace or not path.is_symlink():
                yield from below(path, workspace)

    for workspace in folder.workspaces.glob("*"):
        yield from below(workspace, workspace)
