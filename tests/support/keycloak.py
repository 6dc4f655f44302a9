"""Real Keycloak on loopback, with the shipped realm and the Compose file's settings. It starts once for a test run.

def test_something(keycloak):
    token = keycloak.token("ada", admin=True)
"""

import html
import os
import re
import shutil
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

import httpx2 as httpx
import pytest

from tests.deploy.rendering import compose_services
from tests.support import servers_local as local
from tests.support.oidc import ADMIN_ROLE, http_client
from tests.support.servers import running_server
from tests.support.waiting import eventually

PASSWORD = "every test user's password"
_INSTALLED = local.ROOT / ".tools/keycloak"
_TOKEN_CLIENT = "tests"


class Keycloak:
    """Browsers know it as `localhost` and the gateway as `127.0.0.1`, since in Compose their addresses differ too."""

    def __init__(self, services, folder, port, postgres_url):
        given, gateway = services["keycloak"]["environment"], services["gateway"]["environment"]
        self.issuer = gateway["SLIPMAT_OIDC_ISSUER"]
        self.internal_issuer = f"http://127.0.0.1:{port}/realms/slipmat"
        self.client_secret = gateway["SLIPMAT_OIDC_CLIENT_SECRET"]
        self.first_password = given["SLIPMAT_FIRST_PASSWORD"]
        self._admin_login = given["KC_BOOTSTRAP_ADMIN_USERNAME"], given["KC_BOOTSTRAP_ADMIN_PASSWORD"]
        self._admin_token, self._admin_token_until = None, 0
        self._http = http_client(base_url=f"http://127.0.0.1:{port}")
        self._health_port, database = local.free_port(), urlsplit(postgres_url)
        environment = given | {
            "PATH": os.environ["PATH"],
            "JAVA_OPTS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms256m -Xmx768m",
            "KC_HTTP_HOST": "127.0.0.1",
            "KC_HTTP_PORT": str(port),
            "KC_HTTP_MANAGEMENT_PORT": str(self._health_port),
            "KC_CACHE": "local",  # or it would listen for other nodes
            "KC_DB_URL": f"jdbc:postgresql://{database.hostname}:{database.port}{database.path}",
            "KC_DB_USERNAME": database.username,
            "KC_DB_PASSWORD": database.password,
        }
        command = ["sh", _home_in(folder) / "bin/kc.sh", *services["keycloak"]["command"], "--optimized"]
        self._process = local.Process(command, folder / "log", env=environment)

    def start(self):
        self._process.start()
        ready = f"http://127.0.0.1:{self._health_port}/health/ready"
        eventually(lambda: self._process.check() or self._http.get(ready).is_success, 280, httpx.TransportError)
        self._add_token_client()

    def close(self):
        self._http.close()
        self._process.close()

    def environment(self, public_url):
        """The gateway's settings. Keycloak lets a client on `http://127.0.0.1` return to any port."""
        return {
            "SLIPMAT_PUBLIC_URL": public_url,
            "SLIPMAT_OIDC_ISSUER": self.issuer,
            "SLIPMAT_OIDC_CLIENT_SECRET": self.client_secret,
        }

    def admin(self, method, path, **options):
        """One call of the API behind the admin console."""
        if time.monotonic() > self._admin_token_until:
            self._admin_token_until = time.monotonic() + 30
            self._admin_token = self._password_grant("master", "admin-cli", *self._admin_login)
        headers = {"Authorization": f"Bearer {self._admin_token}"}
        response = self._http.request(method, f"/admin/realms/slipmat{path}", headers=headers, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def subject(self, user):
        """The user's id, after adding them if they are new."""
        while not (found := self.admin("GET", "/users", params={"username": user, "exact": True})):
            credentials = [{"type": "password", "value": PASSWORD}]
            self.admin("POST", "/users", json={"username": user, "enabled": True, "credentials": credentials})
        return found[0]["id"]

    def set_user(self, user, *, admin=False, disabled=False):
        path, role = f"/users/{self.subject(user)}", self.admin("GET", f"/roles/{ADMIN_ROLE}")
        self.admin("PUT", path, json={"enabled": not disabled})
        self.admin("POST" if admin else "DELETE", f"{path}/role-mappings/realm", json=[role])

    def token(self, user, *, admin=False):
        """A bearer token that outlasts any test."""
        self.set_user(user, admin=admin)
        return self._password_grant("slipmat", _TOKEN_CLIENT, user, PASSWORD)

    def authorize(self, browser, url, user):
        """Take an HTTP client through the sign-in form. Returns the URL that it is sent back to."""
        response = _visit(browser, "GET", url)
        if response.status_code == 200:
            assert user, "The provider asked who this is"
            self.subject(user)
            action = html.unescape(re.search(r'<form[^>]* action="(.+?)"', response.text)[1])
            response = _visit(browser, "POST", action, data={"username": user, "password": PASSWORD})
        assert response.is_redirect, response.text
        return response.headers["location"]

    def sign_out(self, browser, url):
        """Returns the URL that the client is sent back to."""
        return _visit(browser, "GET", url).headers["location"]

    def _password_grant(self, realm, client, user, password):
        form = {"grant_type": "password", "client_id": client, "username": user, "password": password}
        response = self._http.post(f"/realms/{realm}/protocol/openid-connect/token", data=form)
        assert response.is_success, response.text
        return response.json()["access_token"]

    def _add_token_client(self):
        """A copy of the realm's client for scripts, which takes a password in place of a visit in a browser."""
        (scripts,) = self.admin("GET", "/clients", params={"clientId": "slipmat-scripts"})
        copy = {
            "id": _TOKEN_CLIENT,
            "clientId": _TOKEN_CLIENT,
            "directAccessGrantsEnabled": True,
            "attributes": {"access.token.lifespan": str(24 * 3600)},
            "protocolMappers": [mapper | {"id": None} for mapper in scripts["protocolMappers"]],
        }
        self.admin("POST", "/clients", json=scripts | copy)
        roles = self.admin("GET", f"/clients/{scripts['id']}/scope-mappings/realm")
        self.admin("POST", f"/clients/{_TOKEN_CLIENT}/scope-mappings/realm", json=roles)


def _visit(browser, method, url, **options):
    response = browser.request(method, url, **options)
    for cookie in browser.cookies.jar:
        cookie.secure = False  # real browsers count loopback as secure
    return response


def _home_in(folder):
    """Keycloak writes beside its programs, and imports realms from there."""
    home = folder / "keycloak"
    shutil.copytree(_INSTALLED, home, ignore=shutil.ignore_patterns("lib", "client"))
    (home / "lib").symlink_to(_INSTALLED / "lib")
    shutil.copytree(local.ROOT / "deploy/keycloak", home / "data/import")
    return home


@pytest.fixture(scope="session")
def keycloak(tool):
    tool("java")
    if not (_INSTALLED / "installed").exists():
        local.unavailable("Keycloak is not installed")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slipmat-keycloak-")))
        port = local.free_port()
        urls = {"KEYCLOAK_URL": f"http://localhost:{port}", "SLIPMAT_PUBLIC_URL": "http://127.0.0.1"}
        postgres = stack.enter_context(running_server("postgres"))  # its own, since tests crash the shared one
        server = Keycloak(compose_services(tool, folder, **urls), folder, port, postgres.url)
        stack.enter_context(closing(server)).start()
        yield server
