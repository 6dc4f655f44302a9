import itertools

import pytest

from slipmat_shared.settings import Settings
from tests.support.audio import write_tone
from tests.support.server import start_server
from tests.web.driving import NAMES, open_list

SEEDS = itertools.count(1000)


@pytest.fixture(scope="package")
def site(browser, tmp_path_factory):
    with start_server(Settings(data_dir=tmp_path_factory.mktemp("data"), port=0, watch=False)) as server:
        yield server


@pytest.fixture
def dozen(site, page, own_music):
    """Twelve one-second tracks, as their ids by title. Their audio is new, or an earlier test's work would return."""
    for number, name in enumerate(NAMES):
        tags = {"title": name, "artist": f"Artist {number:02}", "genre": "House"}
        write_tone(own_music / f"{name}.flac", next(SEEDS), 1, channels=1, **tags)
    site.scan(own_music)
    yield {track["title"]: track["id"] for track in site.tracks()}
    page.context.close()  # A crate's page would complain that its crate has gone.
    for crate in list(site.items("/api/crates")):
        site.http.delete(f"/api/crates/{crate['id']}")


@pytest.fixture
def library(page, dozen):
    """The page of all tracks, on a slow network."""
    return open_list(page, "/library")


@pytest.fixture
def crate(site, dozen):
    """The address of a crate that holds all twelve."""
    return f"/crates/{site.post('/api/crates', {'name': 'Friday', 'track_ids': list(dozen.values())})['id']}"
