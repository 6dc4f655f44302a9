"""What a redraw keeps, and a list far longer than any that a test could scan."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.web.driving import open_list, open_page, titles

pytestmark = pytest.mark.browser

DRAW_FIELDS = """async (values) => {
    const load = (name) => import(`${document.body.dataset.release}/js/lib/${name}.js`);
    const [{ draw }, { h }] = await Promise.all(["draw", "dom"].map(load));
    const field = ([key, value]) => h("p", { key }, h("input", { value, "aria-label": key }));
    draw(document.querySelector("main"), values.map(field));
}"""


def test_a_redraw_that_moves_a_field_keeps_its_focus_text_and_caret(page, press):
    open_page(page, "/library/activity")
    page.evaluate(DRAW_FIELDS, [["a", "1"], ["b", "2"], ["c", ""]])
    page.get_by_label("c", exact=True).click()
    press(*"tped", *["ArrowLeft"] * 3)
    page.evaluate(DRAW_FIELDS, [["c", "from elsewhere"], ["d", "4"], ["a", "one"]])
    press("y")
    assert page.locator("main input").evaluate_all("all => all.map(({ value }) => value)") == ["typed", "4", "one"]


def test_end_goes_to_the_last_of_100_000_rows_and_loads_only_those_near_it(page, press, site, dozen):
    (model,), ids, asked_for = site.tracks(q="alfa"), [f"{number:032}" for number in range(100_000)], []

    def answer_with(route, some):
        asked_for.extend(some)
        items = [model | {"id": id, "title": f"Track {int(id) + 1}"} for id in some]
        route.fulfill(json={"items": items, "total": len(ids), "next_cursor": None})

    page.route("**/api/tracks?limit=100", lambda route: answer_with(route, ids[:100]))
    page.route("**/api/track-order", lambda route: route.fulfill(json={"track_ids": ids, "shared_ids": []}))
    page.route("**/api/track-rows?*", lambda r: answer_with(r, parse_qs(urlsplit(r.request.url).query)["track_id"]))
    open_list(page, "/library")
    press("End", "x")
    expect(page.locator(".track-row[aria-selected=true]", has_text="Track 100000")).to_be_in_viewport()
    assert titles(page).count() < 40
    assert len(set(asked_for)) < 300
