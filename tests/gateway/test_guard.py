import httpx2 as httpx
import pytest

from slipmat_shared.settings import Settings
from tests.support.server import start_server


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with start_server(Settings(data_dir=tmp_path_factory.mktemp("data"), port=0)) as running:
        yield running


@pytest.fixture
def browser(server):
    with httpx.Client(base_url=server.app.address.url, trust_env=False) as client:
        yield client


def test_it_listens_on_loopback_and_keeps_its_token_private(server):
    assert server.app.address.url.startswith("http://127.0.0.1:")
    folder = server.app.gateway.settings.data_dir
    assert {(folder / name).stat().st_mode & 0o077 for name in ("token", "server.json")} == {0}


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xe9"}])
@pytest.mark.parametrize("path", ["/api/tracks", "/api/openapi.json", "/api/events", "/api/unknown"])
def test_the_api_needs_the_token(browser, path, headers):
    response = browser.get(path, headers=headers)
    assert (response.status_code, response.json()["reason"]) == (401, "signed_out")


def test_probes_need_no_token(browser):
    assert [browser.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]


@pytest.mark.parametrize("host", ["evil.example", "127.0.0.1.evil.example:80", "localhost@evil.example"])
def test_a_foreign_host_is_refused_even_with_the_token(server, host):
    assert server.http.get("/api/tracks", headers={"Host": host}).json()["reason"] == "foreign_host"


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://evil.example"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_cross_site_write_is_refused(server, headers):
    assert server.http.post("/api/crates", json={"name": "x"}, headers=headers).json()["reason"] == "cross_site"


def test_a_write_from_our_own_page_is_taken(server):
    headers = {"Origin": server.app.address.url, "Sec-Fetch-Site": "same-origin"}
    assert server.http.post("/api/crates", json={"name": "x"}, headers=headers).status_code == 201


@pytest.mark.parametrize(
    ("body", "status"),
    [(b"{", 400), (b'{"name":"\xff"}', 400), (b"[" * 100_000, 422), (b'{"name":"%s"}' % (b"x" * (9 << 20)), 413)],
    ids=["cut short", "not UTF-8", "nested", "too large"],
)
def test_a_bad_body_gets_a_problem(server, body, status):
    response = server.http.post("/api/crates", content=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")


def test_every_response_has_a_strict_policy_and_a_correlation_id(server):
    headers = server.http.get("/api/unknown", headers={"X-Correlation-Id": "my-request-1"}).headers
    assert headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
    assert (headers["content-type"], headers["x-correlation-id"]) == ("application/problem+json", "my-request-1")
