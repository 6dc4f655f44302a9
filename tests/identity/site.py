"""Slipmat with a cluster's sign-in, and its users."""

import time
from contextlib import ExitStack, closing, contextmanager

from msgspec.structs import replace

from slipmat_gateway.identity.oidc import OidcSettings, OidcSignIn
from tests.support.oidc import http_client
from tests.support.server import Client, start_server
from tests.support.servers_local import free_port


class User(Client):
    def __init__(self, http, gateway):
        super().__init__(http)
        self.id = self.get("/api/me")["user"]
        ((self.workspace,),) = gateway.database.execute("SELECT workspace FROM accounts WHERE user_id = ?", self.id)

    def upload(self, path):
        return self.call("POST", "/api/uploads", files={"files": (path.name, path.read_bytes())})["items"][0]


class Site:
    def __init__(self, url, provider, gateway, app=None):
        self.url, self.provider, self.gateway, self.app = url, provider, gateway, app
        self._clients = ExitStack()

    def client(self, token=None):
        headers = {} if token is None else {"Authorization": f"Bearer {token}"}
        return self._clients.enter_context(http_client(base_url=self.url, headers=headers))

    def user(self, name, *, admin=False):
        return User(self.client(self.provider.token(name, admin=admin)), self.gateway)

    def callback_url(self, browser, name):
        """Begin to sign in, and stop just before the browser returns from the provider."""
        return self.provider.authorize(browser, browser.get("/sign-in").headers["location"], name)

    def browser(self, name):
        browser = self.client()
        assert browser.get(self.callback_url(browser, name)).headers["location"] == "/library"
        return browser

    def close(self):
        self._clients.close()


def sign_in_for(provider, gateway, **options):
    defaults = {
        "oidc_issuer": provider.issuer,
        "oidc_internal_issuer": provider.internal_issuer,
        "oidc_client_secret": provider.client_secret,
    }
    return OidcSignIn(gateway, OidcSettings(**defaults | options))


@contextmanager
def running_site(provider, settings, *, analyse=False):
    """All five services."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"

    def sign_in(gateway):
        return sign_in_for(provider, gateway, public_url=url, requests_per_minute=10**6)

    with (
        start_server(replace(settings, port=port), analyse=analyse, sign_in=sign_in) as server,
        closing(Site(url, provider, server.app.gateway, server.app)) as site,
    ):
        yield site


def move_clocks(sites, seconds):
    for site in sites:
        site.gateway.clock = lambda: time.time() + seconds
