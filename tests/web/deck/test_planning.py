import pytest
from playwright.sync_api import expect

from tests.web.deck.driving import open_deck
from tests.web.driving import notice, open_list, titles

pytestmark = pytest.mark.browser


@pytest.fixture
def crate(site, page, track):
    ids = [track(words)["id"] for words in ("cafe", "long", "пол")]
    crate = site.post("/api/crates", {"name": "Planned", "track_ids": ids})
    yield crate
    page.close()  # It would complain that its crate has gone.
    site.call("DELETE", f"/api/crates/{crate['id']}")


def test_a_proposal_is_shown_taken_and_undone(page, press, crate):
    open_list(page, f"/library/crates/{crate['id']}")
    press("p")
    dialog = page.get_by_role("dialog")
    proposed = dialog.get_by_role("list", name="Proposed").locator(".plan-track > .grow")
    dialog.get_by_role("combobox", name="Energy").select_option("Warm up")
    dialog.get_by_role("button", name="Open with Café Noir").click()
    expect(proposed).to_have_text(["Café Noir", "Полночь", "Long Way"])
    expect(dialog).to_contain_text("Beyond a pitch range of 8%")
    dialog.get_by_role("button", name="Find a bridge").click()
    expect(dialog).to_contain_text("No track mixes with both.")
    dialog.get_by_role("button", name="Use this order").click()
    expect(titles(page)).to_have_text(["Café Noir", "Полночь", "Long Way"])
    notice(page, "new order").get_by_role("button", name="Undo").click()
    expect(titles(page)).to_have_text(["Café Noir", "Long Way", "Полночь"])


def test_next_leaves_out_samples_and_what_a_set_holds(page, track, crate):
    open_deck(page, track("cafe"))
    expect(page.locator(".match a")).to_have_text(["Полночь", "Long Way"])
    page.get_by_label("Leave out").select_option(label="Planned")
    expect(page.locator("#matches")).to_contain_text("No matches")


def test_a_crate_is_searched_and_given_cues_from_a_changed_template(page, press, site, track, crate):
    usual = site.get("/api/cues/settings")
    open_list(page, f"/library/crates/{crate['id']}")
    press("/")
    page.keyboard.type("long")
    expect(page.locator("#found")).to_have_text("1 of 1")
    press("Escape", "q")
    dialog = page.get_by_role("dialog", name="Set cues in “Long Way”")
    dialog.get_by_label("Name").first.fill("Start")
    press("Enter")
    undo = notice(page, "cues in 1 track").get_by_role("button", name="Undo")
    expect(undo).to_be_visible()
    site.call("PATCH", "/api/cues/settings", json=usual)
    assert [cue["name"] for cue in track("long")["cues"] if cue["pad"] == 0] == ["Start"]
    undo.click()
    expect(notice(page, "Undid")).to_be_visible()
    assert track("long")["cues"] == []
