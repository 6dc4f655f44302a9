"""Finding damage in a data folder. Damaged logs are refused, and damaged caches are made again from the logs."""

import shutil
import sqlite3
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
import structlog

from slipmat.data_folder import DataFolder, refuse_newer_format
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import Refusal, conflict
from slipmat_shared.files import write_atomically
from slipmat_shared.storage.database import Database

log = structlog.get_logger()

T = TypeVar("T")

FREE_BYTES_TO_START = 10_000_000
ALWAYS_READ_BYTES = 30_000_000

_FIRST_LOGS = (Source.LIBRARY, Source.CATALOG, Source.ANALYSIS, Source.INDEXER, Source.GATEWAY)
"""Every folder has these. Format 1 kept no list of its logs."""

_Stamps = dict[str, tuple[int, int]]


class Damaged(Exception):
    """The message says what is wrong, as a clause that can follow a colon."""


def check_logs(folder: DataFolder, *, unchanged: Collection[Path] = ()) -> dict[Source, int]:
    """The length of each log that exists. Raises Damaged.

    Every page and every event is read, except in the logs that are known to be unchanged. Lengths are taken after
    everything that they are compared with, so a server may be writing meanwhile.
    """

    def read_cursors(service: Source) -> dict[str, int] | None:
        return _read_cursors(folder.log(service), in_full=folder.log(service) not in unchanged)

    recorded = recorded_heads(folder)
    with ThreadPoolExecutor() as threads:
        cursors = dict(zip(Source, threads.map(read_cursors, Source), strict=True))
    heads = {service: _read_head(folder.log(service)) for service in Source if cursors[service] is not None}
    expected = recorded or dict.fromkeys(_FIRST_LOGS if any(heads.values()) else (), 0)
    if lost := expected.keys() - heads.keys():
        raise Damaged(f"{min(lost)}.sqlite is missing or empty")
    _check_positions(heads, expected)
    for followed in filter(None, cursors.values()):
        _check_positions(heads, {service: followed.get(service, 0) for service in Source})
    return heads


def _check_positions(heads: Mapping[Source, int], positions: Mapping[Source, int]) -> None:
    """Logs only grow, so a position beyond a log's end means that events have been lost."""
    for service, position in positions.items():
        if position > heads.get(service, 0):
            raise Damaged(f"{service}.sqlite had {position:,} events, and now has {heads.get(service, 0):,}")


def recorded_heads(folder: DataFolder) -> dict[Source, int]:
    heads = _read_json(folder.heads, dict[str, int]) or {}
    if unknown := heads.keys() - set(Source):
        raise conflict("newer_format", f"This data has a {min(unknown)} log, from a later release. Upgrade Slipmat.")
    return {Source(service): head for service, head in heads.items()}


def record_heads(folder: DataFolder, heads: Mapping[Source, int]) -> None:
    if heads != recorded_heads(folder):
        write_atomically(folder.heads, msgspec.json.encode(heads))


def damage_refusal(folder: DataFolder, damage: Damaged, alternative: str = "") -> Refusal:
    return conflict(
        "data_damaged",
        f"The data in {folder.path} is damaged: {damage}. Put back your latest backup with `slipmat restore ARCHIVE`, "
        f"which sets the damaged data aside. {alternative or 'With no backup, move the folder away and start afresh.'}",
    )


def check_format(folder: DataFolder) -> None:
    """A lost format number would hide that the data is of a later release."""
    if (stored := folder.stored_format()) is not None:
        refuse_newer_format(stored)
    elif folder.format.exists() and folder.log(Source.CATALOG).exists():
        raise damage_refusal(folder, Damaged("its file named format holds no number"))


def check_room(folder: Path) -> None:
    """SQLite cannot even read without writing, and Qdrant crashes when a mapped page cannot be stored."""
    if (free := shutil.disk_usage(folder).free) < FREE_BYTES_TO_START:
        raise Refusal(
            507,
            "disk_full",
            f"The disk that holds {folder} is full: it has {free / 1e6:.0f} MB free, and Slipmat needs "
            f"{FREE_BYTES_TO_START / 1e6:.0f} MB to start. Make some room. A backup to another disk still works.",
        )


