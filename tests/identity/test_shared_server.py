"""Embedded mode's rules for when others can connect. These tests stay on loopback, and play the part of a proxy."""

import httpx2 as httpx
import pytest

from slipmat.embedded import in_background
from slipmat_gateway.identity.guess_limit import GUESSES, WINDOW_SECONDS, GuessLimit
from slipmat_gateway.network import Network
from slipmat_shared.errors import Refusal
from slipmat_shared.settings import Settings

PUBLIC_URL = "https://music.example.org"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"), port=0)
    with in_background(settings, analyse=False, network=Network(public_url=PUBLIC_URL)) as running:
        yield running


@pytest.fixture
def visit(app):
    """Sends what a proxy would for a visitor with that address."""

    def visit(address, path="/sign-in", method="GET", headers=None, **options):
        forwarded = {"Host": "music.example.org", "X-Forwarded-For": address} | (headers or {})
        return httpx.request(method, app.address.url + path, headers=forwarded, trust_env=False, **options)

    return visit


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_behind_an_https_proxy_the_cookie_never_travels_in_the_clear(app, visit):
    assert "Secure" in visit("10.0.0.1", params={"token": app.address.token}).headers["set-cookie"]


def test_a_page_can_write_through_a_proxy_that_rewrites_the_host(app, visit):
    headers = bearer(app.address.token) | {"Host": "127.0.0.1", "Origin": PUBLIC_URL}
    assert visit("10.0.0.2", "/api/crates", "POST", headers, json={"name": "Friday"}).status_code == 201


def test_after_ten_guesses_that_address_must_wait_even_with_the_right_token(app, visit):
    for guess in range(GUESSES // 2):
        assert visit("10.0.0.3", params={"token": f"form {guess}"}).status_code == 401
        assert visit("10.0.0.3", "/api/me", headers=bearer(f"header {guess}")).status_code == 401
    assert "Too many wrong tokens" in visit("10.0.0.3", params={"token": app.address.token}).text
    assert visit("10.0.0.3", "/api/me", headers=bearer(app.address.token)).status_code == 429
    assert visit("10.0.0.4", "/api/me", headers=bearer(app.address.token)).status_code == 200


def test_one_old_token_sent_again_and_again_locks_nobody_out():
    limit = GuessLimit()
    for _ in range(2 * GUESSES):
        limit.count("script", "old token")
    assert limit.check("script") is None


def test_the_wait_ends():
    now = 0
    limit = GuessLimit(lambda: now)
    for guess in range(GUESSES):
        limit.count("phone", str(guess))
    with pytest.raises(Refusal, match="10 min"):
        limit.check("phone")
    now = WINDOW_SECONDS
    assert limit.check("phone") is None


def test_a_short_token_is_refused_where_others_can_connect(tmp_path):
    settings = Settings(data_dir=tmp_path, port=0, token="a")
    with pytest.raises(Refusal, match="16 characters"), in_background(settings, network=Network(public_url=PUBLIC_URL)):
        pass


@pytest.mark.parametrize("host", ["192.168.1.20", "nas", "studio-mac.local", "nas.home.arpa", "[fd00::1]"])
def test_names_of_the_local_network_are_answered_only_with_lan(host):
    assert Network(lan=True).answers_to(host)
    assert not Network().answers_to(host)


@pytest.mark.parametrize("host", ["example.org", "192.168.1.20.example.org", "nas.local.example.org"])
def test_a_name_that_a_web_page_could_own_is_never_answered(host):
    assert not Network(lan=True).answers_to(host)


def test_the_internet_is_served_only_over_https():
    assert Network(lan=True).welcomes("192.168.1.30")
    assert not Network(lan=True).welcomes("2000::1")
    assert Network(public_url=PUBLIC_URL).welcomes("2000::1")


@pytest.mark.parametrize("url", ["music.example.org", "https://example.org/music", "ftp://example.org", "http://["])
def test_a_public_url_that_cannot_work_is_refused(url):
    with pytest.raises(Refusal, match="public URL"):
        Network(public_url=url)
