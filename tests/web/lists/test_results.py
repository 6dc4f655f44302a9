"""A page says what happened, and not what was asked for."""

import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.audio import write_tone
from tests.web.driving import go_to, notice, open_list, slow_down, stalled

pytestmark = pytest.mark.browser


def test_a_notice_counts_the_tracks_that_changed(library, other_tab, press):
    open_list(other_tab, "/library?q=alfa")
    with stalled(library, "**/api/tracks"):
        press("x", "Shift+ArrowDown", "Shift+ArrowDown", "5")
        for key in ("x", "5"):
            other_tab.keyboard.press(key)
        expect(notice(other_tab, "5 stars")).to_be_visible()
    expect(notice(library, "5 stars")).to_contain_text("Gave 2 tracks")


def test_stopped_uploads_say_which_files_did_arrive_even_after_another_page(page, site, tmp_path):
    files = [write_tone(tmp_path / f"{number}.flac", 30 + number, 1, title=f"Promo {number}") for number in range(4)]
    page.goto("/library/transfer")
    expect(page.locator("#club option")).not_to_have_count(0)
    with stalled(page, "**/api/uploads"):
        page.locator("#pick-files").set_input_files(files)
        page.get_by_role("button", name="Stop", exact=True).click()
        go_to(page, "Queue")
        expect(page.get_by_role("heading", level=1)).to_have_text("Queue")
    go_to(page, "Transfer")
    expect(page.locator("#uploads .badge")).to_have_text(["Imported", "Imported", "Stopped", "Stopped"])
    arrived = site.tracks(q="promo")
    site.finish(site.post("/api/deletions", {"track_ids": [track["id"] for track in arrived], "delete_files": True}))
    assert [track["title"] for track in arrived] == ["Promo 0", "Promo 1"]


def test_a_crate_without_keys_claims_nothing_about_clashes(page, crate):
    open_list(page, f"/library{crate}")
    expect(page.locator("#journey")).to_have_text("12 tracks have no key yet")


def test_a_video_says_what_is_wrong_with_its_sound_its_picture_or_its_file(page, site, own_music, failed_requests):
    failed_requests.append(404)
    sources = ["-f", "lavfi", "-i", "color=s=64x64:d=1", "-f", "lavfi", "-i", "sine=d=1"]
    for name, picture, sound in (("Silent", "libx264", "ac3"), ("Dark", "mpeg4", "aac"), ("Moved", "libx264", "aac")):
        codecs = ["-c:v", picture, "-c:a", sound]
        subprocess.run(["ffmpeg", "-v", "error", *sources, *codecs, own_music / f"{name}.mp4"], check=True)
    site.post("/api/libraries", {"path": str(own_music), "type": "video"})
    site.scan(own_music)
    (own_music / "Moved.mp4").unlink()
    page.goto("/library/videos")
    slow_down(page)
    for name, note in (("Silent", "the sound, which is AC3"), ("Dark", "which is MPEG4"), ("Moved", "cannot be read")):
        page.get_by_role("button", name=f"Play {name}").click()
        expect(page.get_by_role("dialog")).to_contain_text(note)
        page.keyboard.press("Escape")


def test_cancelled_jobs_can_be_dismissed(page, site, dozen):
    site.post("/api/jobs/cancel")
    page.goto("/library/queue?state=cancelled")
    page.locator(".job", has_text="Alfa").get_by_role("button", name="Dismiss").click()
    expect(page.get_by_role("button", name="11 Cancelled")).to_be_visible()
    page.get_by_role("button", name="Dismiss them").click()
    expect(page.get_by_text("No track is cancelled")).to_be_visible()


def test_no_second_opinion_is_offered_without_a_worker_that_has_one(library, press):
    press("x", "a")
    expect(library.get_by_role("dialog").get_by_role("radio")).to_have_count(4)
    expect(library.get_by_label("second opinion")).to_have_count(0)
