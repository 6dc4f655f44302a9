"""The shipped realm in real Keycloak. Only a real browser applies the rules on cookies and the pages' policy."""

import time
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from slipmat_gateway.identity.oidc import provider as provider_module
from slipmat_shared.settings import Settings
from tests.identity.site import running_site
from tests.support.keycloak import PASSWORD
from tests.support.oidc import http_client
from tests.support.waiting import eventually
from tests.web.chromium import PATIENCE_MS, open_browser

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def site(keycloak, tmp_path_factory):
    with running_site(keycloak, Settings(data_dir=tmp_path_factory.mktemp("data"), workers=1, watch=False)) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with open_browser() as chromium:
        yield chromium


@pytest.fixture
def new_page(browser, site):
    """Each is another person's browser."""

    def open_page():
        page = browser.new_page(base_url=site.url)
        page.set_default_timeout(PATIENCE_MS)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()


@pytest.fixture
def short_tokens(keycloak):
    """Access tokens last two seconds, so that they really run out."""
    usual = keycloak.admin("GET", "")["accessTokenLifespan"]
    keycloak.admin("PUT", "", json={"accessTokenLifespan": 2})
    yield
    keycloak.admin("PUT", "", json={"accessTokenLifespan": usual})


def submit_password(page, user, password=PASSWORD):
    page.locator("#username").fill(user)
    page.locator("#password").fill(password)
    page.get_by_role("button", name="Sign In").click()


def choose_password(page, password):
    page.locator("#password-new").fill(password)
    page.locator("#password-confirm").fill(password)
    page.get_by_role("button", name="Submit").click()


def signed_in(page, keycloak, user):
    keycloak.set_user(user)
    page.goto("/library")
    submit_password(page, user)
    page.wait_for_url("/library")
    return page


def me(page):
    return page.request.get("/api/me").json()


def test_the_first_administrator_must_change_the_password_and_is_asked_nothing_else(new_page, keycloak):
    page = new_page()
    page.goto("/library/albums")
    submit_password(page, "dj", keycloak.first_password)
    choose_password(page, "too short")
    expect(page.get_by_text("minimum length 12")).to_be_visible()
    assert page.request.get("/api/me").status == 401
    choose_password(page, "a password of my own")
    page.wait_for_url("/library/albums")
    assert me(page)["name"] == "dj"
    assert me(page)["admin"]

    other = new_page()
    other.goto("/")
    submit_password(other, "dj", keycloak.first_password)
    expect(other.get_by_text("Invalid username or password")).to_be_visible()


def test_a_second_user_has_a_workspace_of_their_own_and_signs_out_of_keycloak_too(new_page, keycloak):
    first, second = (signed_in(new_page(), keycloak, user) for user in ("first", "second"))
    assert first.request.post("/api/crates", data={"name": "Friday"}).status == 201
    assert second.request.get("/api/crates").json()["total"] == 0
    assert not me(second)["admin"]

    second.get_by_role("button", name="Sign out").click()
    second.wait_for_url("/sign-in/ended")
    assert keycloak.admin("GET", f"/users/{keycloak.subject('second')}/sessions") == []
    second.get_by_role("link", name="Sign in").click()
    expect(second.locator("#username")).to_be_visible()
    assert first.request.get("/api/crates").json()["total"] == 1


@pytest.mark.usefixtures("short_tokens")
def test_a_session_is_renewed_with_new_roles_until_its_user_is_disabled(new_page, keycloak):
    page = signed_in(new_page(), keycloak, "promoted")
    assert not me(page)["admin"]
    keycloak.set_user("promoted", admin=True)
    eventually(lambda: me(page)["admin"])

    keycloak.set_user("promoted", disabled=True)
    eventually(lambda: page.request.get("/api/me").status == 401)
    again = new_page()
    again.goto("/library")
    submit_password(again, "promoted")
    expect(again.get_by_text("Account is disabled")).to_be_visible()


def test_a_script_gets_a_token_by_the_device_flow(new_page, keycloak, site):
    page = signed_in(new_page(), keycloak, "scripter")
    keycloak.set_user("scripter", admin=True)
    with http_client(base_url=f"{keycloak.issuer}/protocol/openid-connect") as script:
        begun = script.post("/auth/device", data={"client_id": "slipmat-scripts"}).json()
        page.goto(begun["verification_uri_complete"])
        page.get_by_role("button", name="Yes").click()
        expect(page.get_by_text("Device Login Successful")).to_be_visible()
        form = {"client_id": "slipmat-scripts", "device_code": begun["device_code"]}
        tokens = script.post("/token", data=form | {"grant_type": "urn:ietf:params:oauth:grant-type:device_code"})
    assert site.client(tokens.json()["access_token"]).get("/api/me").json() == me(page) | {"admin": True}


@pytest.mark.usefixtures("short_tokens")
def test_keys_rotate_under_a_signed_in_browser(new_page, keycloak, site, monkeypatch):
    page, old = signed_in(new_page(), keycloak, "rotating"), site.user("script").http
    keys = keycloak.admin("GET", "/keys")
    (old_key,) = (key["providerId"] for key in keys["keys"] if key["kid"] == keys["active"]["RS256"])
    new_key = {"name": "new", "providerId": "rsa-generated", "providerType": "org.keycloak.keys.KeyProvider"}
    keycloak.admin("POST", "/components", json=new_key | {"config": {"priority": ["1000"]}})
    new = site.user("script").http
    assert old.get("/api/me").status_code == 200

    keycloak.admin("DELETE", f"/components/{old_key}")
    later = SimpleNamespace(monotonic=lambda: time.monotonic() + provider_module.KEYS_SECONDS + 1)
    monkeypatch.setattr(provider_module, "time", later)
    assert old.get("/api/me").status_code == 401
    assert new.get("/api/me").status_code == 200
    keycloak.set_user("rotating", admin=True)
    eventually(lambda: me(page)["admin"])

    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("/sign-in/ended")


def test_behind_a_proxy_keycloak_sees_the_visitors_own_address(site, keycloak):
    """This client plays the part of the proxy."""
    proxy = site.client()
    proxy.headers["X-Forwarded-For"] = "192.168.1.20"
    site.callback_url(proxy, "visitor")
    sessions = keycloak.admin("GET", f"/users/{keycloak.subject('visitor')}/sessions")
    assert {session["ipAddress"] for session in sessions} == {"192.168.1.20"}
