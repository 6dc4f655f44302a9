"""Embedded mode's sessions, and what their cookie is worth to another program."""

import errno
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2 as httpx
import pytest

from slipmat_gateway.identity import token_sessions
from slipmat_gateway.identity.sign_in import SESSION_SECONDS
from slipmat_gateway.identity.token_sessions import TokenSessions
from slipmat_shared.settings import Settings
from tests.support.server import start_server
from tests.web.chromium import open_browser


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with start_server(Settings(data_dir=tmp_path_factory.mktemp("data"), port=0)) as running:
        yield running


@pytest.fixture
def browser(server):
    with httpx.Client(base_url=server.app.address.url, trust_env=False) as client:
        yield client


@pytest.fixture
def sign_in(server, browser):
    """Gives the page that sign-in leads to, and the session's key."""

    def sign_in(**parameters):
        response = browser.get("/sign-in", params={"token": server.app.address.token} | parameters)
        return response.headers["location"].split("#session-key=")

    return sign_in


def new_crate(client, headers):
    return client.post("/api/crates", json={"name": "Friday"}, headers=headers)


def test_a_wrong_token_starts_no_session(browser):
    assert browser.get("/sign-in", params={"token": "wrong"}).status_code == 401
    assert not browser.cookies


def test_spaces_around_the_token_do_not_spoil_it(server, browser, sign_in):
    sign_in(token=f" {server.app.address.token} \n")
    assert browser.get("/api/tracks").status_code == 200


def test_the_cookie_and_the_key_together_can_write(browser, sign_in):
    _, key = sign_in()
    assert new_crate(browser, {"X-Session-Key": key}).status_code == 201


def test_the_cookie_alone_is_refused_by_every_route_that_writes(server, browser, sign_in):
    sign_in()
    (cookie,) = browser.cookies.values()
    headers = {"Origin": server.app.address.url, "Sec-Fetch-Site": "same-origin", "X-Session-Key": cookie}
    statuses = {
        browser.request(method, re.sub(r"\{\w+\}", "x", path), headers=headers).status_code
        for path, methods in server.get("/api/openapi.json")["paths"].items()
        for method in methods.keys() - {"get", "head"}
    }
    assert statuses == {401}


def test_nothing_that_the_cookie_can_fetch_holds_the_key_or_the_token(server, browser, sign_in):
    _, key = sign_in()
    routes = [path for path in server.get("/api/openapi.json")["paths"] if "{" not in path and path != "/api/events"]
    responses = [browser.get(path) for path in ("/", "/sign-in", "/sign-in?token=", "/library", *routes)]
    fetched = "".join(f"{response.headers.raw} {response.text}" for response in responses)
    assert key not in fetched
    assert "#session-key=" not in fetched
    assert server.app.address.token not in fetched


def test_a_key_is_good_for_its_own_session_only(browser, sign_in):
    _, key = sign_in()
    browser.cookies.clear()
    sign_in()
    assert new_crate(browser, {"X-Session-Key": key}).status_code == 401


def test_a_copy_of_the_cookie_is_worthless_after_sign_out(browser, sign_in):
    sign_in()
    copy = dict(browser.cookies)
    browser.post("/sign-out")
    browser.cookies = copy
    assert browser.get("/api/tracks").status_code == 401


@pytest.mark.parametrize(
    "page", ["//example.org", "https://example.org", "/\\example.org", "/library/\r\nX: y", "/api"]
)
def test_sign_in_leads_only_to_our_own_pages(sign_in, page):
    assert sign_in(next=page)[0] == "/library"


def test_a_session_expires(tmp_path):
    now = 0
    sessions = TokenSessions(tmp_path / "sessions", "token", lambda: now)
    new = sessions.start()
    now = SESSION_SECONDS - 1
    assert sessions.may_write(new.cookie, new.key)
    now = SESSION_SECONDS
    assert not sessions.may_read(new.cookie)


def test_a_session_survives_a_restart_but_not_a_new_token(tmp_path):
    new = TokenSessions(tmp_path / "sessions", "token").start()
    assert TokenSessions(tmp_path / "sessions", "token").may_write(new.cookie, new.key)
    assert not TokenSessions(tmp_path / "sessions", "another").may_read(new.cookie)


def test_signing_out_on_a_full_disk_holds_after_a_restart(tmp_path, monkeypatch):
    def no_space(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    sessions = TokenSessions(tmp_path / "sessions", "token")
    new = sessions.start()
    monkeypatch.setattr(token_sessions, "write_atomically", no_space)
    sessions.end(new.cookie)
    assert not TokenSessions(tmp_path / "sessions", "token").may_read(new.cookie)


@pytest.fixture
def other_program():
    """Serves a page on another port, and keeps the cookies that it is sent."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            program.cookies = self.headers["Cookie"]
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as program:
        threading.Thread(target=program.serve_forever, daemon=True).start()
        yield program
        program.shutdown()


@pytest.mark.browser
def test_chromium_can_write_but_another_port_cannot_with_what_it_is_sent(server, browser, other_program):
    asked_for = f"{server.app.address.url}/library/albums?q=vol.2"
    with open_browser() as chromium:
        page = chromium.new_page()
        page.goto(asked_for)
        page.get_by_label("Token").fill(f"{server.app.address.token} ")
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url(asked_for)
        page.get_by_role("button", name="New crate").click()
        page.get_by_role("dialog").get_by_role("textbox").first.fill("From Chromium")
        with page.expect_response(lambda response: response.request.method == "POST") as saved:
            page.keyboard.press("Enter")
        assert saved.value.status == 201
        page.goto(f"http://127.0.0.1:{other_program.server_port}/")
    assert "slipmat_session" in other_program.cookies
    assert new_crate(browser, {"Cookie": other_program.cookies}).status_code == 401
