"""Embedded mode's data folder: its lock, its format version, its token and the address of its running server."""

import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import msgspec
from msgspec import Struct

from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import conflict
from slipmat_shared.files import write_atomically

FORMAT = 1
PROBE_SECONDS = 0.2  # longer than `in_use` holds the lock


class Address(Struct, frozen=True):
    url: str
    token: str


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.read_models = path / "cache" / "read-models.sqlite"
        self.vectors = path / "cache" / "vectors"
        self.format = path / "format"
        self.restored = path / "restored"
        """An unpacked backup, waiting to be swapped in."""
        self._address = path / "server.json"

    def log(self, service: Source) -> Path:
        return self.path / "logs" / f"{service}.sqlite"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock however the process ends, so its holder knows that nothing else is running."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = self._lock()
        try:
            lock.acquire(timeout=PROBE_SECONDS)
        except filelock.Timeout:
            raise conflict("data_folder_busy", f"Another Slipmat is already using {self.path}.") from None
        try:
            self._address.unlink(missing_ok=True)
            self._swap_in_restored()
            self._check_format()
            yield
        finally:
            self._address.unlink(missing_ok=True)
            lock.release()

    def in_use(self) -> bool:
        try:
            with self._lock().acquire(blocking=False):
                return False
        except filelock.Timeout:
            return True

    def token(self) -> str:
        """The same at every start, so that the browser stays signed in."""
        path = self.path / "token"
        if not path.exists():
            write_atomically(path, secrets.token_urlsafe(24).encode(), private=True)
        return path.read_text().strip()

    def advertise(self, address: Address) -> None:
        write_atomically(self._address, msgspec.json.encode(address), private=True)

    def address(self) -> Address | None:
        """Only meaningful while somebody holds the lock."""
        try:
            return msgspec.json.decode(self._address.read_bytes(), type=Address)
        except FileNotFoundError:
            return None

    def _lock(self) -> filelock.BaseFileLock:
        return filelock.FileLock(self.path / "lock", thread_local=False)

    def _swap_in_restored(self) -> None:
        """Each step can be repeated, so a crash part of the way through is finished at the next start."""
        if not self.restored.exists():
            return
        shutil.rmtree(self.read_models.parent, ignore_errors=True)
        replaced = self.path / f"replaced-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
        for name in ("format", "logs", "workspaces"):
            if (self.restored / name).exists():
                if (self.path / name).exists():
                    replaced.mkdir(exist_ok=True)
                    (self.path / name).rename(replaced / name)
                (self.restored / name).rename(self.path / name)
        shutil.rmtree(self.restored)

    def _check_format(self) -> None:
        if not self.format.exists():
            write_atomically(self.format, b"%d\n" % FORMAT)
        check_format(self.format.read_text())


def check_format(text: str) -> None:
    if text.strip() != str(FORMAT):
        detail = f"This data has format {text.strip()[:20]}, and this Slipmat reads format {FORMAT}. Upgrade Slipmat."
        raise conflict("newer_format", detail)
