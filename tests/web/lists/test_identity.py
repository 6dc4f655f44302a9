"""The cursor and the ticks stay on their tracks, and never outlive what the list shows."""

import pytest
from playwright.sync_api import expect

from tests.web.driving import NAMES, all_saved, notice, open_list, row, stalled, titles

pytestmark = pytest.mark.browser


def ticked(page):
    return page.locator(".track-row[aria-selected=true] .title-cell a")


def test_tracks_that_leave_a_saved_search_lose_their_ticks(page, press, site, dozen):
    search = site.post("/api/crates", {"name": "House", "search": "genre=House"})
    open_list(page, f"/library/crates/{search['id']}")
    press("x", "Shift+ArrowDown", "t")
    page.get_by_role("dialog").get_by_label("Genre", exact=True).fill("Dub")
    press("Enter", "Home", "x", "5")
    expect(notice(page, "5 stars")).to_be_visible()
    assert [track["title"] for track in site.tracks() if track["rating"]] == ["Charlie"]


def test_the_cursor_follows_a_track_whose_edit_moves_it(page, press, dozen):
    open_list(page, "/library?sort=artist")
    press("e", "Tab", *"Zed", "Enter")
    expect(titles(page).last).to_have_text("Alfa")
    press("Shift+Delete")
    expect(page.get_by_role("dialog").get_by_role("heading")).to_have_text("Delete “Alfa”?")


def test_a_track_that_another_tab_removes_leaves_the_selection(library, other_tab, press):
    press("x", "Shift+ArrowDown", "Shift+ArrowDown")
    open_list(other_tab, "/library?q=bravo")
    other_tab.keyboard.press("x")
    other_tab.get_by_role("button", name="Delete").click()
    other_tab.get_by_role("button", name="Remove from the library").click()
    expect(ticked(library)).to_have_text(["Alfa", "Charlie"])
    expect(library.locator("#selected")).to_have_text("2 selected")


def test_sorting_keeps_the_ticks_and_a_search_keeps_those_that_it_shows(library, press):
    press("x", "Shift+ArrowDown")
    library.get_by_role("button", name="Title", exact=True).click()
    expect(ticked(library)).to_have_text(["Bravo", "Alfa"])
    press("/", *"bra")
    expect(library.locator("#selected")).to_have_text("1 selected")


def test_all_but_one_are_dragged_to_a_crate(library, press, site):
    site.post("/api/crates", {"name": "Saturday"})
    press("Control+a", "x", "1")
    row(library, "Delta").locator(".duration-cell").drag_to(library.get_by_role("link", name="Saturday"))
    expect(notice(library, "now holds")).to_contain_text("11 tracks")


def test_back_returns_to_the_same_row_with_its_ticks(page, press, dozen):
    page.set_viewport_size({"width": 1200, "height": 400})
    open_list(page, "/library")
    press("End", "x", "ArrowUp", "Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Kilo")
    page.go_back()
    expect(ticked(page)).to_have_text(["Lima"])
    expect(page.locator(".cursor", has_text="Kilo")).to_be_in_viewport()


def test_keys_pressed_ahead_of_the_answers_act_on_the_list_that_was_asked_for(library, press, site, dozen):
    press("/", *"gol", "Enter", "x", "c", *"Late", "Enter", "4")
    expect(notice(library, "4 stars")).to_be_visible()
    (made,) = site.items("/api/crates")
    assert made["name"] == "Late"
    assert site.get(f"/api/crates/{made['id']}")["track_ids"] == [dozen["Golf"]]


def test_next_follows_the_list_that_a_track_was_opened_from(page, press, dozen):
    open_list(page, "/library?sort=-title")
    row(page, "Kilo").get_by_role("link").click()
    press("n")
    expect(page.get_by_role("heading", level=1)).to_have_text("Juliett")


def test_a_clicked_button_gives_the_keys_back_to_the_list(library, press):
    press("x")
    library.get_by_role("button", name="Tag", exact=True).click()
    library.get_by_role("button", name="Cancel").click()
    library.get_by_role("button", name="Switch between dark and light").click()
    press("Space")
    expect(library.get_by_label("Player", exact=True)).to_be_visible()


def test_escape_leaves_the_search_box_and_keeps_its_words(library, press):
    press("/", *"ech", "Escape", "x")
    expect(ticked(library)).to_have_text(["Echo"])


def test_a_new_genre_appears_in_its_filter(library, press):
    row(library, "Alfa").locator(".genre-cell").dblclick()
    press(*"Dub", "Enter")
    all_saved(library)
    library.get_by_role("combobox", name="Genre").select_option("Dub")
    expect(titles(library)).to_have_text(NAMES[:1])


def test_keys_pressed_before_the_page_has_loaded_keep_their_order(page, press, site, dozen):
    with stalled(page, "**/api/tracks?*"):
        page.goto("/library")
        press("/", *"gol", "Enter", "4", "e", "Tab", *"Ada", "Enter", "t", "Tab", "Tab", *"Dub", "Enter")
    expect(notice(page, "Changed 1 track")).to_be_visible()
    track = site.get(f"/api/tracks/{dozen['Golf']}")
    assert [track[name] for name in ("rating", "artist", "genre")] == [4, "Ada", "Dub"]
