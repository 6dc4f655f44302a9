"""What the gateway needs of a way to sign in."""

from collections.abc import Sequence
from typing import Any, Protocol

from litestar.connection import ASGIConnection
from litestar.types import ControllerRouterHandler
from msgspec import Struct

Connection = ASGIConnection[Any, Any, Any, Any]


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
    def hosts(self) -> frozenset[str]:
        """The names, without a port, that a request's Host header may carry."""

    async def identify(self, connection: Connection) -> Identity | None:
        """From a bearer token or the session cookie; None if signed out. May raise a Refusal, such as a rate limit."""


def bearer_token(connection: Connection) -> str | None:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None
