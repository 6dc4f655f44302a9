import pytest
from playwright.sync_api import expect

from tests.web.driving import go_to, open_list, row, titles

pytestmark = pytest.mark.browser


def playing(page):
    return page.locator("#player .names a")


def headings(page):
    return page.locator(".head [data-column]")


def test_the_player_goes_through_its_list_while_the_user_is_on_another_page(page, press, dozen):
    open_list(page, "/library?sort=-title")
    press("End", "ArrowUp", "ArrowUp", "Space")
    go_to(page, "Albums")
    expect(page.get_by_role("heading", level=1)).to_have_text("Albums")
    expect(playing(page)).to_have_text("Alfa")


def test_space_pauses_the_track_that_the_player_has_gone_on_to(library, press):
    press("End", "ArrowUp", "Space")
    expect(playing(library)).to_have_text("Lima")
    press("Space")
    expect(playing(library)).to_have_text("Lima")


def test_the_player_lets_go_of_a_track_that_is_deleted(library, press):
    press("End", "Space")
    expect(playing(library)).to_have_text("Lima")
    press("Shift+Delete")
    library.get_by_role("button", name="Remove from the library").click()
    expect(library.locator("#player")).to_be_hidden()


def test_chosen_columns_and_their_widths_outlive_a_reload(library):
    library.get_by_role("button", name="Choose the columns").click()
    dialog = library.get_by_role("dialog")
    for name in ("Format", "Bitrate", "Added", "Record label", "Comment", "Cues"):
        dialog.get_by_label(name, exact=True).check()
    dialog.get_by_label("Album").uncheck()
    dialog.get_by_role("button", name="Show them").click()
    artist = library.locator(".head .artist-cell")
    before, edge = artist.bounding_box()["width"], library.get_by_label("Width of Artist").bounding_box()
    library.mouse.move(edge["x"] + 2, edge["y"] + 9)
    library.mouse.down()
    library.mouse.move(edge["x"] + 82, edge["y"] + 9, steps=3)
    library.mouse.up()

    library.reload()
    expect(row(library, "Alfa").locator(".format-cell")).to_have_text("FLAC")
    expect(headings(library).filter(has_text="Album")).to_have_count(0)
    assert artist.bounding_box()["width"] == pytest.approx(before + 80, abs=1)
    library.get_by_role("button", name="Comment", exact=True).click()
    expect(library.locator(".head [aria-sort]")).to_have_text("Comment")
    expect(titles(library)).to_have_count(12)


def test_a_double_click_on_a_star_gives_that_many_stars(library, site, dozen):
    row(library, "Delta").locator(".star").nth(3).dblclick()
    expect(library.get_by_text("Gave “Delta” 4 stars")).to_be_visible()
    assert site.get(f"/api/tracks/{dozen['Delta']}")["rating"] == 4
