"""Embedded mode's sessions.

Browsers send a cookie to every port of a host, so any other local program can come by one. A session therefore has a
second secret, its key, which every write must carry. The browser gets the key once, at sign-in, and keeps it in storage
that belongs to this port alone.

Sessions are in a file of their own, outside backups, so that a restore never brings an ended one back. It holds only
digests made with the token, so a new token ends them all.
"""

import hmac
import secrets
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import structlog
from msgspec import Struct

from slipmat_gateway.identity.sign_in import SESSION_SECONDS
from slipmat_shared.files import write_atomically

log = structlog.get_logger()

MAX_SESSIONS = 100


class Secrets(Struct, frozen=True):
    cookie: str
    key: str


class _Session(Struct, frozen=True):
    key_digest: str
    expires_at: float


class TokenSessions:
    def __init__(self, path: Path, token: str, now: Callable[[], float] = time.time) -> None:
        self._path = path
        self._token = token
        self._now = now
        self._changing = threading.Lock()
        try:
            self._sessions = msgspec.json.decode(path.read_bytes(), type=dict[str, _Session])
        except (FileNotFoundError, msgspec.DecodeError):
            self._sessions = {}

    def start(self) -> Secrets:
        """Past `MAX_SESSIONS`, the oldest ends."""
        new = Secrets(cookie=secrets.token_urlsafe(), key=secrets.token_urlsafe())
        with self._changing:
            self._sessions[self._digest(new.cookie)] = _Session(self._digest(new.key), self._now() + SESSION_SECONDS)
            self._sessions = dict(list(self._sessions.items())[-MAX_SESSIONS:])
            self._save()
        return new

    def end(self, cookie: str) -> None:
        with self._changing:
            if self._sessions.pop(self._digest(cookie), None):
                self._save()

    def may_read(self, cookie: str) -> bool:
        return self._find(cookie) is not None

    def may_write(self, cookie: str, key: str) -> bool:
        session = self._find(cookie)
        return session is not None and hmac.compare_digest(session.key_digest, self._digest(key))

    def _find(self, cookie: str) -> _Session | None:
        session = self._sessions.get(self._digest(cookie))
        return session if session and session.expires_at > self._now() else None

    def _digest(self, secret: str) -> str:
        return hmac.digest(self._token.encode(), secret.encode(errors="replace"), "sha256").hex()

    def _save(self) -> None:
        try:
            write_atomically(self._path, msgspec.json.encode(self._sessions), private=True)
        except OSError as error:
            # On a full disk, sessions last until the server stops. The old file must not bring an ended one back.
            log.warning("sessions_not_saved", error=str(error))
            self._path.unlink(missing_ok=True)
