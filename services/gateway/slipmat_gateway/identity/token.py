"""Embedded mode's sign-in: one user, who holds the token from the printed link."""

import asyncio
import hmac

from litestar import Response, get, post
from litestar.datastructures import Cookie
from litestar.response import Redirect, Template

from slipmat_gateway.identity.sign_in import (
    LOOPBACK_HOSTS,
    READING_METHODS,
    SESSION_SECONDS,
    Connection,
    Identity,
    bearer_token,
    page_asked_for,
)
from slipmat_gateway.identity.token_sessions import TokenSessions
from slipmat_gateway.responses import AnyRequest
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE

OWNER = Identity(user="owner", name="You", workspace=EMBEDDED_WORKSPACE, admin=True)
KEY_HEADER = "X-Session-Key"


class TokenSignIn:
    hosts = LOOPBACK_HOSTS

    def __init__(self, token: str, sessions: TokenSessions) -> None:
        self._token = token.strip()
        self._sessions = sessions

        @get("/sign-in", include_in_schema=False)
        async def sign_in(request: AnyRequest) -> Response[bytes]:
            given, page = request.query_params.get("token"), page_asked_for(request.query_params.get("next"))
            if given is None or not self._is_token(given):
                return Template("sign_in.html", context={"refused": given is not None, "next": page}, status_code=401)
            await asyncio.to_thread(sessions.end, _cookie_of(request))
            new = await asyncio.to_thread(sessions.start)
            # A browser sends a fragment to no server. The page's script moves the key from there into its storage.
            location = f"{page}#session-key={new.key}"
            return Redirect(location, status_code=303, cookies=[_cookie(request, new.cookie, SESSION_SECONDS)])

        @post("/sign-out", include_in_schema=False, status_code=303)
        async def sign_out(request: AnyRequest) -> Redirect:
            await asyncio.to_thread(sessions.end, _cookie_of(request))
            return Redirect("/sign-in", status_code=303, cookies=[_cookie(request, "", 0)])

        self.routes = (sign_in, sign_out)

    async def identify(self, connection: Connection) -> Identity | None:
        if (token := bearer_token(connection)) is not None:
            allowed = self._is_token(token)
        elif connection.scope.get("method") in READING_METHODS:
            allowed = self._sessions.may_read(_cookie_of(connection))
        else:
            allowed = self._sessions.may_write(_cookie_of(connection), connection.headers.get(KEY_HEADER, ""))
        return OWNER if allowed else None

    def _is_token(self, given: str) -> bool:
        return hmac.compare_digest(given.strip().encode(errors="replace"), self._token.encode())


def _cookie_name(connection: Connection) -> str:
    """Browsers share cookies between ports, so two servers need different names."""
    port = connection.headers.get("host", "").rpartition(":")[2]
    return f"slipmat_session_{port}" if port.isdecimal() else "slipmat_session"


def _cookie_of(connection: Connection) -> str:
    return connection.cookies.get(_cookie_name(connection), "")


def _cookie(connection: Connection, value: str, seconds: int) -> Cookie:
    return Cookie(_cookie_name(connection), value=value, httponly=True, samesite="lax", max_age=seconds)
