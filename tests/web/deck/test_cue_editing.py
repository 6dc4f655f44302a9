"""Cues, tags and approval on the track page, with a slow network and a second tab."""

import re

import pytest
from playwright.sync_api import expect

from tests.web.deck.driving import open_deck, seek
from tests.web.driving import all_saved, notice, server_down, slow_down, stalled

pytestmark = pytest.mark.browser

VIEW_SECONDS = 12


@pytest.fixture
def deck(page, copy):
    open_deck(page, copy())
    slow_down(page)
    return page


def cues(page, copy, *fields):
    all_saved(page)
    return [tuple(cue[field] for field in fields) if len(fields) > 1 else cue[fields[0]] for cue in copy()["cues"]]


def drag(page, playhead, start, end):
    """Along the row of flags, from one time to another."""
    box = page.locator("#detail").bounding_box()
    start_x, end_x = (box["x"] + box["width"] * (0.5 + (at - playhead) / VIEW_SECONDS) for at in (start, end))
    page.mouse.move(start_x + 2, box["y"] + 24)
    page.mouse.down()
    page.mouse.move(end_x + 2, box["y"] + 24, steps=3)
    page.mouse.up()


def test_a_cue_is_dragged_nudged_and_recoloured(deck, press, copy):
    seek(deck, 5.25)
    press("1")
    drag(deck, 5.25, 5.25, 7.2)
    assert cues(deck, copy, "seconds") == [7.25]

    press("Alt+ArrowRight", "Alt+ArrowRight", "s", "Alt+ArrowLeft")
    assert cues(deck, copy, "seconds") == [pytest.approx(8.245)]

    deck.get_by_label("Colour of the hot cue").select_option(label="Blue")
    assert cues(deck, copy, "colour") == ["#305aff"]
    expect(deck.locator(".pad.filled")).to_have_css("color", "rgb(255, 255, 255)")


def test_a_loop_is_resized_in_beats(deck, press, copy):
    seek(deck, 5.25)
    press("l", "m", "Alt+ArrowUp")
    length = deck.get_by_label("Beats in the loop")
    expect(length).to_have_value("8")
    length.fill("1/2")
    press("Enter")
    assert cues(deck, copy, "end_seconds") == [5.5]

    drag(deck, 5.25, 5.5, 6.8)
    expect(length).to_have_value("3")
    assert cues(deck, copy, "seconds", "end_seconds") == [(5.25, 6.75)]


def test_cues_move_with_the_grid_and_one_undo_takes_both_back(deck, press, copy):
    seek(deck, 5.25)
    press("1", ".", ".", "ArrowRight", "ArrowRight", "2", "Shift+Enter")
    expect(notice(deck, "Approved")).to_be_visible()
    assert cues(deck, copy, "seconds") == pytest.approx([5.26, 5.76])

    press("Control+z")
    expect(deck.locator("#cues li").first).to_contain_text("0:05.25")
    assert copy()["grid"]["segments"][0]["start_seconds"] == 0.25


def test_an_approval_that_is_pressed_during_an_undo_follows_it_once(deck, press, copy):
    seek(deck, 5.25)
    press("1", "2")
    all_saved(deck)
    revision = copy()["revision"]

    with stalled(deck, "**/api/activity/*/undo"):
        press("Control+z", "Shift+S", "o", "Shift+Enter", "Shift+Enter", "3")

    expect(notice(deck, "Approved")).to_be_visible()
    expect(deck.locator(".pad.filled").last).to_contain_text("C")
    seconds = dict(cues(deck, copy, "pad", "seconds"))
    assert (sorted(seconds), seconds[0]) == ([0, 2], 5.25)
    assert copy()["grid"]["segments"][0]["start_seconds"] != 0.25
    assert copy()["revision"] == revision + 3


def test_undo_takes_back_only_this_tabs_cue(deck, other_tab, press, copy):
    open_deck(other_tab, copy())
    press("1")
    all_saved(deck)
    other_tab.keyboard.press("2")
    other_tab.keyboard.press("3")
    expect(deck.locator("#cues li")).to_have_count(3)
    press("z")
    expect(other_tab.locator("#cues li")).to_have_count(2)
    assert sorted(cues(deck, copy, "pad")) == [1, 2]


def test_two_tabs_keep_both_edits_and_typed_text_outlives_an_outage(deck, other_tab, press, copy, failed_requests):
    failed_requests.append("ERR_FAILED")
    open_deck(other_tab, copy())
    deck.get_by_label("My tags", exact=True).fill("opener")
    for label, text in (("Album", "Live"), ("My tags", "vinyl")):
        other_tab.get_by_label(label, exact=True).fill(text)
        other_tab.keyboard.press("Enter")
    expect(deck.get_by_label("Album", exact=True)).to_have_value("Live")
    with server_down(deck):
        deck.get_by_label("Comment", exact=True).fill("Warm")
        deck.get_by_label("Genre", exact=True).fill("Dub")
        press("Enter")
    all_saved(deck)
    saved = copy()
    assert [saved[field] for field in ("album", "comment", "genre")] == ["Live", "Warm", "Dub"]
    assert sorted(saved["labels"]) == ["opener", "vinyl"]


def test_a_fast_hand_names_two_cues_and_deletes_one(deck, press, copy):
    press("1", "Shift+ArrowRight", "2")
    names = deck.get_by_label(re.compile("^Name of"))
    names.first.fill("Intro")
    press("Tab", "Tab", "Tab", "Tab")
    deck.keyboard.type("Drop")
    press("Enter")
    assert cues(deck, copy, "name") == ["Intro", "Drop"]

    deck.get_by_label(re.compile("^Delete the hot cue")).first.dblclick()
    expect(notice(deck, "Deleted cue A")).to_be_visible()
    assert cues(deck, copy, "name") == ["Drop"]


def test_keys_go_to_the_deck_after_a_click_and_back_asks_about_corrections(page, press, copy):
    page.goto("/library")
    page.locator(f"a[href$='{copy()['id']}']").click()
    expect(page.locator("#bpm")).to_have_value("120.00")
    page.get_by_label("4 of 5").click()
    press("ArrowRight", "h")
    expect(page.locator("#clock")).to_have_text("0:00.25")
    page.go_back()
    page.get_by_role("dialog", name="Drop your corrections?").get_by_role("button", name="Cancel").click()
    expect(page.locator("#bpm")).to_have_value("60.00")
    all_saved(page)
    assert copy()["rating"] == 4

    press("z")
    page.get_by_role("button", name="Withdraw approval").click()
    expect(notice(page, "no longer approved")).to_be_visible()
    assert copy()["approval"] is None


def test_on_a_phone_the_rating_tags_and_cues_come_before_the_grid(page, track):
    page.set_viewport_size({"width": 390, "height": 844})
    open_deck(page, track("cafe"))
    parts = (page.get_by_label("4 of 5"), page.get_by_label("My tags", exact=True), page.locator("#no-cues"))
    tops = [part.bounding_box()["y"] for part in (*parts, page.locator("#bpm"))]
    assert tops == sorted(tops)
    assert tops[2] < 844