def prepare(folder: DataFolder) -> None:
    """Make a locked folder fit to open, or refuse it.

    A large database is not read through if it is as the last clean stop left it, since that takes seconds.
    """
    check_format(folder)
    check_room(folder.path)
    then, now = _read_json(folder.closed, _Stamps) or {}, _stamps(folder)
    large = [name for name, (size, _) in now.items() if size > ALWAYS_READ_BYTES]
    unchanged = [folder.path / name for name in large if now[name] == then.get(name)]
    try:
        check_logs(folder, unchanged=unchanged)
    except Damaged as damage:
        raise damage_refusal(folder, damage) from None
    folder.raise_format()
    if folder.read_models not in unchanged and (problem := _read_models_problem(folder)):
        log.warning("read_models_reset", problem=problem)
        folder.discard_read_models()
    # Qdrant cannot check its own files, and damaged ones crash it or lose points in silence.
    if _of_vectors(then) != _of_vectors(now):
        folder.discard_vectors()
    folder.closed.unlink(missing_ok=True)
    folder.make_private()


@contextmanager
def keeping_heads(
    folder: DataFolder, stores: Mapping[Source, Database], read_model_positions: Mapping[Source, int]
) -> Iterator[None]:
    """Record the open logs' lengths, now and at the end. Refuses if the read models have seen more than they hold."""

    def heads() -> dict[Source, int]:
        return {service: store.recorder.max_notification_id() or 0 for service, store in stores.items()}

    try:
        _check_positions(heads(), read_model_positions)
    except Damaged as damage:
        alternative = f"To go on with the logs as they are, delete {folder.read_models}."
        raise damage_refusal(folder, damage, alternative) from None
    record_heads(folder, heads())
    try:
        yield
    finally:
        with suppress(OSError):  # on a full disk, the earlier figures still hold
            record_heads(folder, heads())


def note_clean_stop(folder: DataFolder) -> None:
    """Call it once every store is closed."""
    with suppress(OSError):  # the next start then checks everything
        write_atomically(folder.closed, msgspec.json.encode(_stamps(folder)), durable=False, private=True)


def _read_models_problem(folder: DataFolder) -> str | None:
    try:
        if folder.read_models.exists():
            with _reading(folder.read_models) as database:
                _check_pages(folder.read_models, database)
    except Damaged as damage:
        return str(damage)
    return None


@contextmanager
def noticing_damage(path: Path) -> Iterator[None]:
    """Turns SQLite's errors for a damaged file into Damaged. A full disk or a missing permission is no damage."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise Damaged(f"{path.name} has damaged pages") from error
        raise


def _read_cursors(path: Path, *, in_full: bool) -> dict[str, int] | None:
    """How far a service has followed the others' logs. None if its own has not been started."""
    # Given an empty file, SQLite would delete the write-ahead file beside it, which may be all that is left.
    if not path.exists() or path.stat().st_size == 0:
        return None
    with _reading(path) as database:
        if in_full:
            _check_pages(path, database)
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'cursors'").fetchall():
            return None
        if in_full:
            _check_events(path, database)
        return dict(database.execute("SELECT name, position FROM cursors"))


def _read_head(path: Path) -> int:
    with _reading(path) as database:
        return int(database.execute("SELECT coalesce(max(rowid), 0) FROM stored_events").fetchone()[0])


def _check_pages(path: Path, database: sqlite3.Connection) -> None:
    if database.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
        raise Damaged(f"{path.name} has damaged pages")


def _check_events(path: Path, database: sqlite3.Connection) -> None:
    """SQLite checks how its pages are linked, and not what they hold."""
    statement = "SELECT rowid FROM stored_events WHERE NOT json_valid(CAST(state AS TEXT)) LIMIT 1"
    if garbled := database.execute(statement).fetchone():
        raise Damaged(f"event {garbled[0]:,} in {path.name} is garbled")


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    with noticing_damage(path), closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
        yield database


def _stamps(folder: DataFolder) -> _Stamps:
    databases = [folder.read_models, *map(folder.log, Source)]
    stamps = {}
    for path in (*databases, *folder.vectors.rglob("*")):
        if path.is_file():
            status = path.stat()
            stamps[str(path.relative_to(folder.path))] = (status.st_size, status.st_mtime_ns)
    return stamps


def _of_vectors(stamps: _Stamps) -> _Stamps:
    return {name: stamp for name, stamp in stamps.items() if name.startswith("cache/vectors/")}


def _read_json(path: Path, kind: type[T]) -> T | None:
    """These notes only help to find damage, so the loss of one is no reason to refuse."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
        return None
