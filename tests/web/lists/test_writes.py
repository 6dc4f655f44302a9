"""Only what changed is sent, in order and once, and typed text is never dropped."""

import pytest
from playwright.sync_api import expect

from tests.web.driving import (
    NAMES,
    all_saved,
    go_to,
    notice,
    open_list,
    open_page,
    row,
    server_down,
    slow_down,
    stalled,
    titles,
)

pytestmark = pytest.mark.browser


def warnings(page):
    """A load that was on its way when the server went down shows an alert too, so they are not found by that role."""
    return page.get_by_role("complementary", name="Warnings")


def saved_order(site, crate):
    return [track["title"] for track in site.items(f"/api{crate}/tracks")]


def test_ten_quick_moves_take_one_track_ten_places(page, press, site, crate):
    open_list(page, f"/library{crate}")
    press("ArrowDown", *["Alt+ArrowDown"] * 10)
    all_saved(page)
    expected = [*NAMES[1:11], "Alfa", "Lima"]
    assert saved_order(site, crate) == expected
    expect(titles(page)).to_have_text(expected)


def test_a_move_from_a_tab_that_is_behind_keeps_the_other_tabs_work(page, other_tab, press, site, crate):
    open_list(page, f"/library{crate}")
    open_list(other_tab, f"/library{crate}")
    with stalled(page, "**/entries/move"):
        press("ArrowDown", "Alt+ArrowDown")
        for key in ("End", "Backspace"):
            other_tab.keyboard.press(key)
        expect(notice(other_tab, "Took “Lima” out")).to_be_visible()
    expected = ["Bravo", "Alfa", *NAMES[2:11]]
    for tab in (page, other_tab):
        expect(titles(tab)).to_have_text(expected)
    assert saved_order(site, crate) == expected


def test_tab_goes_from_field_to_field_while_each_is_saved(library, press, site, dozen):
    press("e", *"One", "Tab", *"Two", "Tab", *"Three", "Enter")
    all_saved(library)
    track = site.get(f"/api/tracks/{dozen['Alfa']}")
    assert [track[name] for name in ("title", "artist", "album")] == ["One", "Two", "Three"]


def test_typing_outlives_another_tabs_edit_of_the_same_track(library, other_tab, press, site, dozen):
    press("e", *"Alfa M")
    open_list(other_tab, "/library?q=alfa")
    for key in ("x", "3"):
        other_tab.keyboard.press(key)
    expect(notice(other_tab, "3 stars")).to_be_visible()
    press(*"ix", "Enter")
    expect(row(library, "Alfa Mix").get_by_role("img", name="3 of 5")).to_be_visible()


def test_edits_made_while_the_server_is_down_are_saved_when_it_is_back(library, press, site, dozen, failed_requests):
    failed_requests.append("ERR_FAILED")
    with server_down(library):
        press("e", *"Kept", "Enter", "ArrowDown", "2")
        expect(warnings(library)).to_contain_text("2 changes are not saved yet")
    expect(titles(library).filter(has_text="Kept")).to_be_visible()
    all_saved(library)
    assert site.get(f"/api/tracks/{dozen['Bravo']}")["rating"] == 2


def test_a_reload_keeps_text_that_was_still_being_typed(library, press, site, dozen, failed_requests):
    failed_requests.append("ERR_FAILED")
    library.on("dialog", lambda question: question.accept())
    with server_down(library, f"**/api/tracks/{dozen['Alfa']}"):
        press("e", *"Kept")
        library.reload()
        expect(warnings(library)).to_contain_text("1 change is not saved yet")
    expect(titles(library).filter(has_text="Kept")).to_be_visible()


def test_a_link_in_the_sidebar_saves_the_text_that_was_being_typed(library, press, site, dozen):
    press("e", *"Kept")
    go_to(library, "Albums")
    expect(notice(library, "Changed the title")).to_be_visible()
    assert site.get(f"/api/tracks/{dozen['Alfa']}")["title"] == "Kept"


def test_a_write_whose_answer_is_lost_is_done_once(library, press, site, failed_requests):
    failed_requests.append("ERR_FAILED")
    lost = []

    def lose_the_first_answer(route):
        if route.request.method != "POST" or lost:
            return route.fallback()
        lost.append(route.fetch().status)
        return route.abort()

    library.route("**/api/crates", lose_the_first_answer)
    library.get_by_role("button", name="New crate").click()
    press(*"Once", "Enter")
    expect(notice(library, "Made “Once”")).to_be_visible()
    assert lost == [201]
    assert [crate["name"] for crate in site.items("/api/crates")] == ["Once"]


def test_refused_text_stays_marked_and_leaving_asks_first(library, press, failed_requests):
    failed_requests.append(422)
    press("e")
    field = library.get_by_label("Title of Alfa")
    field.fill("x" * 5000)
    press("Enter")
    expect(field).to_have_attribute("aria-invalid", "true")
    go_to(library, "Albums")
    library.get_by_role("dialog", name="Leave without saving?").get_by_role("button", name="Cancel").click()
    expect(field).to_have_value("x" * 5000)


def test_a_double_click_opens_one_dialog_and_adds_one_library(page, site, own_music):
    open_page(page, "/library/transfer")
    slow_down(page)
    page.get_by_role("button", name="New crate").dblclick()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.locator("#new-library").get_by_label("Folder on the server").fill(f"{own_music} ")
    page.get_by_role("button", name="Add library").dblclick()
    expect(page.locator(".library", has_text=str(own_music))).to_contain_text("Last scan")
    expect(page.locator(".notice.bad")).to_have_count(0)


def test_a_form_keeps_its_draft_from_page_to_page(page):
    open_page(page, "/library/transfer")
    page.locator("#new-library").get_by_label("Folder on the server").fill("/half/typed")
    go_to(page, "Videos")
    page.get_by_role("link", name="Add a library").click()
    expect(page.locator("#new-library").get_by_label("Folder on the server")).to_have_value("/half/typed")
    expect(page.get_by_label("Holds")).to_have_value("movies")
