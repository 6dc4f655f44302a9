"""What the gateway needs of a way to sign in."""

import re
from collections.abc import Sequence
from typing import Any, Protocol
from urllib.parse import urlencode

from litestar.connection import ASGIConnection
from litestar.types import ControllerRouterHandler
from msgspec import Struct

Connection = ASGIConnection[Any, Any, Any, Any]

LOOPBACK_HOSTS = frozenset({"127.0.0.1", "localhost", "[::1]"})
READING_METHODS = ("GET", "HEAD", "OPTIONS")
SESSION_SECONDS = 30 * 24 * 3600
"""The longest that a session lasts."""
HOME = "/library"

# Printable ASCII without `#` or a backslash. It cannot name another site, or end a header.
_OWN_PAGE = re.compile(r'/library([/?][!"$-\[\]-~]{0,2000})?')


class Identity(Struct, frozen=True, kw_only=True):
    user: str
    name: str
    workspace: str
    admin: bool


class SignIn(Protocol):
    @property
    def routes(self) -> Sequence[ControllerRouterHandler]:
        """Under `/sign-in` and `/sign-out`, which need no identity."""

    @property
    def public_url(self) -> str:
        """Where browsers reach us, which a proxy may leave out of the Host header. Empty if it is not known."""

    def answers_to(self, host: str) -> bool:
        """Whether a request's Host header may carry this name, which comes without its port."""

    async def identify(self, connection: Connection) -> Identity | None:
        """From a bearer token or the session cookie; None if signed out. May raise a Refusal, such as a rate limit."""


def bearer_token(connection: Connection) -> str | None:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def page_asked_for(address: str | None) -> str:
    """Where to go after sign-in: that address if it is one of our pages, and otherwise the first page."""
    return address if address and _OWN_PAGE.fullmatch(address) else HOME


def sign_in_address(address: str | None) -> str:
    page = page_asked_for(address)
    return "/sign-in" if page == HOME else f"/sign-in?{urlencode({'next': page})}"
