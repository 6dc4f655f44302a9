"""The pages that a browser passes through to sign in and out: the code flow, with PKCE."""

import asyncio
import hmac
import secrets
import string
from pathlib import Path

from litestar import Response, get, post
from litestar.datastructures import Cookie
from litestar.response import Redirect, Template
from litestar.types import ControllerRouterHandler

from slipmat_gateway.identity.oidc.accounts import Accounts
from slipmat_gateway.identity.oidc.provider import CALLBACK_PATH, SIGNED_OUT_PATH, Provider
from slipmat_gateway.identity.oidc.sessions import Sessions, derive
from slipmat_gateway.identity.oidc.settings import OidcSettings
from slipmat_gateway.identity.sign_in import SESSION_SECONDS, Connection, page_asked_for, sign_in_address
from slipmat_gateway.responses import AnyRequest
from slipmat_shared.errors import Refusal

ATTEMPT_SECONDS = 3600
_NOTICE = Path(__file__).with_name("notice.html").read_text()


class BrowserCookie:
    def __init__(self, settings: OidcSettings, name: str, seconds: int) -> None:
        self._secure = settings.public_url.startswith("https:")
        # With this prefix, a browser lets no sibling host plant the cookie.
        self._name = f"__Host-{name}" if self._secure else name
        self._seconds = seconds

    def read(self, connection: Connection) -> str | None:
        return connection.cookies.get(self._name) or None

    def holding(self, value: str) -> Cookie:
        """An empty value removes it."""
        seconds = self._seconds if value else 0
        return Cookie(self._name, value=value, httponly=True, secure=self._secure, samesite="lax", max_age=seconds)


def session_cookie(settings: OidcSettings) -> BrowserCookie:
    return BrowserCookie(settings, "slipmat_session", SESSION_SECONDS)


class Attempt:
    """One sign-in's secrets. They follow from a cookie and a salt, so a signed-out visitor makes us store nothing.

    The salt is random digits and then the page to go to, which so travels to the provider and back in the state.
    """

    def __init__(self, cookie: str, salt: str) -> None:
        self.page = page_asked_for(salt.lstrip(string.hexdigits))
        self.state = f"{salt}.{derive(cookie, f'state {salt}').hex()}"
        self.nonce = derive(cookie, f"nonce {salt}").hex()
        self.verifier = derive(cookie, f"verifier {salt}").hex()


def routes(
    settings: OidcSettings, provider: Provider, accounts: Accounts, sessions: Sessions
) -> list[ControllerRouterHandler]:
    signed_in, signing_in = session_cookie(settings), BrowserCookie(settings, "slipmat_sign_in", ATTEMPT_SECONDS)

    @get("/sign-in", include_in_schema=False, exception_handlers={Refusal: _refused})
    async def sign_in(request: AnyRequest) -> Redirect:
        page = page_asked_for(request.query_params.get("next"))
        if request.headers["host"].lower().partition(":")[0] != settings.public_host.partition(":")[0]:
            # The cookie must be where the provider returns.
            return Redirect(settings.url(sign_in_address(page)), status_code=303)
        cookie = signing_in.read(request) or secrets.token_urlsafe()  # kept, so that two tabs can both sign in
        attempt = Attempt(cookie, f"{secrets.token_hex(16)}{page}")
        url = await provider.authorization_url(attempt.state, attempt.nonce, attempt.verifier)
        return Redirect(url, status_code=303, cookies=[signing_in.holding(cookie)])

    @get(CALLBACK_PATH, include_in_schema=False, exception_handlers={Refusal: _refused})
    async def callback(request: AnyRequest) -> Redirect:
        cookie, state = signing_in.read(request), request.query_params.get("state", "")
        attempt = Attempt(cookie or "", state.rpartition(".")[0])
        if not cookie or not hmac.compare_digest(state.encode(errors="replace"), attempt.state.encode()):
            raise Refusal(401, "signed_out", "This sign-in took too long, or was not started in this browser.")
        if not (code := request.query_params.get("code")):
            raise Refusal(401, "signed_out", "The provider did not sign you in.")
        grant = await provider.redeem(code, attempt.nonce, attempt.verifier)
        account = await asyncio.to_thread(accounts.open, grant.person.subject, grant.person.name)
        if earlier := signed_in.read(request):
            await asyncio.to_thread(sessions.end, earlier)
        session = await asyncio.to_thread(sessions.start, account.user, grant)
        return Redirect(attempt.page, status_code=303, cookies=[signed_in.holding(session)])

    @post("/sign-out", include_in_schema=False, status_code=200, exception_handlers={Refusal: _refused})
    async def sign_out(request: AnyRequest) -> Response[bytes]:
        page, cookie = _signed_out(), signed_in.read(request)
        page.set_cookie(signed_in.holding(""))
        if cookie and (session := await asyncio.to_thread(sessions.find, cookie)):
            await asyncio.to_thread(sessions.end, cookie)
            # Not a redirect: the pages' `form-action` policy would stop one that leaves this origin.
            if url := await provider.sign_out_url(session.grant.id_token):
                page.set_header("Refresh", f"0; url={url}")
        return page

    @get(SIGNED_OUT_PATH, include_in_schema=False)
    async def signed_out() -> Response[bytes]:
        return _signed_out()

    return [sign_in, callback, sign_out, signed_out]


def _refused(_: AnyRequest, refusal: Refusal) -> Template:
    return _notice("You are not signed in", refusal.detail, refusal.status)


def _signed_out() -> Template:
    return _notice("You are signed out", "", 200)


def _notice(title: str, detail: str, status: int) -> Template:
    context = {"title": title, "detail": detail}
    return Template(template_str=_NOTICE, context=context, status_code=status, media_type="text/html")
