"""Finds out who is asking, from a bearer token or a session, and holds them to the rate limit."""

import asyncio

from slipmat_gateway.application import Gateway
from slipmat_gateway.identity.oidc import api, browser
from slipmat_gateway.identity.oidc.accounts import Accounts
from slipmat_gateway.identity.oidc.provider import Provider
from slipmat_gateway.identity.oidc.rate_limit import RateLimit
from slipmat_gateway.identity.oidc.sessions import Session, Sessions
from slipmat_gateway.identity.oidc.settings import OidcSettings
from slipmat_gateway.identity.sign_in import LOOPBACK_HOSTS, Connection, Identity, bearer_token
from slipmat_shared.errors import Refusal, unavailable

RENEWAL_POLL_SECONDS = 0.1


class OidcSignIn:
    def __init__(self, gateway: Gateway, settings: OidcSettings) -> None:
        self._outages = gateway.database.outages
        self._provider = Provider(settings)
        self._accounts = Accounts(gateway, settings.oidc_issuer)
        self._sessions = Sessions(gateway)
        self._limit = RateLimit(gateway, settings.requests_per_minute)
        self._cookie = browser.session_cookie(settings)
        self.public_url = settings.public_url
        self._hosts = LOOPBACK_HOSTS if settings.public_host in LOOPBACK_HOSTS else frozenset({settings.public_host})
        self.routes = [
            *browser.routes(settings, self._provider, self._accounts, self._sessions),
            api.router(self._accounts),
        ]

    def answers_to(self, host: str) -> bool:
        return host in self._hosts

    async def identify(self, connection: Connection) -> Identity | None:
        try:
            if (token := bearer_token(connection)) is not None:
                return await self._from_token(token)
            cookie = self._cookie.read(connection)
            return await self._from_session(cookie) if cookie else None
        except self._outages as error:
            raise unavailable("Slipmat cannot use its database. Try again.") from error

    async def _from_token(self, token: str) -> Identity:
        person = await self._provider.verify(token)
        await self._limit.spend(person.subject)
        account = await asyncio.to_thread(self._accounts.find, person.subject)
        account = account or await asyncio.to_thread(self._accounts.open, person.subject, person.name)
        return Identity(user=account.user, name=person.name, workspace=account.workspace, admin=person.admin)

    async def _from_session(self, cookie: str) -> Identity | None:
        session = await asyncio.to_thread(self._sessions.find, cookie)
        if session:
            await self._limit.spend(session.grant.person.subject)
        if session and session.due:
            session = await self._renewed(cookie, session)
        if session is None:
            return None
        person = session.grant.person
        return Identity(user=session.user, name=person.name, workspace=session.workspace, admin=person.admin)

    async def _renewed(self, cookie: str, due: Session) -> Session | None:
        """One request asks the provider, and the session's others wait for its answer."""
        while (session := await asyncio.to_thread(self._sessions.find, cookie)) == due:
            if not await asyncio.to_thread(self._sessions.claim_renewal, cookie, due):
                await asyncio.sleep(RENEWAL_POLL_SECONDS)
                continue
            grant = due.grant
            try:
                grant = await self._provider.renew(grant)
            except Refusal as refusal:
                if refusal.status != 401:
                    raise
                await asyncio.to_thread(self._sessions.end, cookie)
            finally:
                await asyncio.to_thread(self._sessions.finish_renewal, cookie, grant)
        return session
