import re

import pytest
from playwright.sync_api import expect

from tests.library.pictures import write_video
from tests.support.audio import write_tone
from tests.web.driving import open_list, titles

pytestmark = pytest.mark.browser


def test_searching_and_filtering_live_in_the_url_and_back_undoes_each(page):
    page.goto("/")
    expect(titles(page)).to_have_count(4)
    page.keyboard.press("/")
    page.keyboard.type("ZOE")
    expect(titles(page)).to_have_text(["Café Noir", "Long Way"])
    page.get_by_label("Lowest BPM").fill("68")
    page.get_by_label("Highest BPM").fill("72")
    expect(page.get_by_text("No track matches")).to_be_visible()
    page.get_by_label("half and double").check()
    expect(titles(page)).to_have_text(["Long Way"])

    page.reload()
    expect(titles(page)).to_have_text(["Long Way"])
    for _ in range(3):
        page.go_back()
    expect(page).to_have_url(re.compile(r"/library\?q=ZOE$"))
    expect(page.get_by_label("Lowest BPM")).to_have_value("")
    expect(titles(page)).to_have_count(2)
    page.go_back()
    expect(titles(page)).to_have_count(4)


def test_a_key_is_found_in_any_notation_and_a_column_sorts_both_ways(page, track):
    page.goto("/library?kind=track")
    for order in (["Café Noir", "Полночь", "Long Way"], ["Long Way", "Полночь", "Café Noir"]):
        page.get_by_role("button", name="BPM", exact=True).click()
        expect(titles(page)).to_have_text(order)
    for name, notation in (("cafe", "open_key"), ("пол", "key"), ("long", "camelot")):
        page.get_by_label("Key", exact=True).fill(track(name)[notation])
        expect(titles(page)).to_have_text([track(name)["title"]])


def test_a_list_that_fails_says_why_and_can_be_tried_again(page, failed_requests):
    failed_requests.append(503)
    page.route("**/api/tracks?q=*", lambda route: route.fulfill(status=503, json={"detail": "The disk is full."}))
    page.goto("/library?q=horn")
    expect(page.get_by_role("alert")).to_contain_text("The disk is full.")
    page.unroute("**/api/tracks?q=*")
    page.get_by_role("button", name="Try again").dispatch_event("click")
    expect(titles(page)).to_have_text(["Air Horn"])


def test_mp3_aiff_and_alac_all_play_in_place(page, press):
    page.goto("/library?kind=track")
    expect(titles(page)).to_have_count(3)
    for title in titles(page).all_text_contents():
        press("ArrowDown", "Space", "ArrowRight")
        expect(page.get_by_label("Player", exact=True)).to_contain_text(re.compile(rf"{title}.*0:(1[6-9]|2\d) / 0:31"))


def test_tracks_appear_and_gain_a_waveform_while_the_page_is_open(page, site, own_music):
    page.goto("/library?q=newcomer")
    expect(page.get_by_text("No track matches")).to_be_visible()
    write_tone(own_music / "new.flac", title="Newcomer")
    site.scan(own_music)
    expect(titles(page)).to_have_text(["Newcomer"])
    expect(page.locator(".track-rows canvas")).not_to_have_attribute("width", "0")


def test_a_long_list_pages_keeps_few_rows_and_selects_all_but_one(page, press, site, own_music):
    for number in range(130):
        write_tone(own_music / f"{number}.wav", number, 0.05, title=f"Stab {number:03}")
    site.scan(own_music)
    site.post("/api/jobs/cancel")
    page.goto("/library?q=stab")
    expect(titles(page).first).to_have_text("Stab 000")
    press("Control+a", "x")
    expect(page.locator("#selected")).to_have_text("129 selected")
    press("t")
    page.get_by_label("Add to my tags").fill("short, sharp")
    press("Enter")
    expect(page.get_by_text("Changed 129 tracks.")).to_be_visible()
    assert [t["title"] for t in site.tracks(q="stab") if t["labels"] != ["short", "sharp"]] == ["Stab 000"]

    press("End")
    expect(titles(page).last).to_have_text("Stab 129")
    assert titles(page).count() < 40


def test_deleting_shows_each_verdict_and_takes_only_the_files_it_showed(page, press, site, own_music):
    doomed, gone = (write_tone(own_music / f"{n}.flac", n, 1, title=f"Doomed {n}") for n in range(2))
    site.scan(own_music)
    site.drain()
    gone.unlink()
    page.goto("/library?q=doomed")
    expect(titles(page)).to_have_count(2)
    press("Control+a", "Shift+Delete")
    page.get_by_label("Also move the files").check()
    expect(page.locator("dialog li")).to_have_text(["1.flacAlready missing", "0.flacGoes to the trash"])

    latecomer = write_tone(own_music / "late.flac", 5, 1, title="Doomed late")
    site.scan(own_music)
    page.get_by_role("button", name="Move to the trash").click()
    expect(titles(page)).to_have_text(["Doomed late"])
    expect(page.locator("dialog")).to_have_count(0)
    assert not doomed.exists()
    assert latecomer.exists()


def test_a_delete_that_would_be_refused_cannot_be_confirmed(page, press, site, own_music):
    only = write_tone(own_music / "only.flac", title="Unplugged")
    site.scan(own_music)
    site.drain()
    only.unlink()
    page.goto("/library?q=unplugged")
    expect(titles(page)).to_have_count(1)
    press("x", "Shift+Delete")
    page.get_by_label("Also move the files").check()
    expect(page.get_by_role("alert")).to_contain_text("None of the files is there")
    expect(page.get_by_role("button", name="Move to the trash")).to_be_disabled()


def test_albums_lead_to_their_tracks_and_videos_are_listed(page, site, own_music):
    write_video(own_music / "Night Drive (1999).mp4")
    site.post("/api/libraries", {"path": str(own_music), "type": "movies"})
    site.scan(own_music)
    page.goto("/library/albums")
    page.get_by_role("link", name="Test Pressing").click()
    expect(titles(page)).to_have_count(3)
    page.get_by_role("link", name="Videos").click()
    expect(page.locator("#videos li")).to_contain_text("64×64")
    page.get_by_role("button", name="Delete Night Drive").click()
    page.get_by_role("button", name="Remove from the library").click()
    expect(page.get_by_text("No videos yet")).to_be_visible()


def test_review_goes_through_the_list_that_it_was_started_from(page, press):
    open_list(page, "/library?q=zoe&sort=-bpm")
    press("r")
    expect(page.get_by_role("heading", level=1)).to_have_text("Long Way")
    press("n")
    expect(page.get_by_role("heading", level=1)).to_have_text("Café Noir")
    page.go_back()
    page.go_back()
    expect(titles(page)).to_have_text(["Long Way", "Café Noir"])
