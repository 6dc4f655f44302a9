"""What every request passes first, whatever its route: the Host check, the cross-site check and sign-in."""

import re
from contextlib import nullcontext
from typing import Any
from urllib.parse import quote

import structlog
from litestar import Litestar, Request, Response
from litestar.datastructures import MutableScopeHeaders
from litestar.enums import ScopeType
from litestar.exceptions import LitestarException
from litestar.response import Redirect
from litestar.types import Message, Receive, Scope, Send

from slipmat_gateway.identity.sign_in import READING_METHODS, SignIn, sign_in_address
from slipmat_gateway.responses import AnyRequest, problem
from slipmat_shared import logs
from slipmat_shared.contracts.messages import new_id
from slipmat_shared.errors import Refusal
from slipmat_shared.isolation import ProcessLost
from slipmat_shared.media import UndecodableAudio

log = structlog.get_logger()

PROBES = ("/healthz", "/readyz")
_SIGNED_OUT = re.compile(r"/sign-in(/[a-z]+)?|/sign-out|/static/[\w/-]+(\.\w+)+")
_CORRELATION_ID = re.compile(r"[\w-]{8,64}", re.ASCII)
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "media-src 'self'; font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache, private",
}


class Guard:
    def __init__(self, app: Litestar, sign_in: SignIn) -> None:
        self._app = app
        self._sign_in = sign_in

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != ScopeType.HTTP:
            return await self._app(scope, receive, send)
        scope["app"] = scope["litestar_app"] = self._app
        request: AnyRequest = Request(scope)
        given = request.headers.get("x-correlation-id", "")
        correlation_id = given if _CORRELATION_ID.fullmatch(given) else new_id()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableScopeHeaders.from_message(message)
                for name, value in (_HEADERS | {"X-Correlation-Id": correlation_id}).items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._admit(request)
        except Refusal as refusal:
            response = _refused(request, refusal)
            return await response.to_asgi_response(None, request)(scope, receive, send_with_headers)
        user = scope["user"]
        counted = self._app.state.backend.traffic.request(user.workspace) if user else nullcontext()
        with logs.caused_by(correlation_id, user and user.user), counted:
            try:
                return await self._app(scope, receive, send_with_headers)
            except LitestarException as error:
                # Part of the response has been sent, so all that is left is to break it off.
                causes = ExceptionGroup("", [error.__cause__ if isinstance(error.__cause__, Exception) else error])
                if causes.split((OSError, ProcessLost, UndecodableAudio))[1]:
                    raise
                log.warning("file_lost_while_sent", path=scope["path"])

    async def _admit(self, request: AnyRequest) -> None:
        request.scope["user"] = None
        path, host = request.scope["path"], request.headers.get("host", "").lower()
        if path in PROBES:  # an orchestrator calls these by address, and they reveal nothing
            return
        # A foreign name that resolves to this machine is how a web page reaches a server on loopback.
        if not self._sign_in.answers_to(re.sub(r":\d+$", "", host)):
            detail = "This server does not answer to that host name. SLIPMAT_PUBLIC_URL names one that it should."
            raise Refusal(400, "foreign_host", detail)
        if request.method not in READING_METHODS and _is_cross_site(request, host, self._sign_in.public_url):
            raise Refusal(403, "cross_site", "Another site may not change this library.")
        if not _SIGNED_OUT.fullmatch(path):
            request.scope["user"] = await self._sign_in.identify(request)
            if request.scope["user"] is None:
                raise Refusal(401, "signed_out", "Sign in, or send `Authorization: Bearer TOKEN`.")


def _refused(request: AnyRequest, refusal: Refusal) -> Response[Any]:
    if refusal.status != 401 or request.method != "GET" or request.scope["path"].startswith("/api"):
        return problem(refusal)
    address = quote(request.scope["path"], errors="replace")
    if query := request.scope["query_string"]:
        address += "?" + query.decode(errors="replace")
    return Redirect(sign_in_address(address), status_code=303)


def _is_cross_site(request: AnyRequest, host: str, public_url: str) -> bool:
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        return True
    origin = request.headers.get("origin")
    if origin is None or (public_url and origin.lower() == public_url.lower().rstrip("/")):
        return False
    return origin.lower().partition("://")[2] != host
