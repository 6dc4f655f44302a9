import pytest
from playwright.sync_api import expect

from tests.support.audio import write_beat
from tests.web.deck.driving import open_deck

pytestmark = pytest.mark.browser


def test_a_tempo_range_recounts_a_cued_track_only_once_its_offer_is_taken(page, site, own_music, request):
    write_beat(own_music / "cued.flac", bpm=132, seconds=14)
    library_id = site.scan(own_music)
    site.drain()
    (track,) = site.tracks(library_id=library_id)
    site.post(f"/api/tracks/{track['id']}/cues", {"seconds": 2})
    request.addfinalizer(lambda: site.call("PUT", "/api/analysis/settings", json={"tempo_range": None}))

    page.goto("/library/analysis")
    page.get_by_role("button", name="Tempo range").click()
    page.get_by_role("dialog").get_by_label("From").fill("60")
    page.get_by_role("dialog").get_by_label("To", exact=True).fill("119")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("counted from 60 to 119").first).to_be_attached()
    site.post("/api/jobs", {"track_ids": [track["id"]]})
    site.drain()

    page.goto("/library/analysis?offered=true")
    expect(page.locator("#total")).to_have_text("1 track")
    page.get_by_role("button", name="Choose all that match").click()
    expect(page.get_by_role("button", name="Take the newer grids")).to_be_visible()

    open_deck(page, track)
    expect(page.locator("#offer")).to_contain_text("66 BPM")
    page.get_by_role("button", name="Try it").click()
    expect(page.locator("#bpm")).to_have_value("66.00")
    page.get_by_role("button", name="Take the newer").click()
    expect(page.locator("#offer")).to_be_hidden()
    taken = site.get(f"/api/tracks/{track['id']}")
    assert (taken["bpm"], taken["approval"], [cue["seconds"] for cue in taken["cues"]]) == (66, None, [2])
