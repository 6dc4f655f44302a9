"""From a crate to a tracklist, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.signing_in import sign_in
from tests.web.chromium import PATIENCE_MS, open_browser

pytestmark = pytest.mark.browser


def test_a_dj_marks_a_crate_as_played_and_copies_its_tracklist(dj):
    crate, address, errors = dj.crate("Friday", "a.flac", "d.flac", "b.flac"), dj.server.app.address, []
    with open_browser() as browser, browser.new_context(base_url=address.url) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        sign_in(context, address)
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.goto(f"/library/crates/{crate}")
        expect(page.locator("#total")).to_contain_text("3 tracks")
        page.get_by_role("button", name="Mark as played").click()
        page.get_by_label("Venue").fill("Loft")
        page.get_by_label("Date").fill("2026-03-06")
        page.keyboard.press("Enter")
        page.get_by_role("link", name="Tracklist").click()

        page.get_by_role("button", name="Leave out: Moss - Amber").click()
        expect(page.locator("#about")).to_have_text("Mar 6, 2026 · Loft · 2 tracks")
        page.get_by_role("button", name="Tracklist").click()
        page.get_by_role("button", name="Copy").click()
        expect(page.get_by_text("Copied the tracklist.")).to_be_visible()
        lines = page.evaluate("navigator.clipboard.readText()").splitlines()
        assert lines[2:] == ["1. <img src=x onerror=alert(1)> - =HYPERLINK(1)", "2. Moss - Birch"]

        page.get_by_role("button", name="Remove this gig").click()
        expect(page.get_by_text("No gigs yet")).to_be_visible()
        page.locator(".notice", has_text="Removed").get_by_role("button", name="Undo").click()
        expect(page.locator("#gigs")).to_contain_text("Friday at Loft")
    assert errors == []
