"""Browsers' sessions, in the gateway's database so that every replica knows them.

A row is found by a digest of its cookie and encrypted with a key made from it, so a copy of the database holds nothing
to sign in with.
"""

import hmac
import secrets

import msgspec
from joserfc import jwe
from joserfc.jwk import OctKey
from msgspec import Struct

from slipmat_gateway.application import Gateway
from slipmat_gateway.identity.oidc.provider import Grant
from slipmat_gateway.identity.sign_in import SESSION_SECONDS

RENEWAL_SECONDS = 20


class Session(Struct, frozen=True):
    grant: Grant
    workspace: str
    user: str
    due: bool
    """The provider's word has run out, and it must be asked again."""


class Sessions:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._database = gateway.database

    def start(self, user: str, grant: Grant) -> str:
        """Returns the cookie's value."""
        cookie = secrets.token_urlsafe()
        with self._gateway.transaction():
            now = self._gateway.now()
            self._database.execute("DELETE FROM sessions WHERE expires_at <= ?", now)
            row = _digest(cookie), user, _seal(cookie, grant), now + SESSION_SECONDS
            self._database.execute("INSERT INTO sessions VALUES (?, ?, ?, ?)", *row)
        return cookie

    def find(self, cookie: str) -> Session | None:
        now = self._gateway.now()
        rows = self._database.execute(
            "SELECT sealed, workspace, user_id FROM sessions JOIN accounts USING (user_id) "
            "WHERE digest = ? AND expires_at > ?",
            _digest(cookie),
            now,
        )
        if not rows:
            return None
        sealed, workspace, user = rows[0]
        grant = msgspec.json.decode(jwe.decrypt_compact(sealed, _key(cookie)).plaintext or b"", type=Grant)
        return Session(grant, workspace, user, due=grant.person.until <= now)

    def claim_renewal(self, cookie: str, session: Session) -> bool:
        """True for one request in the whole cluster, since a provider may take each refresh token only once."""
        leases, name = self._gateway.leases, _lease(cookie)
        with self._gateway.transaction():
            free = leases.holder(name) is None and self.find(cookie) == session
            if free:
                leases.grant(name, "renewal", RENEWAL_SECONDS)
        return free

    def finish_renewal(self, cookie: str, grant: Grant) -> None:
        with self._gateway.transaction():
            sealed = _seal(cookie, grant)
            self._database.execute("UPDATE sessions SET sealed = ? WHERE digest = ?", sealed, _digest(cookie))
            self._gateway.leases.release(_lease(cookie))

    def end(self, cookie: str) -> None:
        with self._gateway.transaction():
            self._database.execute("DELETE FROM sessions WHERE digest = ?", _digest(cookie))


def derive(secret: str, purpose: str) -> bytes:
    return hmac.digest(secret.encode(errors="replace"), purpose.encode(errors="replace"), "sha256")


def _digest(cookie: str) -> str:
    return derive(cookie, "digest").hex()


def _lease(cookie: str) -> str:
    return f"session/{_digest(cookie)}"


def _key(cookie: str) -> OctKey:
    return OctKey.import_key(derive(cookie, "key"))


def _seal(cookie: str, grant: Grant) -> str:
    return jwe.encrypt_compact({"alg": "dir", "enc": "A256GCM"}, msgspec.json.encode(grant), _key(cookie))
