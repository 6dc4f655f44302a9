"""Embedded mode's sign-in: one user, who holds the token from the printed link."""

import hmac

from litestar import Response, get, post
from litestar.datastructures import Cookie
from litestar.params import FromQuery
from litestar.response import Redirect, Template

from slipmat_gateway.identity.sign_in import Connection, Identity, bearer_token
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE

OWNER = Identity(user="owner", name="You", workspace=EMBEDDED_WORKSPACE, admin=True)
SESSION_SECONDS = 365 * 24 * 3600


class TokenSignIn:
    hosts = frozenset({"127.0.0.1", "localhost", "[::1]"})

    def __init__(self, token: str) -> None:
        self._token = token
        self._session = hmac.digest(token.encode(), b"session", "sha256").hex()
        # Browsers share cookies between ports, so two servers need different names.
        self._cookie = "slipmat_" + hmac.digest(token.encode(), b"cookie", "sha256").hex()[:8]

        @get("/sign-in", include_in_schema=False)
        async def sign_in(token: FromQuery[str | None] = None) -> Response[bytes]:
            if not _same(token, self._token):
                return Template("sign_in.html", context={"refused": token is not None}, status_code=401)
            return Redirect("/library", status_code=303, cookies=[self._session_cookie(self._session, SESSION_SECONDS)])

        @post("/sign-out", include_in_schema=False, status_code=303)
        async def sign_out() -> Redirect:
            return Redirect("/sign-in", status_code=303, cookies=[self._session_cookie("", 0)])

        self.routes = (sign_in, sign_out)

    async def identify(self, connection: Connection) -> Identity | None:
        if (token := bearer_token(connection)) is not None:
            return OWNER if _same(token, self._token) else None
        return OWNER if _same(connection.cookies.get(self._cookie), self._session) else None

    def _session_cookie(self, value: str, seconds: int) -> Cookie:
        return Cookie(self._cookie, value=value, httponly=True, samesite="lax", max_age=seconds)


def _same(given: str | None, secret: str) -> bool:
    return given is not None and hmac.compare_digest(given.encode(errors="replace"), secret.encode())
