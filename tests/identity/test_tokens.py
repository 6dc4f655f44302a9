"""Bearer tokens, and the settings that say whom to trust."""

import base64
import json
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from joserfc import jwt
from joserfc.jwk import OctKey

from slipmat_gateway.identity import oidc
from slipmat_gateway.identity.oidc import provider as provider_module
from slipmat_shared.errors import Refusal
from tests.support.oidc import AUDIENCE, new_key, running_provider


def signed(provider, key=None, header=None, **changes):
    claims = {"iss": provider.issuer, "aud": AUDIENCE, "sub": "ada", "exp": time.time() + 600} | changes
    header = {"alg": "RS256", "kid": provider.key.kid} | (header or {})
    claims = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(header, claims, key or provider.key, algorithms=[header["alg"]])


def unpadded(text):
    return base64.urlsafe_b64encode(text.encode()).rstrip(b"=").decode()


def test_only_a_current_token_from_the_provider_for_this_api_is_taken(gateways, oidc_provider):
    (site,), good = gateways(oidc_provider), signed(oidc_provider)
    header, claims, signature = good.split(".")
    bad = {
        "expired": signed(oidc_provider, exp=time.time() - 60),
        "never expires": signed(oidc_provider, exp=None),
        "not yet valid": signed(oidc_provider, nbf=time.time() + 600),
        "another issuer": signed(oidc_provider, iss=oidc_provider.issuer + "2"),
        "no issuer": signed(oidc_provider, iss=None),
        "another audience": signed(oidc_provider, aud=["account", AUDIENCE + "2"]),
        "no audience": signed(oidc_provider, aud=None),
        "no subject": signed(oidc_provider, sub=None),
        "an empty subject": signed(oidc_provider, sub=""),
        "an ID token": oidc_provider.tokens("ada")["id_token"],
        "another key": signed(oidc_provider, new_key()),
        "an unknown key": signed(oidc_provider, header={"kid": "unknown"}),
        "the client's secret": signed(oidc_provider, OctKey.import_key(oidc_provider.client_secret), {"alg": "HS256"}),
        "unsigned": f"{unpadded(json.dumps({'alg': 'none'}))}.{claims}.",
        "altered": f"{header}.{signed(oidc_provider, sub='bo').split('.')[1]}.{signature}",
        **{text: f"{unpadded(text)}.{claims}.{signature}" for text in ("[]", "7", '"alg"', '{"alg": []}', "[" * 300)},
        "not a JWT": "password",
    }
    assert site.client(good).get("/api/me").status_code == 200
    assert site.client(signed(oidc_provider, aud=["account", AUDIENCE])).get("/api/me").status_code == 200
    answers = {fault: site.client(token).get("/api/me").status_code for fault, token in bad.items()}
    assert answers == dict.fromkeys(bad, 401)


def test_a_user_is_their_subject_and_only_the_realm_role_makes_an_administrator(gateways, oidc_provider):
    (site,) = gateways(oidc_provider)

    def me(**claims):
        return site.client(signed(oidc_provider, **claims)).get("/api/me").json()

    ada = me(name="Ada", email="ada@example.org")
    assert me(name="DJ Ada", email="other@example.org") == ada | {"name": "DJ Ada"}
    assert me(sub="bo", name="Ada", email="ada@example.org")["user"] != ada["user"]
    assert me(sub=ada["user"])["user"] != ada["user"]
    assert not me(realm_access={"roles": ["admin"]}, resource_access={"x": {"roles": ["slipmat-admin"]}})["admin"]
    assert site.user("root", admin=True).get("/api/me")["admin"]


def test_keys_rotate_without_a_restart_and_outlast_an_outage(gateways, monkeypatch):
    ahead = [0]
    monkeypatch.setattr(provider_module, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + ahead[0]))
    with running_provider() as provider:
        (site,) = gateways(provider)
        old, old_key = site.user("ada").http, provider.key
        provider.start(new_key(), old_key)
        new = site.user("ada").http
        assert old.get("/api/me").status_code == 200

        provider.start(provider.key)
        ahead[0] += provider_module.KEYS_SECONDS + 1
        assert (old.get("/api/me").status_code, new.get("/api/me").status_code) == (401, 200)

        provider.set(down=True)
        ahead[0] += provider_module.KEYS_SECONDS + 1
        assert (new.get("/api/me").status_code, old.get("/api/me").status_code) == (200, 503)


CONFIGURED = {
    "PUBLIC_URL": "https://music.example.org",
    "OIDC_ISSUER": "https://id.example.org/realms/slipmat",
    "OIDC_CLIENT_SECRET": "secret",
}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "") for name in CONFIGURED),
        ("PUBLIC_URL", "http://music.example.org"),
        ("PUBLIC_URL", "music.example.org"),
        ("PUBLIC_URL", "https://[music"),
        ("PUBLIC_URL", "https://example.org/music"),
        ("OIDC_ISSUER", "http://id.example.org/realms/slipmat"),
        ("OIDC_AUDIENCE", "slipmat"),
    ],
)
def test_a_gateway_refuses_to_start_without_safe_sign_in_and_names_the_setting(monkeypatch, name, value):
    for setting, text in (CONFIGURED | {name: value}).items():
        monkeypatch.setenv(f"SLIPMAT_{setting}", text)
    with pytest.raises(Refusal, match=f"SLIPMAT_{name}"):
        oidc.from_settings(gateway=None)


def test_the_keycloak_realm_fits_the_gateways_defaults_and_holds_no_secret():
    realm = json.loads((Path(__file__).parents[2] / "deploy/keycloak/realm.json").read_text())
    settings = oidc.OidcSettings(**{name.lower(): value for name, value in CONFIGURED.items()})
    gateway = next(client for client in realm["clients"] if client["clientId"] == settings.oidc_client_id)
    assert gateway["redirectUris"] == ["${SLIPMAT_PUBLIC_URL}" + provider_module.CALLBACK_PATH]
    assert gateway["attributes"] == {
        "pkce.code.challenge.method": "S256",
        "post.logout.redirect.uris": "${SLIPMAT_PUBLIC_URL}" + provider_module.SIGNED_OUT_PATH,
    }
    for client in realm["clients"]:
        assert client["protocolMappers"][0]["config"]["included.custom.audience"] == settings.oidc_audience
        assert {"client": client["clientId"], "roles": [settings.oidc_admin_role]} in realm["scopeMappings"]
    secrets = [gateway["secret"], *(secret["value"] for user in realm["users"] for secret in user["credentials"])]
    assert secrets == ["${SLIPMAT_OIDC_CLIENT_SECRET}", "${SLIPMAT_FIRST_PASSWORD}"]
