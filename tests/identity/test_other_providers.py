"""Sessions with the imitation provider, which does what Keycloak cannot be made to do."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.identity.site import move_clocks, running_site
from tests.support.oidc import ADMIN_ROLE
from tests.web.chromium import open_browser

PAST_THE_TOKEN_SECONDS = 2 * 3600


@pytest.fixture
def provider(oidc_provider):
    oidc_provider.set(users={})
    yield oidc_provider
    oidc_provider.set(down=False, split=False, states_public_urls=False, users={})


def test_a_session_is_renewed_once_for_all_replicas_and_outlasts_an_outage(replicas, provider):
    sites = replicas(provider)
    browser = sites[0].browser("ada")
    provider.set_user("ada", roles=[ADMIN_ROLE])
    assert not browser.get("/api/me").json()["admin"]

    # This provider ends the whole sign-in if it sees a refresh token twice.
    move_clocks(sites, PAST_THE_TOKEN_SECONDS)
    with ThreadPoolExecutor(6) as threads:
        answers = list(threads.map(browser.get, [f"{site.url}/api/me" for site in sites * 3]))
    assert [answer.json().get("admin") for answer in answers] == [True] * 6

    provider.set(down=True)
    assert browser.get("/api/me").status_code == 503
    provider.set(down=False)
    assert browser.get("/api/me").status_code == 200

    provider.set_user("ada", disabled=True)
    assert browser.get("/api/me").status_code == 401
    assert not sites[0].gateway.database.execute("SELECT 1 FROM sessions")


@pytest.mark.parametrize("states_public_urls", [False, True])
def test_the_gateway_reaches_the_provider_at_an_address_of_its_own(gateways, provider, states_public_urls):
    provider.set(split=True, states_public_urls=states_public_urls)
    (site,) = gateways(provider, oidc_internal_issuer=provider.internal_issuer)
    browser = site.browser("ada")
    assert browser.get("/api/me").json()["name"] == "ada"
    assert browser.post("/sign-out").headers["refresh"].startswith(f"0; url={provider.issuer}/")


@pytest.mark.browser
def test_a_name_with_markup_stays_text_and_sign_out_works_where_the_provider_asks_first(provider, settings):
    with running_site(provider, settings) as site, open_browser() as browser:
        page = browser.new_page()
        page.set_default_timeout(60_000)
        page.goto(site.url)
        page.locator("input[name=user]").fill("<b>ada</b>")
        page.get_by_role("button", name="Sign in").click()
        page.get_by_text("<b>ada</b>").wait_for()
        assert page.url == f"{site.url}/library"

        page.get_by_role("button", name="Sign out").click()
        page.get_by_role("button", name="Yes").click()
        page.wait_for_url(f"{site.url}/sign-in/ended")
        page.get_by_role("link", name="Sign in").click()
        page.locator("input[name=user]").wait_for()
