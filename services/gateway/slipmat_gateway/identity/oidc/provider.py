"""Everything that the gateway asks of the OpenID provider, and the checks on what it answers."""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import httpx2 as httpx
import msgspec
import structlog
from authlib.common.urls import add_params_to_uri
from authlib.integrations.base_client import OAuthError
from authlib.integrations.httpx_client import AsyncOAuth2Client
from authlib.oauth2.claims import ClaimsOption
from authlib.oauth2.rfc6749.parameters import prepare_grant_uri
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import InvalidKeyIdError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry
from msgspec import Struct

from slipmat_gateway.identity.oidc.settings import OidcSettings
from slipmat_shared.errors import Refusal, unavailable

log = structlog.get_logger()

CALLBACK_PATH = "/sign-in/callback"
SIGNED_OUT_PATH = "/sign-in/ended"
TIMEOUT_SECONDS = 5
CLOCK_SKEW_SECONDS = 10
KEYS_SECONDS = 300
"""A key that the provider has withdrawn is trusted for this long at most, as long as the provider answers."""
KEY_FETCH_GAP_SECONDS = 1

# No shared-secret algorithm, with which the provider's public key could sign a token.
_SIGNATURES = JWSRegistry(
    algorithms=[f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)],
    strict_check_header=False,
)


class Person(Struct, frozen=True):
    """Whom an access token vouches for, and until when."""

    subject: str
    name: str
    admin: bool
    until: float


class Grant(Struct, frozen=True):
    """The result of a browser's sign-in."""

    person: Person
    id_token: str
    refresh_token: str | None


class _Roles(Struct):
    roles: tuple[str, ...] = ()


class _AccessClaims(Struct):
    sub: str
    exp: float
    name: str | None = None
    preferred_username: str | None = None
    realm_access: _Roles | None = None


class _Metadata(Struct):
    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    end_session_endpoint: str | None = None


