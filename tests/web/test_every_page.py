import pytest
from playwright.sync_api import expect

from tests.support.audio import write_tone

pytestmark = pytest.mark.browser

HOSTILE = "</title>\"'><img src=x class=injected>{{7*7}}" + "W" * 150


def test_hostile_tags_stay_text_and_every_page_fits_a_phone(page, site, own_music):
    tags = dict.fromkeys(("title", "artist", "album", "genre", "comments"), HOSTILE)
    write_tone(own_music / "<img src=x class=injected>.flac", **tags)
    library_id = site.scan(own_music)
    site.drain()
    (track,) = site.tracks(library_id=library_id)
    site.call("PATCH", f"/api/tracks/{track['id']}", json={"labels": [HOSTILE[:100]]})
    site.call("PATCH", f"/api/libraries/{library_id}", json={"name": HOSTILE})
    crate = site.post("/api/crates", {"name": HOSTILE, "track_ids": [track["id"]]})
    page.set_viewport_size({"width": 360, "height": 740})
    places = {
        "": "#tracks",
        "/analysis": "#tracks",
        "/albums": "#albums",
        "/queue": "#jobs",
        "/transfer": "#library-list",
        f"/crates/{crate['id']}": "#tracks",
        f"/tracks/{track['id']}": "#credits",
    }
    for path, selector in places.items():
        page.goto(f"/library{path}")
        expect(page.locator(selector)).to_contain_text(HOSTILE)
        assert page.locator(".injected").count() == 0, path
        assert page.evaluate("document.querySelector('main').scrollWidth") == 360, path
    assert page.title() == f"{HOSTILE} · Slipmat"
    page.get_by_role("button", name="Menu").click()
    page.get_by_role("navigation").get_by_role("link", name=HOSTILE).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(HOSTILE)
    page.close()
    site.call("DELETE", f"/api/crates/{crate['id']}")


def test_the_server_itself_names_a_track_and_refuses_unknown_ids(site, track):
    assert "<title>Полночь · Slipmat</title>" in site.http.get(f"/library/tracks/{track('пол')['id']}").text
    for kind in ("track", "crate"):
        response = site.http.get(f"/library/{kind}s/{'0' * 32}")
        assert (response.status_code, f"There is no such {kind}." in response.text) == (404, True)


def test_signing_out_leads_to_a_form_that_takes_only_the_token(page, site, failed_requests):
    failed_requests.append(401)
    page.goto("/library/videos")
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Token").fill("guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    page.get_by_label("Token").fill(site.app.address.token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Tracks")


def test_only_an_address_that_names_this_version_of_a_script_is_kept_for_good(site):
    versioned = site.http.get("/static/js/shell.js").headers["location"]
    assert versioned in site.http.get("/library").text
    assert "immutable" in site.http.get(versioned).headers["cache-control"]
    assert "no-cache" in site.http.get("/static/older/js/shell.js").headers["cache-control"]
    assert site.http.get("/static/older/js/nothing.js").status_code == 404
