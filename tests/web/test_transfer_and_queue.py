import shutil

import pytest
from playwright.sync_api import expect

from tests.support.audio import write_tone
from tests.support.waiting import eventually
from tests.web.driving import open_page, titles

pytestmark = pytest.mark.browser


def test_each_file_of_a_dropped_folder_gets_its_own_result(page, site, records, tmp_path):
    folder = tmp_path / "promos"
    write_tone(folder / "...And Justice" / "new.flac", 7, title="Promo")
    shutil.copy(records / "d.wav", folder / "again.wav")
    (folder / "notes.mp3").write_text("Not audio")
    (folder / ".DS_Store").write_text("Hidden")
    with (folder / "huge.wav").open("wb") as sparse:
        sparse.truncate((2 << 30) + 1)
    open_page(page, "/library/transfer")
    expect(page.locator(".library")).not_to_have_count(0)
    zone, devtools = page.locator("#drop-zone").bounding_box(), page.context.new_cdp_session(page)
    drag = {
        "x": zone["x"] + 20,
        "y": zone["y"] + 20,
        "data": {"items": [], "files": [str(folder)], "dragOperationsMask": 1},
    }
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", drag | {"type": step})

    outcomes = {"new.flac": "Imported", "again.wav": "Already in", "notes.mp3": "Refused", "huge.wav": "limit of 2 GiB"}
    for name, outcome in outcomes.items():
        expect(page.locator("#uploads li", has_text=name)).to_contain_text(outcome)
    expect(page.locator("#uploads li")).to_have_count(4)
    page.locator("#pick-files").set_input_files(folder / "...And Justice" / "new.flac")
    expect(page.locator("#upload-summary")).to_contain_text("2 already in the library")
    (promo,) = site.tracks(q="promo")
    site.finish(site.post("/api/deletions", {"track_ids": [promo["id"]], "delete_files": True}))


def test_a_listed_folder_is_backlog_until_imported_and_a_removed_track_can_be_restored(page, site, own_music):
    write_tone(own_music / "good.flac", 8, title="Prodigal")
    (own_music / "bad.mp3").write_text("Not audio")
    open_page(page, "/library/transfer")
    page.locator("#new-library").get_by_label("Folder on the server").fill(str(own_music))
    page.get_by_label("Then").select_option("inventory")
    page.get_by_role("button", name="Add library").click()
    expect(page.get_by_role("button", name="Import 2 files")).to_be_visible()
    page.goto("/library/queue")
    expect(page.locator("#backlog")).to_contain_text("2 files")
    page.get_by_role("link", name="Start their import").click()
    page.get_by_role("button", name="Import 2 files").click()
    expect(page.locator(".library", has_text=str(own_music))).to_contain_text("Last scan: 1 new, 1 unreadable.")

    site.finish(site.post("/api/deletions", {"search": "q=prodigal"}))
    page.get_by_role("button", name="1 unreadable").click()
    expect(page.locator("dialog li .detail")).not_to_be_empty()
    page.get_by_label("Show").last.select_option("excluded")
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_text("No file is in that state")).to_be_visible()
    assert len(eventually(lambda: site.tracks(q="prodigal"))) == 1


def test_a_chosen_job_that_fails_shows_its_reason_and_can_be_cancelled_and_retried(page, site, own_music):
    file = write_tone(own_music / "flaky.flac", 9, title="Flaky")
    write_tone(own_music / "steady.flac", 10, title="Steady")  # an empty folder passes for an unplugged disk
    site.scan(own_music)
    site.drain()
    aside = file.rename(own_music.parent / "aside")
    page.goto("/library/analysis?q=flaky")
    expect(titles(page)).to_have_count(1)
    page.get_by_label("Select Flaky").check()
    page.get_by_label("Waveform and loudness").check()
    page.get_by_role("button", name="Analyse 1 track").click()
    page.get_by_role("link", name="See the queue").click()

    job = page.locator(".job", has_text="Flaky")
    expect(job).to_contain_text("Retrying")
    expect(job).to_contain_text("1 attempt")
    expect(job.locator(".detail")).to_contain_text(site.get("/api/jobs", state="retrying")["items"][0]["detail"])
    job.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="1 Cancelled")).to_be_visible()
    aside.rename(file)
    job.get_by_role("button", name="Retry").click()
    expect(job.locator(".badge")).to_have_text(["Waveform: completed"])
    expect(page.get_by_role("button", name="0 Cancelled")).to_be_visible()
