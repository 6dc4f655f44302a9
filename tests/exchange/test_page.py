"""The club section of the transfer page, in a real browser."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.exchange.dj import collection, entry, playlist
from tests.support.audio import write_tone
from tests.web.chromium import open_browser

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(dj):
    address, errors = dj.server.app.address, []
    with open_browser() as browser:
        page = browser.new_page(base_url=address.url)
        page.goto(f"/sign-in?token={address.token}")
        page.on("pageerror", errors.append)
        yield page
    assert errors == []


def test_a_dj_moves_in_checks_a_set_and_downloads_its_bundle(dj, page):
    write_tone(dj.music / "a.flac", 1, 1, title=MARKUP)
    write_tone(dj.music / "b.mp3", 2, 1)
    dj.scan()
    tracks = entry("C:/Music/a.flac", '<TEMPO Inizio="0" Bpm="128"/>', TrackID=1), entry("C:/Lost/c.mp3", TrackID=2)
    xml = collection(*tracks, playlists=playlist("Friday", 1, 2)).encode()
    page.goto("/library/transfer")
    club, moving_in = page.locator("#club"), page.locator("#move-in")

    moving_in.get_by_label("collection").set_input_files({"name": "r.xml", "mimeType": "text/xml", "buffer": xml})
    moving_in.get_by_label("Folders").fill(f"C:\\Music={dj.music}")
    moving_in.get_by_role("button", name="Preview").click()
    expect(moving_in).to_contain_text("Importing will change 1 track and 1 crate.")
    expect(moving_in).to_contain_text("C:/Lost/c.mp3")
    assert dj.crates() == {}
    moving_in.get_by_role("button", name="Import", exact=True).click()

    club.locator("select").select_option(label="Friday")
    club.get_by_role("button", name="Check readiness").click()
    expect(club).to_contain_text("1 of 1 track will not play.")
    expect(club.get_by_role("link", name=MARKUP)).to_be_visible()

    club.get_by_label("Folder on your computer").fill("/Users/me/Friday")
    club.get_by_role("button", name="Make a bundle").click()
    expect(club).to_contain_text("1 converted to AIFF")
    page.reload()
    with page.expect_download() as download:
        club.get_by_role("link", name="Download").click()
    assert "Playlists/Friday.m3u8" in zipfile.ZipFile(download.value.path()).namelist()
