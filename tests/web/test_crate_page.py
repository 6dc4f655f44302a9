import pytest
from playwright.sync_api import expect

from tests.web.driving import titles

pytestmark = pytest.mark.browser


def test_a_set_is_built_ordered_and_handed_to_the_club_export(page, press, site):
    page.goto("/library?kind=track&sort=bpm")
    expect(titles(page)).to_have_count(3)
    press("x", "Shift+ArrowDown", "c")
    page.get_by_label("Name of the new crate").fill("Friday")
    press("Enter")
    crate = page.get_by_role("navigation").get_by_role("link", name="Friday")
    page.locator(".track-rows .duration-cell").last.drag_to(crate)
    expect(page.get_by_text("now holds 3 tracks")).to_be_visible()
    crate.click()
    expect(titles(page)).to_have_text(["Café Noir", "Полночь", "Long Way"])
    expect(page.locator("#total")).to_have_text("3 tracks · 1:33")
    expect(page.locator(".tempo-step")).to_have_text(["124", "128", "140"])

    press("x", "Alt+ArrowDown", "Alt+ArrowDown")
    expect(titles(page)).to_have_text(["Полночь", "Long Way", "Café Noir"])
    page.locator(".track-rows .duration-cell").nth(1).drag_to(titles(page).first, target_position={"x": 5, "y": 1})
    expect(page.locator(".tempo-step")).to_have_text(["140", "128", "124"])
    press("Delete")
    expect(titles(page)).to_have_text(["Long Way", "Полночь"])
    assert len(site.tracks(kind="track")) == 3

    crate_id = page.url.rpartition("/")[2]
    page.get_by_role("link", name="Export for the club").click()
    expect(page.locator("#club select").first).to_have_value(crate_id)
    page.close()
    site.call("DELETE", f"/api/crates/{crate_id}")


def test_a_saved_search_in_a_folder_follows_its_filters(page, press, site):
    page.goto("/library?q=zoe&bpm_min=130")
    page.get_by_role("button", name="New folder").click()
    page.get_by_label("Name").fill("Gigs")
    press("Enter")
    page.get_by_role("button", name="Save search").click()
    page.get_by_label("In folder").select_option(label="Gigs")
    page.get_by_label("Name").fill("Quick Zoë")
    press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Quick Zoë")
    expect(titles(page)).to_have_text(["Long Way"])

    page.get_by_role("link", name="Change the filters").click()
    expect(page.get_by_label("Lowest BPM")).to_have_value("130")
    page.get_by_label("Lowest BPM").fill("120")
    page.get_by_role("button", name="Update the saved search").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Quick Zoë")
    expect(titles(page)).to_have_text(["Café Noir", "Long Way"])

    page.locator("#crate-tree").get_by_role("link", name="Gigs").click()
    expect(page.locator("#contents")).to_have_text("Quick Zoë")
    page.get_by_role("button", name="Delete this folder").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_text("No crates yet")).to_be_visible()
