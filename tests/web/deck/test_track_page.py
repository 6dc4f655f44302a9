import re

import numpy as np
import pytest
from playwright.sync_api import expect

from slipmat_shared.media.decode import Decoder
from tests.support.audio import RATE, write_tone
from tests.support.waiting import eventually
from tests.web.deck.driving import GRID, open_deck, seek
from tests.web.driving import all_saved, stalled

pytestmark = pytest.mark.browser

LISTEN_IN = """
window.heard = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when) {
  heard.push({ when, left: this.buffer.getChannelData(0).slice() });
  start.call(this, when);
};
"""


def hear(page, seconds):
    """The left channel of what the deck has sent to the speakers, once there is enough."""
    slices = int(seconds * 10) + 3
    eventually(lambda: page.evaluate("heard.length") >= slices)
    samples = page.evaluate("n => heard.slice(0, n).flatMap(slice => [...slice.left]).join()", slices)
    return np.array(samples.split(","), float)[: int(seconds * RATE)]


def decoded(path):
    with Decoder(path) as decoder:
        return np.concatenate([block[:, 0].copy() for block in decoder.blocks()])


@pytest.mark.parametrize("words", ["cafe", "пол", "long"])
def test_a_seek_plays_exactly_the_samples_that_analysis_saw_there(page, press, track, records, words):
    page.add_init_script(LISTEN_IN)
    open_deck(page, track(words))
    seek(page, 17.75)  # just before the end of a block
    press("Space")
    heard, start = hear(page, 0.4), round(17.75 * RATE)
    np.testing.assert_allclose(heard, decoded(records / track(words)["path"])[start : start + len(heard)], atol=1e-4)
    expect(page.locator("#clock")).to_have_text(re.compile(r"0:(1[89]|[23]\d)"))


def test_clicks_fall_on_the_grid_and_a_loop_repeats_one_beat(page, press, copy, records):
    page.add_init_script(LISTEN_IN)
    open_deck(page, copy())
    page.get_by_label("Beats in a loop").select_option("1")
    press(*["ArrowRight"] * 3, "l", "c", "Space")
    heard, start, end = hear(page, 1.1), round(1.25 * RATE), round(1.75 * RATE)
    music = np.resize(decoded(records / "a.mp3")[start:end], len(heard))
    clicking = np.flatnonzero(abs(heard - 0.55 * music) > 0.002)
    onsets = clicking[np.diff(clicking, prepend=-RATE) > RATE / 10]
    np.testing.assert_allclose(onsets, np.arange(3) * (end - start), atol=2)


def test_a_review_needs_no_mouse_and_leads_to_the_most_doubtful_track(page, press, site, copy):
    before = copy()
    open_deck(page, before)
    press("h")
    expect(page.locator("#bpm")).to_have_value("60.00")
    press("z", "b", *"3/2", "Enter")
    expect(page.locator("#bpm")).to_have_value("180.00")
    press("b", *"100", "Enter")
    seek(page, 10.1)
    press("Shift+D", ".", ".", ">", "k", *"abm", "Enter")
    expect(page.locator("#key")).to_have_text("1AG# minor")
    assert copy()["revision"] == before["revision"]

    press("Enter")
    doubtful = next(t for t in site.tracks(sort="confidence", kind="track") if t["id"] != before["id"])
    expect(page).to_have_url(re.compile(doubtful["id"]))
    expect(page.get_by_role("heading", level=1)).to_have_text(doubtful["title"])
    after = copy()
    assert (after["bpm"], after["key"], after["review"]) == (100, "G# minor", "reviewed")
    assert after["grid"]["segments"] == [GRID | {"start_seconds": pytest.approx(0.511), "bpm": 100}]
    page.go_back()
    expect(page.locator("#verdict")).to_contain_text("Approved by owner")


def test_a_tempo_marker_changes_only_what_follows_it(page, press, copy):
    with stalled(page, "**/api/crates?*"):  # An approval must outlast the wait for the sidebar.
        open_deck(page, copy())
        press("Shift+ArrowRight", "g", "b", *"130", "Enter", "Shift+Enter")
    expect(page.get_by_text("Approved “Café Noir”")).to_be_visible()
    assert copy()["grid"]["segments"] == [GRID, GRID | {"start_seconds": 15.75, "bpm": 130, "beat_in_bar": 4}]


def test_an_edit_from_another_tab_refuses_the_review_and_keeps_the_corrections(
    page, press, site, copy, failed_requests
):
    failed_requests.append(409)
    before = copy()
    open_deck(page, before)
    press("x")
    site.post(f"/api/tracks/{before['id']}/review", {"expected_revision": before["revision"], "key": "3B"})
    press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("changed in another tab")
    assert copy()["bpm"] == before["bpm"]

    expect(page.locator("#key")).to_contain_text("3B")
    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.get_by_text("Approved “Café Noir”")).to_be_visible()
    assert (copy()["bpm"], copy()["camelot"]) == (240, "3B")


def test_cues_snap_to_the_grid_and_quick_edits_are_all_saved(page, press, copy):
    open_deck(page, copy())
    seek(page, 5.1)
    press("1", "Shift+ArrowRight", "m", "l", "2", "l", "ArrowRight", "3")
    expect(page.locator("#cues li")).to_have_count(4)
    expect(page.locator("#history li").first).to_contain_text("Cue C")
    press("z")
    expect(page.locator("#cues li")).to_have_count(3)
    page.get_by_label("My tags", exact=True).fill("opener, vinyl")
    page.get_by_label("Title", exact=True).fill("Café Blanc")
    page.get_by_label("4 of 5").check()
    page.get_by_label("aqua").check()
    all_saved(page)
    saved = copy()

    assert (saved["title"], saved["rating"], saved["labels"]) == ("Café Blanc", 4, ["opener", "vinyl"])
    cues = [(cue["pad"], cue["seconds"], cue["end_seconds"]) for cue in saved["cues"]]
    assert sorted(cues, key=str) == [(0, 5.25, None), (1, 20.75, 22.75), (None, 20.75, None)]
    page.get_by_label("Use the file's title").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Café Noir")


def test_what_to_play_next_shows_its_reasons_and_the_report_downloads(page, site, track):
    subject = track("cafe")
    open_deck(page, subject)
    best = site.get(f"/api/tracks/{subject['id']}/next")["items"][0]
    expect(page.locator(".match").first).to_contain_text(best["title"])
    expect(page.locator(".match").first).to_contain_text(" · ".join(best["reasons"]))
    expect(page.locator("#musical")).to_contain_text(re.compile(r"BPM Predicted · \d+% sure"))
    with page.expect_download() as download:
        page.get_by_role("link", name="Full report").click()
    assert download.value.suggested_filename == "Café Noir.json"


def test_a_track_without_a_beat_gets_its_first_grid_from_a_typed_tempo(page, press, site, own_music):
    write_tone(own_music / "drone.flac", 3)
    (drone,) = site.tracks(library_id=site.scan(own_music))
    site.drain()
    page.goto(f"/library/tracks/{drone['id']}")
    expect(page.locator("#musical")).to_contain_text("TempoNone found")
    press("d", "h", ",", "g", "ArrowRight", "b", *"1000", "Enter")
    expect(page.get_by_text("A tempo is from 20 to 999 BPM.").last).to_be_visible()
    press("b", *"90", "Enter", "Shift+Enter")
    expect(page.locator("#status")).to_have_text("Reviewed")
    assert site.get(f"/api/tracks/{drone['id']}")["grid"]["segments"] == [GRID | {"start_seconds": 0.5, "bpm": 90}]
