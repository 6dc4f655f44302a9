"""One server for the package. Each test has a library of its own, which is removed afterwards."""

import io
import itertools

import pytest
from PIL import Image

from slipmat_shared.settings import Settings
from tests.support.audio import write_tone
from tests.support.server import start_server

SEEDS = itertools.count()


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    settings = Settings(data_dir=tmp_path_factory.mktemp("tidying") / "data", port=0, watch=False, workers=1)
    with start_server(settings) as server:
        server.data_dir = settings.data_dir
        yield server


@pytest.fixture
def add(site, music):
    """Writes files with these tags, by name, and scans them. Gives the ids of all the tracks, by name."""

    def add(files):
        for name, tags in files.items():
            write_tone(music / name, next(SEEDS), 1, channels=1, **tags)
        site.scan(music)
        return {track["path"]: track["id"] for track in site.tracks()}

    yield add
    for rule in site.get("/api/tags/rules")["items"]:
        site.call("DELETE", f"/api/tags/rules/{rule['id']}")
    for library in site.items("/api/libraries"):
        site.finish(site.call("DELETE", f"/api/libraries/{library['id']}"))


@pytest.fixture
def picture():
    def picture(colour):
        png = io.BytesIO()
        Image.new("RGB", (800, 800), colour).save(png, "PNG")
        return png.getvalue()

    return picture


@pytest.fixture
def undo(site):
    """Undoes the latest action, and gives the result."""
    return lambda: site.finish(site.post(f"/api/activity/{site.get('/api/activity')['items'][0]['id']}/undo"))["result"]
