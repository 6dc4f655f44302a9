"""Embedded mode's sign-in: one user, who holds the token from the printed link."""

import asyncio
import hmac

from litestar import Response, get, post
from litestar.datastructures import Cookie
from litestar.response import Redirect, Template

from slipmat_gateway.identity.guess_limit import GuessLimit
from slipmat_gateway.identity.sign_in import (
    READING_METHODS,
    SESSION_SECONDS,
    Connection,
    Identity,
    bearer_token,
    page_asked_for,
)
from slipmat_gateway.identity.token_sessions import TokenSessions
from slipmat_gateway.network import Network
from slipmat_gateway.responses import AnyRequest
from slipmat_shared.contracts.workspaces import EMBEDDED_USER, EMBEDDED_WORKSPACE
from slipmat_shared.errors import Refusal

OWNER = Identity(user=EMBEDDED_USER, name="You", workspace=EMBEDDED_WORKSPACE, admin=True)
KEY_HEADER = "X-Session-Key"


class TokenSignIn:
    def __init__(self, token: str, sessions: TokenSessions, network: Network) -> None:
        self._token = token
        self._sessions = sessions
        self._network = network
        self._guesses = GuessLimit()
        self.public_url = network.public_url

        @get("/sign-in", include_in_schema=False, exception_handlers={Refusal: _form_with_refusal})
        async def sign_in(request: AnyRequest) -> Response[bytes]:
            self._check_client(request)
            if (given := request.query_params.get("token")) is None:
                return _form(request, 401)
            if not self._is_token(request, given):
                raise Refusal(401, "signed_out", "That is not this server's token.")
            await asyncio.to_thread(sessions.end, _cookie_of(request))
            new = await asyncio.to_thread(sessions.start)
            # A browser sends a fragment to no server. The page's script moves the key from there into its storage.
            location = f"{page_asked_for(request.query_params.get('next'))}#session-key={new.key}"
            return Redirect(location, status_code=303, cookies=[self._cookie(request, new.cookie, SESSION_SECONDS)])

        @post("/sign-out", include_in_schema=False, status_code=303)
        async def sign_out(request: AnyRequest) -> Redirect:
            await asyncio.to_thread(sessions.end, _cookie_of(request))
            return Redirect("/sign-in", status_code=303, cookies=[self._cookie(request, "", 0)])

        self.routes = (sign_in, sign_out)

    def answers_to(self, host: str) -> bool:
        return self._network.answers_to(host)

    async def identify(self, connection: Connection) -> Identity | None:
        self._check_client(connection)
        if (token := bearer_token(connection)) is not None:
            allowed = self._is_token(connection, token)
        elif connection.scope.get("method") in READING_METHODS:
            allowed = self._sessions.may_read(_cookie_of(connection))
        else:
            allowed = self._sessions.may_write(_cookie_of(connection), connection.headers.get(KEY_HEADER, ""))
        return OWNER if allowed else None

    def _check_client(self, connection: Connection) -> None:
        if not self._network.welcomes(_client(connection)):
            detail = "Your address is not on a local network. Serving it takes a certificate or an HTTPS proxy."
            raise Refusal(403, "not_local", detail)

    def _is_token(self, connection: Connection, given: str) -> bool:
        self._guesses.check(_client(connection))
        right = hmac.compare_digest(given.strip().encode(errors="replace"), self._token.encode())
        # On loopback alone, counting would only let any web page lock this machine's commands out.
        if not right and self._network.shared:
            self._guesses.count(_client(connection), given)
        return right

    def _cookie(self, connection: Connection, value: str, seconds: int) -> Cookie:
        name, host = _cookie_name(connection), connection.headers.get("host", "")
        secure = connection.scope["scheme"] == "https" or f"https://{host}" == self.public_url.rstrip("/")
        return Cookie(name, value=value, httponly=True, secure=secure, samesite="lax", max_age=seconds)


def _form(request: AnyRequest, status: int, refusal: Refusal | None = None) -> Template:
    context = {"refusal": refusal, "next": page_asked_for(request.query_params.get("next"))}
    return Template("sign_in.html", context=context, status_code=status)


def _form_with_refusal(request: AnyRequest, refusal: Refusal) -> Template:
    return _form(request, refusal.status, refusal)


def _client(connection: Connection) -> str:
    return connection.client.host if connection.client else ""


def _cookie_name(connection: Connection) -> str:
    """Browsers share cookies between ports, so two servers need different names."""
    port = connection.headers.get("host", "").rpartition(":")[2]
    return f"slipmat_session_{port}" if port.isdecimal() else "slipmat_session"


def _cookie_of(connection: Connection) -> str:
    return connection.cookies.get(_cookie_name(connection), "")