class Provider:
    """A method raises 503 if the provider cannot be reached, and 401 if a token or a code is no good."""

    def __init__(self, settings: OidcSettings) -> None:
        self._settings = settings
        self._public = settings.oidc_issuer.rstrip("/")
        self._internal = settings.oidc_internal_issuer.rstrip("/") or self._public
        self._tls = httpx.create_ssl_context()  # loading certificates for each call would stall the event loop
        self._metadata: _Metadata | None = None
        self._keys: KeySet | None = None
        self._keys_asked_at = -math.inf
        self._keys_current = False
        self._fetching_keys = asyncio.Lock()

    async def authorization_url(self, state: str, nonce: str, verifier: str) -> str:
        url: str = prepare_grant_uri(
            self._for_browser((await self._discover()).authorization_endpoint),
            self._settings.oidc_client_id,
            "code",
            redirect_uri=self._settings.url(CALLBACK_PATH),
            scope="openid profile",
            state=state,
            nonce=nonce,
            code_challenge=create_s256_code_challenge(verifier),
            code_challenge_method="S256",
        )
        return url

    async def sign_out_url(self, id_token: str) -> str | None:
        """Where a browser ends its session with the provider."""
        if endpoint := (await self._discover()).end_session_endpoint:
            parameters = {"id_token_hint": id_token, "post_logout_redirect_uri": self._settings.url(SIGNED_OUT_PATH)}
            return str(add_params_to_uri(self._for_browser(endpoint), parameters))
        return None

    async def redeem(self, code: str, nonce: str, verifier: str) -> Grant:
        callback = self._settings.url(CALLBACK_PATH)
        tokens = await self._ask_for_tokens(
            grant_type="authorization_code", code=code, code_verifier=verifier, redirect_uri=callback
        )
        person = await self.verify(tokens["access_token"])
        with _checking():
            token = await self._decode(tokens.get("id_token", ""))
            expected = {
                "iss": ClaimsOption(value=self._settings.oidc_issuer),
                "sub": ClaimsOption(value=person.subject),
            }
            sent = {"nonce": nonce, "client_id": self._settings.oidc_client_id, "access_token": tokens["access_token"]}
            CodeIDToken(token.claims, token.header, expected, sent).validate(leeway=CLOCK_SKEW_SECONDS)
        return Grant(person, tokens["id_token"], tokens.get("refresh_token"))

    async def renew(self, grant: Grant) -> Grant:
        """Ask whether the user is still signed in, and with which roles."""
        if grant.refresh_token is None:
            raise _refused("The provider gave no refresh token.")
        tokens = await self._ask_for_tokens(grant_type="refresh_token", refresh_token=grant.refresh_token)
        person = await self.verify(tokens["access_token"])
        if person.subject != grant.person.subject:
            raise _refused("The provider answered for another user.")
        return Grant(person, tokens.get("id_token", grant.id_token), tokens.get("refresh_token", grant.refresh_token))

    async def verify(self, access_token: str) -> Person:
        with _checking():
            token = await self._decode(access_token)
            jwt.JWTClaimsRegistry(
                leeway=CLOCK_SKEW_SECONDS,
                iss={"essential": True, "value": self._settings.oidc_issuer},
                aud={"essential": True, "value": self._settings.oidc_audience},
                sub={"essential": True},
                exp={"essential": True},
            ).validate(token.claims)
            claims = msgspec.convert(token.claims, _AccessClaims)
        admin = self._settings.oidc_admin_role in (claims.realm_access or _Roles()).roles
        return Person(claims.sub, claims.name or claims.preferred_username or claims.sub, admin, claims.exp)

    async def _decode(self, token: str) -> jwt.Token:
        now = time.monotonic()
        with suppress(Refusal):  # known keys go on serving while the provider is down
            if self._keys and not self._fetching_keys.locked():
                await self._keys_since(now - KEYS_SECONDS)
        with suppress(InvalidKeyIdError):
            if self._keys:
                return jwt.decode(token, self._keys, registry=_SIGNATURES)
        return jwt.decode(token, await self._keys_since(now), registry=_SIGNATURES)

    async def _keys_since(self, moment: float) -> KeySet:
        """Callers share a fetch and fetches keep their distance, so made-up key ids cannot flood the provider."""
        async with self._fetching_keys:
            if self._keys_asked_at < moment:
                await asyncio.sleep(max(self._keys_asked_at + KEY_FETCH_GAP_SECONDS - time.monotonic(), 0))
                self._keys_asked_at, self._keys_current = time.monotonic(), False
                url = (await self._discover()).jwks_uri
                with _reaching():
                    self._keys, self._keys_current = KeySet.import_key_set(await self._get(url)), True
        if not (self._keys and self._keys_current):
            raise _provider_unavailable()
        return self._keys

    async def _discover(self) -> _Metadata:
        if self._metadata is None:
            with _reaching():
                found = msgspec.convert(await self._get(f"{self._public}/.well-known/openid-configuration"), _Metadata)
                if found.issuer != self._settings.oidc_issuer:
                    raise ValueError(f"SLIPMAT_OIDC_ISSUER differs from the provider's own issuer, {found.issuer}")
            self._metadata = found
        return self._metadata

    async def _get(self, url: str) -> Any:
        async with httpx.AsyncClient(timeout=TIMEOUT_SECONDS, verify=self._tls) as client:
            return (await client.get(self._for_gateway(url))).raise_for_status().json()

    async def _ask_for_tokens(self, **form: Any) -> dict[str, Any]:
        url = self._for_gateway((await self._discover()).token_endpoint)
        login = self._settings.oidc_client_id, self._settings.oidc_client_secret
        with _reaching():
            async with AsyncOAuth2Client(*login, timeout=TIMEOUT_SECONDS, verify=self._tls) as client:
                try:
                    return dict(await client.fetch_token(url, **form))
                except OAuthError as error:
                    if error.error == "invalid_grant":
                        raise _refused("The provider no longer knows this sign-in.") from error
                    raise

    def _for_gateway(self, url: str) -> str:
        return _rebased(url, self._public, self._internal)

    def _for_browser(self, url: str) -> str:
        return _rebased(url, self._internal, self._public)


def _rebased(url: str, old: str, new: str) -> str:
    return new + url.removeprefix(old) if url.startswith(f"{old}/") else url


def _refused(detail: str) -> Refusal:
    return Refusal(401, "invalid_token", detail)


def _provider_unavailable() -> Refusal:
    return unavailable("Slipmat cannot use its sign-in provider. Try again; the server's log has the details.")


@contextmanager
def _checking() -> Iterator[None]:
    try:
        yield
    except JoseError as error:
        raise _refused(f"The token is not valid: {error.description or error.error}.") from error
    except (ValueError, TypeError, RecursionError) as error:
        raise _refused("The token is not a well-formed JWT.") from error


@contextmanager
def _reaching() -> Iterator[None]:
    try:
        yield
    except (httpx.HTTPError, OAuthError, JoseError, ValueError) as error:
        log.warning("provider_unavailable", error=repr(error))
        raise _provider_unavailable() from error
