"""Every page and dialog passes axe-core, in both themes and at both sizes."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.web.chromium import give_up
from tests.web.driving import open_page, titles

pytestmark = pytest.mark.browser

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
SIZES = {"laptop": {"width": 1366, "height": 768}, "phone": {"width": 390, "height": 780}}
RUN_AXE = """async () => (await axe.run({ resultTypes: ["violations"] })).violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html.slice(0, 160)} ${failureSummary}`))"""


@pytest.fixture
def crate_id(site):
    crate = site.post("/api/crates", {"name": "Friday", "track_ids": [track["id"] for track in site.tracks()]})
    site.call("DELETE", f"/api/crates/{site.post('/api/crates', {'name': 'Last week'})['id']}")
    gig = site.post("/api/gigs", {"crate_id": crate["id"], "venue": "Loft"})
    yield crate["id"]
    site.call("DELETE", f"/api/gigs/{gig['id']}")
    site.call("DELETE", f"/api/crates/{crate['id']}")


def views(page, press, crate_id, track_id):
    """Brings up each view in turn, and yields its name."""
    places = {
        "/albums": ".albums li",
        "/gigs": ".gig",
        "/videos": "#videos strong",
        "/queue": ".job",
        "/transfer": ".library",
        "/analysis": ".track-rows a",
        "/audit": "#disagreements strong",
        "/requests": "textarea",
        "/tidy": ".apply-bar",
        "/activity": ".action",
        "/trash": ".removed",
        f"/tracks/{track_id}": ".match",
        f"/crates/{crate_id}": ".leg",
        "": ".track-rows a",
    }
    for path, selector in places.items():
        open_page(page, f"/library{path}")
        page.locator(selector).first.wait_for()
        yield path.split("/")[1] if path else "library"

    expect(titles(page).first).to_be_visible()
    press("End", "x", "Space", "Space")
    expect(page.locator("#player")).to_be_visible()
    yield "selection"
    for name, key in {"tag": "t", "add": "c", "analyse": "a", "delete": "Shift+Delete", "keys": "?"}.items():
        press(key)
        expect(page.locator("dialog form")).to_have_attribute("aria-busy", "false")
        yield name
        press("Escape")
        expect(page.locator("dialog")).to_have_count(0)


@pytest.mark.parametrize(("theme", "size"), [("dark", "laptop"), ("light", "laptop"), ("dark", "phone")])
def test_axe_finds_nothing(page, press, site, track, crate_id, theme, size):
    """With SLIPMAT_SCREENSHOTS set to a folder, it also leaves a picture of each view there."""
    if not AXE.exists():
        give_up("axe-core is not installed. Run scripts/check-js, which installs it.")
    page.set_viewport_size(SIZES[size])
    page.context.add_cookies([{"name": "slipmat_theme", "value": theme, "url": site.app.address.url}])
    page.add_init_script(path=AXE)
    faults = []
    for name in views(page, press, crate_id, track("cafe")["id"]):
        faults += [f"{name}: {fault}" for fault in page.evaluate(RUN_AXE)]
        if folder := os.environ.get("SLIPMAT_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{size}-{theme}-{name}.png"))
    assert not faults, "\n".join(faults)
