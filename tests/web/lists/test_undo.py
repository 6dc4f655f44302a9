import pytest
from playwright.sync_api import expect

from tests.web.driving import NAMES, all_saved, go_to, notice, open_list, row, titles

pytestmark = pytest.mark.browser


def ratings(site):
    return {track["title"]: track["rating"] for track in site.tracks() if track["rating"]}


def test_an_emptied_crate_comes_back_from_its_notice(page, press, crate):
    open_list(page, f"/library{crate}")
    press("Control+a", "Backspace")
    notice(page, "Took 12 tracks out of “Friday”").get_by_role("button", name="Undo").click()
    expect(titles(page)).to_have_text(NAMES)


def test_ctrl_z_undoes_this_tabs_action_and_not_another_tabs_later_one(library, other_tab, press, site):
    press("ArrowDown", "2")
    all_saved(library)
    open_list(other_tab, "/library?q=bravo")
    for key in ("x", "4"):
        other_tab.keyboard.press(key)
    expect(notice(other_tab, "4 stars")).to_be_visible()
    go_to(library, "Albums")
    press("Meta+z")
    expect(library.get_by_role("button", name="Redo")).to_be_visible()
    assert ratings(site) == {"Bravo": 4}


def test_quick_undos_and_a_redo_take_their_turn_behind_the_writes(library, press, site):
    press("ArrowDown", "1", "2", "3", "Control+z", "Control+z", "Control+Shift+z")
    expect(library.get_by_role("button", name="Redo").last).to_be_visible()
    expect(library.locator(".notice").last.get_by_role("button", name="Undo")).to_be_visible()
    assert ratings(site) == {"Alfa": 2}


def test_an_old_action_is_undone_from_activity_and_what_changed_since_is_named(library, press, site, dozen):
    press("x", "Shift+ArrowDown", "3")
    expect(notice(library, "Gave 2 tracks 3 stars")).to_be_visible()
    site.call("PATCH", f"/api/tracks/{dozen['Bravo']}", json={"rating": 5})
    go_to(library, "Activity")
    library.locator(".action").nth(1).get_by_role("button").click()
    notice(library, "changed since").get_by_role("button", name="Show").click()
    expect(library.get_by_role("dialog").get_by_role("link")).to_contain_text(["Bravo"])
    assert ratings(site) == {"Bravo": 5}


def test_a_removal_to_the_trash_is_undone_with_its_file(library, press, own_music):
    press("x", "Shift+Delete")
    library.get_by_label("Also move the files").check()
    library.get_by_role("button", name="Move to the trash").click()
    expect(notice(library, "Moved 1 file to the trash")).to_be_visible()
    expect(titles(library)).to_have_text(NAMES[1:])
    press("Control+z")
    expect(row(library, "Alfa")).to_be_visible()
    assert (own_music / "Alfa.flac").exists()


def test_a_crate_is_shown_as_it_was_and_put_back(page, press, site, crate):
    open_list(page, f"/library{crate}")
    press("ArrowDown", "Backspace", "Backspace")
    all_saved(page)
    page.get_by_role("button", name="Show it as it was earlier").click()
    page.get_by_role("dialog").get_by_role("link").nth(1).click()
    expect(titles(page)).to_have_text(NAMES[1:])
    assert len(site.get(f"/api{crate}")["track_ids"]) == 10
    page.get_by_role("button", name="Put it back like this").click()
    expect(page.get_by_role("link", name="Export for the club")).to_be_visible()
    expect(titles(page)).to_have_text(NAMES[1:])


def test_a_deleted_crate_returns_from_the_trash(page, crate, failed_requests):
    failed_requests.append(404)  # The crate's page may refresh once more before it is left.
    open_list(page, f"/library{crate}")
    page.get_by_role("button", name="Delete this crate").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Tracks")
    go_to(page, "Trash")
    page.get_by_role("button", name="Restore Friday").first.click()
    go_to(page, "Friday")
    expect(titles(page)).to_have_text(NAMES)
