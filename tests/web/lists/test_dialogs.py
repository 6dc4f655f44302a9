"""A dialog acts on exactly what it showed."""

import threading

import pytest
from playwright.sync_api import expect

from slipmat_library.deleting import guard, steps
from tests.support.audio import write_tone
from tests.web.driving import NAMES, go_to, notice, open_list, titles

pytestmark = pytest.mark.browser


def move_to_the_trash(page):
    page.keyboard.press("Shift+Delete")
    page.get_by_label("Also move the files").check()
    page.get_by_role("button", name="Move to the trash").click()


def test_a_delete_spares_the_tracks_that_arrive_after_its_preview(library, press, site, own_music):
    press("Control+a", "Shift+Delete")
    expect(library.get_by_role("dialog")).to_contain_text("12 tracks will leave")
    write_tone(own_music / "late.flac", 20, 1, title="Late")
    site.scan(own_music)
    library.get_by_role("button", name="Remove from the library").click()
    expect(notice(library, "Removed 12 tracks")).to_be_visible()
    expect(titles(library)).to_have_text(["Late"])

    go_to(library, "Trash")
    library.get_by_role("button", name="Restore all").click()
    expect(notice(library, "Restored 12")).to_be_visible()
    assert len(site.tracks()) == 13


def test_an_album_card_counts_and_deletes_the_same_tracks_whatever_the_search(page, other_tab, site, dozen):
    album = {"album": "Hits", "album_artist": "Various"}
    site.call("PATCH", "/api/tracks", json={"track_ids": [dozen[name] for name in NAMES[:3]], "details": album})
    page.goto("/library/albums?q=alfa")
    expect(page.locator(".albums li")).to_contain_text("3 tracks")
    page.get_by_role("button", name="Delete Hits").click()
    expect(page.get_by_role("dialog")).to_contain_text("3 tracks will leave")

    open_list(other_tab, "/library?q=delta")
    for key in ("x", "t"):
        other_tab.keyboard.press(key)
    other_tab.get_by_label("Album", exact=True).fill("Hits")
    other_tab.get_by_label("Album artist", exact=True).fill("Various")
    other_tab.keyboard.press("Enter")
    expect(notice(other_tab, "Changed 1 track")).to_be_visible()
    page.get_by_role("button", name="Remove from the library").click()
    expect(notice(page, "Removed 3 tracks")).to_be_visible()
    assert [track["title"] for track in site.tracks(q="hits")] == ["Delta"]


def test_cancel_stops_a_delete_and_the_rest_stay_in_the_library(library, press, site, own_music, monkeypatch):
    turns, move = threading.Semaphore(1), guard.move_to_trash
    monkeypatch.setattr(steps, "UNLINK_SECONDS", 0)
    monkeypatch.setattr(guard, "move_to_trash", lambda *file: turns.acquire(timeout=120) and move(*file))
    press("Control+a")
    move_to_the_trash(library)
    expect(library.get_by_role("dialog")).to_contain_text("Moved 1 of 12 files")
    with library.expect_response("**/stop"):
        library.get_by_role("button", name="Cancel").click()
    turns.release(12)
    expect(notice(library, "Stopped.")).to_contain_text("10 files stay where they were")
    expect(titles(library)).to_have_count(10)
    assert len(list(own_music.glob("*.flac"))) == 10


def test_a_blocked_delete_can_be_confirmed_once_its_cause_has_passed(library, press, own_music):
    aside = (own_music / "Alfa.flac").rename(own_music.parent / "aside")
    press("x", "Shift+Delete")
    library.get_by_label("Also move the files").check()
    expect(library.get_by_role("alert")).to_be_visible()
    expect(library.get_by_role("button", name="Move to the trash")).to_be_disabled()
    aside.rename(own_music / "Alfa.flac")
    expect(library.get_by_role("button", name="Move to the trash")).to_be_enabled()


def test_emptying_the_trash_spares_what_another_tab_has_put_there_since(library, other_tab, press, own_music):
    press("x")
    move_to_the_trash(library)
    expect(notice(library, "Moved 1 file to the trash")).to_be_visible()
    go_to(library, "Trash")
    expect(library.locator("#held")).to_contain_text("1 file holds")
    library.get_by_role("button", name="Empty the trash").click()
    expect(library.get_by_role("dialog")).to_contain_text("1 file")

    open_list(other_tab, "/library?q=bravo")
    other_tab.keyboard.press("x")
    move_to_the_trash(other_tab)
    expect(notice(other_tab, "Moved 1 file")).to_be_visible()
    library.get_by_role("button", name="Delete for good", exact=True).click()
    expect(notice(library, "Deleted 1 file for good")).to_be_visible()
    library.get_by_role("button", name="Restore Bravo").click()
    expect(notice(library, "Restored 1")).to_be_visible()
    assert (own_music / "Bravo.flac").exists()


def test_a_bulk_edit_shows_what_is_shared_and_saves_only_what_was_touched(library, press, site, dozen):
    site.call("PATCH", f"/api/tracks/{dozen['Alfa']}", json={"labels": ["Peak"], "album": "Old"})
    press("x", "Shift+ArrowDown", "t")
    dialog = library.get_by_role("dialog")
    dialog.get_by_label("Year", exact=True).fill("1999")
    expect(dialog.get_by_label("Genre", exact=True)).to_have_value("House")
    expect(dialog.get_by_label("Artist", exact=True)).to_have_attribute("placeholder", "Several")
    site.call("PATCH", f"/api/tracks/{dozen['Alfa']}", json={"genre": "Dub"})
    dialog.get_by_role("button", name="Clear the album", exact=True).click()
    dialog.get_by_role("button", name="Remove the tag Peak").click()
    press("Enter")
    expect(notice(library, "Changed 2 tracks")).to_be_visible()
    track = site.get(f"/api/tracks/{dozen['Alfa']}")
    expected = {"year": 1999, "genre": "Dub", "artist": "Artist 00", "album": None, "labels": []}
    assert {name: track[name] for name in expected} == expected
