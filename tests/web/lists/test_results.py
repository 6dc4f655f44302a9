"""A page says what happened, and not what was asked for."""

import subprocess

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.audio import write_tone
from tests.support.waiting import eventually
from tests.web.driving import go_to, notice, open_list, open_page, row, slow_down, stalled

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
    open_page(page, "/library/transfer")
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


def test_an_uploaded_folder_keeps_its_paths_and_its_cover_and_a_cut_file_is_marked(page, site, tmp_path):
    folder = tmp_path / "Box"
    for disc in (1, 2):
        write_tone(folder / f"CD{disc}/01.flac", 50 + disc, 5, title=f"Boxed {disc}")
    cut = folder / "CD2/01.flac"
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    Image.new("RGB", (64, 64), "red").save(folder / "CD1/cover.jpg")
    open_page(page, "/library/transfer")
    page.locator("#pick-folder").set_input_files(folder)
    for path, verdict in {"CD1/01.flac": "Imported", "CD2/01.flac": "Cut short", "cover.jpg": "cover art"}.items():
        expect(page.locator("#uploads li", has_text=path)).to_contain_text(verdict)
    go_to(page, "Tracks")
    expect(row(page, "Boxed 2").get_by_role("img", name="Cut short")).to_be_visible()
    arrived = site.tracks(q="boxed")
    site.finish(site.post("/api/deletions", {"track_ids": [track["id"] for track in arrived], "delete_files": True}))
    assert len({track["path"] for track in arrived}) == 2


def test_a_change_that_is_held_up_shows_on_every_page_until_a_retry_works(page, site, dozen, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("slipmat_gateway.projections.tracks.sort_text", lambda _: 1 / 0)
        monkeypatch.setattr("slipmat_gateway.workspace.READ_YOUR_WRITES_SECONDS", 0)
        site.call("PATCH", f"/api/tracks/{dozen['Alfa']}", json={"title": "Zulu"})
        eventually(lambda: site.get("/api/parked")["items"])
        page.goto("/library")
        page.get_by_role("link", name="Details").click()
        expect(page.locator("#parked")).to_contain_text("Gateway")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#held-up")).to_be_empty()
    go_to(page, "Tracks")
    expect(row(page, "Zulu")).to_be_visible()
