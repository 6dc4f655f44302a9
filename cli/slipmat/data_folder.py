"""Embedded mode's data folder: its lock, its format version, its token and the address of its running server."""

import secrets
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


class Address(Struct, frozen=True):
    url: str
    token: str


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.read_models = path / "cache" / "read-models.sqlite"
        self.vectors = path / "cache" / "vectors"
        self.format = path / "format"
        self._address = path / "server.json"

    def log(self, service: Source) -> Path:
        return self.path / "logs" / f"{service}.sqlite"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system frees the lock however the process ends, so its holder knows that nothing else is running."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / "lock", blocking=False, thread_local=False)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise conflict("data_folder_busy", f"Another Slipmat is already using {self.path}.") from None
        try:
            self._address.unlink(missing_ok=True)
            self._check_format()
            yield
        finally:
            self._address.unlink(missing_ok=True)
            lock.release()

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

    def _check_format(self) -> None:
        if not self.format.exists():
            write_atomically(self.format, b"%d\n" % FORMAT)
        check_format(self.format.read_text())


def check_format(text: str) -> None:
    if text.strip() != str(FORMAT):
        detail = f"This data has format {text.strip()[:20]}, and this Slipmat reads format {FORMAT}. Upgrade Slipmat."
        raise conflict("newer_format", detail)
