"""The transfer page's exports and imports, in a real browser."""

import threading
import zipfile

import pytest
from playwright.sync_api import expect

from slipmat_formats import programs, traktor
from tests.exchange.dj import Dj, collection, entry, playlist
from tests.formats import samples
from tests.support.audio import write_tone
from tests.support.server import start_server
from tests.support.signing_in import sign_in
from tests.support.waiting import eventually
from tests.web.chromium import PATIENCE_MS, open_browser

pytestmark = pytest.mark.browser

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture
def page(browser, dj):
    address, errors = dj.server.app.address, []
    with browser.new_context(base_url=address.url) as context:
        context.set_default_timeout(PATIENCE_MS)
        sign_in(context, address)
        page = context.new_page()
        page.on("pageerror", errors.append)
        yield page
    assert errors == []


def test_a_dj_moves_in_checks_a_set_and_downloads_its_bundle(dj, page):
    write_tone(dj.music / "a.flac", 1, 1, title=MARKUP)
    write_tone(dj.music / "b.mp3", 2, 1)
    dj.scan()
    tracks = entry("C:/Music/a.flac", '<TEMPO Inizio="0" Bpm="128"/>', TrackID=1), entry("C:/Lost/c.mp3", TrackID=2)
    xml = collection(*tracks, playlists=playlist("Friday", 1, 2)).encode()
    page.goto("/library/transfer")
    club, moving_in = page.locator("#club"), page.locator("#move-in")

    moving_in.get_by_label("collection").set_input_files({"name": "r.xml", "mimeType": "text/xml", "buffer": xml})
    moving_in.get_by_label("Folders").fill(f"C:\\Music={dj.music}")
    moving_in.get_by_role("button", name="Preview", exact=True).click()
    expect(moving_in).to_contain_text("Importing from rekordbox will change 1 track and 1 crate.")
    expect(moving_in.get_by_role("link", name=MARKUP)).to_be_visible()
    expect(moving_in).to_contain_text("C:/Lost/c.mp3")
    assert dj.crates() == {}
    moving_in.get_by_role("button", name="Import", exact=True).click()

    club.locator("select[name=set]").select_option(label="Friday")
    club.get_by_role("button", name="Check readiness").click()
    expect(club).to_contain_text("Every track will play once it is exported.")
    club.get_by_text("FLAC does not play on the CDJ-2000NXS").first.click()
    expect(club.get_by_role("link", name=MARKUP)).to_be_visible()

    club.get_by_label("Folder on your computer").fill("/Users/me/Friday")
    club.get_by_role("button", name="Export", exact=True).click()
    expect(club).to_contain_text("1 converted to AIFF")
    with page.expect_download() as download:
        club.locator("#export-result").get_by_role("link", name="Download").click()
    assert "Playlists/Friday.m3u8" in zipfile.ZipFile(download.value.path()).namelist()

    moving_in.get_by_role("button", name="Undo").click()
    expect(club.locator("select[name=set]")).not_to_contain_text("Friday")


def test_a_found_library_is_linked_its_conflict_answered_and_an_export_kept_current(dj, page, tmp_path, monkeypatch):
    write_tone(dj.music / "a.flac", 1, 1)
    dj.scan()
    dj.change("PATCH", "a.flac", title="Ours")
    (folder := tmp_path / "home/Documents/Native Instruments/Traktor 4").mkdir(parents=True)
    traktor.PROGRAM.write(samples.collection(f"{dj.music}/a.flac"), folder)
    (folder / "slipmat.nml").rename(folder / "collection.nml")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    page.goto("/library/transfer")
    club, moving_in, in_step = (page.locator(id) for id in ("#club", "#move-in", "#in-step"))

    moving_in.get_by_role("button", name="Preview Traktor").click()
    expect(moving_in).to_contain_text("Will not be applied: 1")
    moving_in.get_by_label("whenever it changes").check()
    moving_in.get_by_role("button", name="Preview", exact=True).click()
    moving_in.get_by_role("button", name="Import", exact=True).click()
    expect(in_step).to_contain_text("Read when it changes")

    club.locator("select[name=to]").select_option("rekordbox")
    club.locator("select[name=where]").select_option("folder")
    club.get_by_label("Folder on the server").fill(str(dj.out))
    club.get_by_label("Keep it current").check()
    club.get_by_role("button", name="Export", exact=True).click()
    expect(club).to_contain_text(f"Written to {dj.out}: 1 track.")
    expect(in_step).to_contain_text("Kept current")

    in_step.get_by_role("button", name="Take Traktor's").click()
    expect(in_step).not_to_contain_text("changed on both sides")
    eventually(lambda: dj.track("a.flac")["title"] != "Ours")


def test_an_export_is_found_again_after_a_restart(browser, settings, music):
    write_tone(music / "a.mp3", seconds=1)
    with start_server(settings) as server:
        server.scan(music)
        Dj(server, music, None).export(folder=None, base_path="/Set")
    with start_server(settings) as server, browser.new_context(base_url=server.app.address.url) as context:
        sign_in(context, server.app.address)
        page = context.new_page()
        page.goto("/library/transfer")
        with page.expect_download(timeout=PATIENCE_MS) as download:
            page.get_by_role("link", name="Download again").click(timeout=PATIENCE_MS)
        assert "rekordbox.xml" in zipfile.ZipFile(download.value.path()).namelist()


def test_an_import_is_found_again_after_leaving_the_page(dj, page, monkeypatch):
    write_tone(dj.music / "a.flac", 1, 1)
    dj.scan()
    xml = collection(entry(dj.music / "a.flac", Rating=255), entry("C:/Lost/c.mp3"))
    dj.bring_in(xml, preview=True)
    may_go_on, read = threading.Event(), programs.read
    monkeypatch.setattr(programs, "read", lambda source: may_go_on.wait(120) and read(source))
    dj.server.call("POST", "/api/imports", params={"name": "r.xml"}, content=xml.encode())

    page.goto("/library/transfer")
    result, latest = page.locator("#import-result"), page.get_by_role("list", name="Latest imports")
    expect(result.get_by_role("progressbar")).to_be_visible()
    may_go_on.set()
    expect(result).to_contain_text("C:/Lost/c.mp3")
    expect(latest).to_contain_text("rekordbox, 1 track changed")
    result.get_by_role("button", name="Undo").click()
    expect(result).to_be_hidden()
    assert not dj.track("a.flac")["rating"]

    latest.get_by_role("listitem").filter(has_text="previewed").get_by_role("button", name="Show").click()
    expect(result).to_contain_text("will change 1 track")
    expect(result.get_by_role("button", name="Import", exact=True)).to_have_count(0)
