"""Embedded mode's data folder: what is where, its lock, its format, its token and the address of its services."""

import fcntl
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock
import msgspec
from msgspec import Struct

from slipmat_shared import paths
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import conflict
from slipmat_shared.files import write_atomically

FORMAT = 2
"""Raising it makes every earlier release refuse the folder, and its backups."""

PROBE_SECONDS = 0.2  # longer than `is_held` holds a lock

_OWN_NAMES = (
    *("format", "lock", "token", "server.json", "sessions.json", "closed.json"),
    *("logs", "workspaces", "demo", "cache/read-models.sqlite", "cache/vectors"),
)


class Address(Struct, frozen=True):
    url: str
    token: str
    for_one_command: bool = False
    """Whether these services were started by a command other than `serve`, and end with it."""
    analyses: bool = True


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.format = path / "format"
        self.logs = path / "logs"
        self.heads = self.logs / "heads.json"
        """Which logs exist, and how long each is known to have been."""
        self.workspaces = path / "workspaces"
        self.read_models = path / "cache" / "read-models.sqlite"
        self.vectors = path / "cache" / "vectors"
        self.closed = path / "closed.json"
        """The sizes and times that the databases had at a clean stop. It is absent while running and after a crash."""
        self._lock = path / "lock"
        self._address = path / "server.json"

    def log(self, service: Source) -> Path:
        return self.logs / f"{service}.sqlite"

    def claim(self) -> None:
        """Make the folder, or accept one that is ours or holds nothing under any of our names."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.refuse_if_foreign()

    def refuse_if_foreign(self) -> None:
        taken = [name for name in _OWN_NAMES if _holds_something(self.path / name)]
        if taken and self.stored_format() is None and not self.log(Source.CATALOG).exists():
            raise conflict(
                "foreign_data_folder",
                f"{self.path} is not a Slipmat data folder, and Slipmat would write over its {taken[0]}. "
                "Set SLIPMAT_DATA_DIR to a new folder.",
            )

    def is_own(self, path: Path) -> bool:
        """Whether the path is, or lies inside, something that Slipmat keeps here."""
        return any(paths.lies_in(path, self.path / name) for name in _OWN_NAMES)

    def has_library(self) -> bool:
        return any(_holds_something(path) for path in (self.heads, *map(self.log, Source)))

    def stored_format(self) -> int | None:
        try:
            return int(self.format.read_bytes())
        except (FileNotFoundError, IsADirectoryError, ValueError):
            return None

    def raise_format(self) -> None:
        """Before anything else is written, so that an earlier release never meets what it cannot read.

        Each service migrates its own tables as it opens, and a service that is new to the folder starts its log.
        """
        if self.stored_format() != FORMAT:
            write_atomically(self.format, b"%d\n" % FORMAT)

    def make_private(self) -> None:
        """The folder itself may be one that the user shares, so what we keep in it is closed to others instead."""
        for folder in (self.logs, self.workspaces):
            folder.mkdir(mode=0o700, exist_ok=True)
        self.read_models.parent.mkdir(mode=0o700, exist_ok=True)
        if not self.read_models.exists():
            self.read_models.touch(0o600)
        for path in (self.logs, self.workspaces, self.vectors, *with_journals(self.read_models)):
            # Some disks have no permissions, and some files do not exist yet.
            with suppress(OSError):
                path.chmod(path.stat().st_mode & 0o700)

    def discard_read_models(self) -> None:
        for path in with_journals(self.read_models):
            path.unlink(missing_ok=True)

    def discard_vectors(self) -> None:
        if self.vectors.exists():
            shutil.rmtree(self.vectors)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock however the process ends, so its holder knows that nothing else is running."""
        self.claim()
        lock = file_lock(self._lock)
        try:
            lock.acquire(timeout=PROBE_SECONDS)
        except filelock.Timeout:
            raise conflict("data_folder_busy", f"Another Slipmat is already using {self.path}.") from None
        try:
            self._address.unlink(missing_ok=True)
            yield
        finally:
            self._address.unlink(missing_ok=True)
            lock.release()

    def in_use(self) -> bool:
        self.refuse_if_foreign()
        return self._lock.exists() and is_held(self._lock)

    def token(self) -> str:
        """The same at every start, so that the browser stays signed in."""
        path = self.path / "token"
        with suppress(FileNotFoundError, UnicodeError):
            if (token := path.read_text("ascii").strip()) and token.isprintable():
                return token
        token = secrets.token_urlsafe(24)
        write_atomically(path, token.encode(), private=True)
        return token

    def advertise(self, address: Address) -> None:
        write_atomically(self._address, msgspec.json.encode(address), private=True)

    @contextmanager
    def as_guest(self) -> Iterator[Address | None]:
        """The services' address, which is only meaningful while somebody holds the lock.

        A command that started them keeps them running until this block ends.
        """
        try:
            descriptor = os.open(self._address, os.O_RDONLY)
        except FileNotFoundError:
            yield None
            return
        with open(descriptor, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            withdrawn = os.fstat(descriptor).st_nlink == 0
            yield None if withdrawn else msgspec.json.decode(file.read(), type=Address)

    def outlast_guests(self, on_waiting: Callable[[], object]) -> None:
        """Wait until no other command is using our services, and withdraw their address."""
        with suppress(FileNotFoundError), self._address.open("r+b") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_waiting()
                fcntl.flock(file, fcntl.LOCK_EX)
            self._address.unlink()


def refuse_newer_format(stored: int) -> None:
    if stored > FORMAT:
        detail = f"This data has format {stored}, and this Slipmat reads formats up to {FORMAT}. Upgrade Slipmat."
        raise conflict("newer_format", detail)


def with_journals(database: Path) -> list[Path]:
    """An SQLite database, after the files that SQLite keeps beside it."""
    return [database.with_name(database.name + suffix) for suffix in ("-shm", "-wal", "")]


def file_lock(path: Path) -> filelock.BaseFileLock:
    return filelock.FileLock(path, thread_local=False)


def is_held(lock: Path) -> bool:
    try:
        with file_lock(lock).acquire(blocking=False):
            return False
    except filelock.Timeout:
        return True


def _holds_something(path: Path) -> bool:
    try:
        return any(path.iterdir()) if path.is_dir() else path.stat().st_size > 0
    except FileNotFoundError:
        return False
