"""Only a real browser applies the rules on cookies and the pages' security policy."""

import pytest

from tests.web.chromium import open_browser

pytestmark = pytest.mark.browser


def test_a_dj_signs_in_and_out_of_both_slipmat_and_the_provider(site):
    with open_browser() as browser:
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
