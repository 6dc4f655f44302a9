import pytest

from slipmat_shared.settings import Settings
from tests.support.audio import write_beat, write_tone
from tests.support.server import start_server
from tests.support.signing_in import sign_in
from tests.support.waiting import eventually
from tests.web.chromium import PATIENCE_MS, open_browser


@pytest.fixture(scope="package")
def browser():
    with open_browser() as browser:
        yield browser


@pytest.fixture(scope="package")
def records(tmp_path_factory):
    """Tracks that every test may read, and none may change."""
    folder = tmp_path_factory.mktemp("records")
    options = {"seconds": 31, "album": "Test Pressing"}
    write_beat(folder / "a.mp3", 124, seed=0, title="Café Noir", artist="Zoë", genre="House", **options)
    write_beat(folder / "b.aiff", 128, seed=1, title="Полночь", artist="Мира", genre="Techno", **options)
    write_beat(folder / "c.m4a", 140, seed=6, codec="alac", title="Long Way", artist="Zoë", genre="Trance", **options)
    write_tone(folder / "d.wav", title="Air Horn")
    return folder


@pytest.fixture(scope="package")
def site(browser, records, tmp_path_factory):
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"), port=0, workers=1, watch=False)
    with start_server(settings, analyse=True) as server:
        server.scan(records)
        assert server.drain()["completed"] == 4
        yield server


@pytest.fixture
def track(site):
    """Finds one by words of its title, and gives all its details."""
    return lambda words: site.get(f"/api/tracks/{site.tracks(q=words)[0]['id']}")


@pytest.fixture
def own_music(site, page, music):
    """A folder for a test's own tracks. Its library is removed afterwards."""
    yield music
    page.context.close()
    # A page shows that tracks have gone, or are back, a moment before the work lets go of their library.
    eventually(lambda: not any(library["holder"] for library in site.items("/api/libraries")))
    if (trash := site.get("/api/trash/summary"))["files"]:
        site.finish(site.post("/api/trash/empty", {"all": True, "as_of": trash["as_of"]}))
    for library in site.items("/api/libraries"):
        if library["path"] == str(music):
            site.finish(site.call("DELETE", f"/api/libraries/{library['id']}"))


@pytest.fixture
def failed_requests():
    """The statuses, or words, that a test expects the browser to complain of. Any other complaint fails it."""
    return []


@pytest.fixture
def page(browser, site, failed_requests):
    """Signed in. Script errors, console errors and so violations of the security policy all fail the test."""
    address, complaints = site.app.address, []
    with browser.new_context(base_url=address.url, viewport={"width": 1400, "height": 800}) as context:
        context.set_default_timeout(PATIENCE_MS)
        sign_in(context, address)
        context.on("weberror", lambda error: complaints.append(str(error.error)))
        context.on("console", lambda line: line.type == "error" and complaints.append(f"{line.text} {line.location}"))
        yield context.new_page()
    expected = [f"status of {cause}" if isinstance(cause, int) else cause for cause in failed_requests]
    assert [text for text in complaints if not any(cause in text for cause in expected)] == []


@pytest.fixture
def other_tab(page):
    """A second tab of the same browser."""
    return page.context.new_page()


@pytest.fixture
def press(page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    return press
