"""Browsers' sign-in, and what replicas share."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx2 as httpx
import pytest

from slipmat_gateway.identity.oidc import rate_limit
from slipmat_gateway.identity.sign_in import SESSION_SECONDS
from tests.identity.site import move_clocks


def test_sign_in_comes_back_to_the_page_that_was_asked_for(gateways, keycloak):
    (site,) = gateways(keycloak)
    browser, page = site.client(), "/library/albums?q=vol.2"
    to_provider = browser.get(browser.get(page).headers["location"]).headers["location"]
    assert browser.get(keycloak.authorize(browser, to_provider, "ada")).headers["location"] == page


def test_a_session_works_on_every_replica_and_ends_at_sign_out(replicas, keycloak):
    one, other = replicas(keycloak)
    browser, me = one.client(), one.user("ada").get("/api/me")
    assert browser.get("/library").headers["location"] == "/sign-in"
    arrival = browser.get(one.callback_url(browser, "ada").replace(one.url, other.url))
    assert {"httponly", "samesite=lax"} <= set(arrival.headers["set-cookie"].lower().split("; "))
    assert [browser.get(f"{site.url}/api/me").json() for site in (one, other)] == [me, me]

    cookie = browser.cookies["slipmat_session"]
    (stored,) = one.gateway.database.execute("SELECT * FROM sessions")
    assert cookie not in str([*stored])
    leaving = browser.post(f"{other.url}/sign-out")
    assert "slipmat_session" not in browser.cookies
    assert one.client().get("/api/me", headers={"Cookie": f"slipmat_session={cookie}"}).status_code == 401

    back = keycloak.sign_out(browser, leaving.headers["refresh"].removeprefix("0; url="))
    assert "You are signed out" in browser.get(back).text
    with pytest.raises(AssertionError, match="The provider asked who this is"):
        one.callback_url(browser, None)


def test_the_rate_limit_is_each_users_own_and_holds_across_replicas(replicas, keycloak, monkeypatch):
    sites = replicas(keycloak, requests_per_minute=50)
    ada, bo = (sites[0].client(keycloak.token(name)) for name in ("ada", "bo"))
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(ada.get, [f"{site.url}/api/me" for site in sites * 40]))
    assert sorted(answer.status_code for answer in answers) == [200] * 50 + [429] * 30
    assert len({answer.json()["user"] for answer in answers if answer.is_success}) == 1

    refused = sites[0].browser("ada").get("/api/me")
    assert refused.json()["reason"] == "rate_limited"
    wait = int(refused.headers["retry-after"])
    assert 1 <= wait <= 61
    assert bo.get("/api/me").status_code == 200

    move_clocks(sites, wait)
    monkeypatch.setattr(rate_limit, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + wait))
    assert ada.get("/api/me").status_code == 200


def test_deleting_a_workspace_ends_its_sessions_on_every_replica(replicas, keycloak):
    one, other = replicas(keycloak)
    ada, browser, bystander = one.user("ada"), one.browser("ada"), one.browser("bo")
    ada.call("DELETE", "/api/me/workspace")
    assert [client.get(f"{other.url}/api/me").status_code for client in (browser, bystander)] == [401, 200]
    again = other.user("ada")
    assert not {again.id, again.workspace} & {ada.id, ada.workspace}

    admin = other.user("root", admin=True)
    first = admin.get("/api/users", limit=2)
    users = first["items"] + admin.get("/api/users", cursor=first["next_cursor"])["items"]
    assert (first["total"], {user["subject"] for user in users}) == (3, {*map(keycloak.subject, ("ada", "bo", "root"))})
    admin.call("DELETE", f"/api/users/{bystander.get('/api/me').json()['user']}/workspace")
    assert bystander.get("/api/me").status_code == 401


def test_a_sign_in_finishes_only_once_and_only_in_the_browser_that_began_it(gateways, keycloak):
    (site,) = gateways(keycloak)
    ada, bo = site.client(), site.client()
    first_tab, second_tab = (httpx.URL(site.callback_url(ada, "ada")) for _ in range(2))
    bos = httpx.URL(site.callback_url(bo, "bo"))
    for browser, url in [
        (site.client(), first_tab),
        (bo, first_tab),
        (bo, bos.copy_set_param("code", site.callback_url(ada, "ada").split("code=")[1].split("&")[0])),
        (bo, bos.copy_remove_param("state")),
        (bo, bos.copy_remove_param("code").copy_set_param("error", "access_denied")),
    ]:
        refused = browser.get(url)
        assert (refused.status_code, browser.get("/api/me").status_code) == (401, 401), url
        assert "You are not signed in" in refused.text
    assert [ada.get(url).status_code for url in (first_tab, second_tab, second_tab)] == [303, 303, 401]

    move_clocks([site], SESSION_SECONDS + 1)
    assert ada.get("/api/me").status_code == 401


def test_a_wrong_client_secret_or_issuer_signs_nobody_in(gateways, keycloak):
    (site,) = gateways(keycloak, oidc_client_secret="wrong")
    browser = site.client()
    assert browser.get(site.callback_url(browser, "ada")).status_code == 503
    (site,) = gateways(keycloak, oidc_issuer=keycloak.internal_issuer)
    assert site.client().get("/sign-in").status_code == 503


def test_behind_https_cookies_are_secure_and_only_the_public_host_is_answered(gateways, keycloak):
    (site,) = gateways(keycloak, public_url="https://music.example.org")
    cookie = site.client().get("/sign-in", headers={"Host": "music.example.org"}).headers["set-cookie"]
    assert cookie.startswith("__Host-")
    assert "Secure" in cookie.split("; ")
    assert site.client().get("/sign-in").json()["reason"] == "foreign_host"
