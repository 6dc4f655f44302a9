import re

import pytest
from playwright.sync_api import expect

from tests.web.driving import open_list, titles

pytestmark = pytest.mark.browser


def test_the_box_completes_and_the_controls_edit_the_same_query(page, site, dozen):
    site.call("PATCH", f"/api/tracks/{dozen['Bravo']}", json={"genre": "Deep House", "energy": 7})
    box = open_list(page, "/library?kind=sample").get_by_role("combobox", name="Search")
    expect(box).to_have_value("kind:sample")

    box.press("End")
    box.press_sequentially(" gen")
    expect(page.get_by_role("option", name="genre:")).to_be_visible()
    box.press("Tab")
    expect(page.locator(".completions li")).to_have_text([re.compile("^House"), re.compile("^Deep House")])
    for key in ("ArrowUp", "Enter"):
        box.press(key)
    expect(box).to_have_value('kind:sample genre:"Deep House" ')
    expect(titles(page)).to_have_text(["Bravo"])

    box.fill("alfa OR bravo")
    expect(page.get_by_label("Tracks or samples")).to_have_value("")
    page.get_by_label("Lowest Energy").fill("5")
    page.get_by_label("Genre", exact=True).select_option("Deep House")
    expect(box).to_have_value('(alfa OR bravo) energy:5.. genre="Deep House"')
    expect(titles(page)).to_have_text(["Bravo"])

    box.fill("energy:3..8 barvo")
    expect(page.get_by_label("Highest Energy")).to_have_value("8")
    page.get_by_role("button", name="energy:3..8 bravo").click()
    expect(titles(page)).to_have_text(["Bravo"])
    page.get_by_role("button", name="Clear", exact=True).click()
    expect(titles(page)).to_have_count(12)
    expect(box).to_have_value("")
