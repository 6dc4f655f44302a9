"""An imitation provider on loopback: npm's `oidc-provider`, installed under `.tools/` when first needed.

Tests use real Keycloak, except for what it cannot be made to do: sign a faulty token, go down and come back in an
instant, refuse an address, or allow any name.

with running_provider() as provider:             # or the `oidc_provider` fixture
    token = provider.token("ada", admin=True)
"""

import hashlib
import json
import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import httpx2 as httpx
import pytest
from filelock import FileLock
from joserfc.jwk import RSAKey

from tests.support import servers_local as local
from tests.support.waiting import eventually

CLIENT_ID, AUDIENCE, ADMIN_ROLE = "slipmat", "slipmat-api", "slipmat-admin"
_SOURCE = Path(__file__).with_name("oidc_provider")
_CALLBACK = "http://127.0.0.1/sign-in/callback"


def http_client(**options):
    return httpx.Client(trust_env=False, verify=False, timeout=60, **options)


def new_key():
    return RSAKey.generate_key(2048, {"use": "sig", "alg": "RS256"}, auto_kid=True)


class Provider:
    def __init__(self, node, modules, folder):
        ports = {"public": local.free_port(), "internal": local.free_port()}
        self.issuer, self.internal_issuer = (f"http://127.0.0.1:{port}/realms/slipmat" for port in ports.values())
        self.client_secret = secrets.token_hex(16)
        self._file = folder / "realm.json"
        client = {
            "client_id": CLIENT_ID,
            "client_secret": self.client_secret,
            "redirect_uris": [_CALLBACK],
            "post_logout_redirect_uris": ["http://127.0.0.1/sign-in/ended"],
        }
        self._realm = {"issuer": self.issuer, "ports": ports, "client": client, "audience": AUDIENCE, "users": {}}
        command = [node, _SOURCE / "server.cjs", self._file]
        self._process = local.Process(command, folder / "log", env=os.environ | {"NODE_PATH": str(modules)})

    def token(self, user, *, admin=False):
        """A bearer token, good for an hour."""
        self.set_user(user, roles=[ADMIN_ROLE] if admin else [])
        return self.tokens(user)["access_token"]

    def tokens(self, user):
        from authlib.integrations.httpx_client import OAuth2Client

        options = {"redirect_uri": _CALLBACK, "scope": "openid profile", "code_challenge_method": "S256"}
        verifier = secrets.token_hex(32)
        with OAuth2Client(CLIENT_ID, self.client_secret, trust_env=False, verify=False, **options) as client:
            url, _ = client.create_authorization_url(f"{self.issuer}/auth", code_verifier=verifier)
            with http_client() as browser:
                returned = self.authorize(browser, url, user)
            return client.fetch_token(f"{self.issuer}/token", authorization_response=returned, code_verifier=verifier)

    def authorize(self, browser, url, user):
        """Take an HTTP client through the provider's pages. Returns the URL that it is sent back to."""
        while str(url).startswith(self.issuer):
            response = browser.get(url)
            if response.status_code == 200:
                assert user, "The provider asked who this is"
                response = browser.get(url, params={"user": user})
            assert response.is_redirect, response.text
            url = response.next_request.url
        return str(url)

    def set_user(self, user, **facts):
        """Any of `name`, `roles`, `disabled` and `token_seconds`."""
        self._realm["users"].setdefault(user, {}).update(facts)
        self.set()

    def set(self, **facts):
        """`down` answers 503. `split` serves browsers and the gateway only at their own addresses."""
        self._realm |= facts
        self._file.with_suffix(".new").write_text(json.dumps(self._realm))
        self._file.with_suffix(".new").replace(self._file)

    def start(self, *keys):
        """Start again, publishing these keys and signing with the first."""
        self.close()
        self.key = keys[0]
        self.set(keys=[key.as_dict(private=True) for key in keys])
        self._process.start()
        with http_client() as http:
            eventually(
                lambda: self._process.check() or http.get(f"{self.internal_issuer}/jwks"), tolerate=httpx.TransportError
            )

    def close(self):
        self._process.close()


@contextmanager
def running_provider():
    try:
        node, npm = local.program("node"), local.program("npm")
    except local.Missing as missing:
        local.unavailable(f"The OpenID provider needs Node.js 20.19 or later, but {missing}")
    modules = _installed(npm)
    with tempfile.TemporaryDirectory(prefix="slipmat-oidc-") as folder:
        provider = Provider(node, modules, Path(folder))
        with closing(provider):
            provider.start(new_key())
            yield provider


@pytest.fixture(scope="session")
def oidc_provider():
    with running_provider() as provider:
        yield provider


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "oidc_provider" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.servers)


def _installed(npm):
    version = hashlib.sha256((_SOURCE / "package-lock.json").read_bytes()).hexdigest()[:8]
    folder = local.ROOT / f".tools/oidc-provider-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "installing"):
        if not (folder / "node_modules/.package-lock.json").exists():  # npm writes it last
            for name in ("package.json", "package-lock.json"):
                shutil.copy(_SOURCE / name, folder)
            command = [npm, "ci", "--ignore-scripts", "--no-audit", "--no-fund"]
            if subprocess.run(command, cwd=folder, timeout=240).returncode:
                local.unavailable("npm could not install the OpenID provider")
    return folder / "node_modules"
