"""The Tidy page, from a proposed fix to the tags in the file."""

import mediafile
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.web.driving import notice, open_page, slow_down

pytestmark = pytest.mark.browser


def test_only_the_ticked_rows_are_applied_and_then_written(page, site, dozen, own_music, tmp_path):
    for name, genre in {"Alfa": "house", "Bravo": "HOUSE", "Charlie": "<b>House</b>"}.items():
        site.call("PATCH", f"/api/tracks/{dozen[name]}", json={"genre": genre})
    open_page(page, "/library/tidy")
    slow_down(page)
    page.get_by_label("Fix").first.select_option("spellings")
    spelling = page.get_by_label("Spelling for")
    expect(spelling).to_have_value("House")
    spelling.fill("House Music")
    spelling.blur()
    expect(page.locator(".proposal")).to_have_count(11)
    page.get_by_role("checkbox", name="Bravo").uncheck()
    page.get_by_label("Do the same to new arrivals").check()
    page.get_by_role("button", name="Apply to 10 tracks").dblclick()
    expect(notice(page, "Cleaned up 10 tracks.")).to_have_count(1)
    assert {track["genre"] for track in site.tracks()} == {"House Music", "HOUSE", "<b>House</b>"}
    expect(page.locator(".rule")).to_contain_text("“house” as “House Music”")
    expect(page.locator(".rule")).not_to_contain_text("HOUSE")
    page.get_by_role("button", name="Remove the rule").click()
    expect(page.locator(".rule")).to_have_count(0)

    open_page(page, f"/library/tracks/{dozen['Charlie']}")
    Image.new("RGB", (40, 40), "red").save(tmp_path / "cover.png")
    page.get_by_role("button", name="Set cover art").click()
    page.get_by_label("Picture").set_input_files(tmp_path / "cover.png")
    page.get_by_role("button", name="Set the cover").click()
    expect(page.locator("#art img")).to_be_visible()
    page.get_by_role("button", name="Write tags to the file").click()
    expect(page.locator("dialog .after").first).to_have_text("<b>House</b>")
    page.get_by_role("button", name="Write 1 file").click()
    expect(notice(page, "Wrote tags to 1 file.")).to_be_visible()
    written = mediafile.MediaFile(own_music / "Charlie.flac")
    assert (written.genre, len(written.images)) == ("<b>House</b>", 1)
    assert mediafile.MediaFile(own_music / "Alfa.flac").genre == "House"
