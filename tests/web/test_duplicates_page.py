import pytest
from playwright.sync_api import expect

from tests.duplicates.songs import MUTED_AT, padded, song
from tests.support.audio import write_audio
from tests.web.driving import open_page

pytestmark = pytest.mark.browser


def test_an_upload_that_is_owned_already_is_merged_and_the_merge_undone(page, site, own_music, tmp_path):
    write_audio(own_music / "old.mp3", padded(song() / 2, 1), kbps=64, title="Night Bus")
    write_audio(own_music / "clean.wav", song(muted=[MUTED_AT]))
    site.scan(own_music)
    site.drain()
    (old,) = site.tracks(q="night bus")
    site.post(f"/api/tracks/{old['id']}/cues", {"seconds": 5, "pad": 0})

    open_page(page, "/library/transfer")
    page.locator("#drop-zone input").first.set_input_files(write_audio(tmp_path / "bought.aiff", song()))
    expect(page.locator("#uploads")).to_contain_text("You own this already, as old.mp3. This file is the better one.")
    (bought,) = site.tracks(q="bought")

    page.get_by_role("link", name="Duplicates").click()
    rows = page.locator(".duplicate")
    expect(rows).to_contain_text(["bought.aiff", "old.mp3"])
    page.get_by_role("button", name="Keep bought.aiff").click()
    page.get_by_role("button", name="Merge", exact=True).dblclick()
    expect(page.locator("#notices")).to_contain_text("Merged 1 copy, with 1 cue.")
    expect(rows).to_have_count(0)
    (cue,) = site.get(f"/api/tracks/{bought['id']}")["cues"]
    assert cue["seconds"] == pytest.approx(4, abs=0.002)

    page.get_by_role("button", name="Undo").click()
    expect(rows).to_have_count(2)
    page.get_by_role("button", name="Versions").click()
    expect(rows.filter(has_text="clean.wav")).to_contain_text("differs at 0:10")
    page.go_back()
    expect(rows).to_have_count(2)

    open_page(page, f"/library/tracks/{bought['id']}")
    expect(page.locator("#owned")).to_contain_text("You own this already")
    expect(page.locator("#duplicates")).to_contain_text("clean.wav")
    page.close()
    site.drain()
    site.finish(site.post("/api/deletions", {"track_ids": [bought["id"]], "delete_files": True}))
