import shutil

import pytest

from slipmat_shared.settings import Settings
from tests.support.audio import write_tone
from tests.support.server import start_server
from tests.web.driving import NAMES, open_list


@pytest.fixture(scope="package")
def site(browser, tmp_path_factory):
    with start_server(Settings(data_dir=tmp_path_factory.mktemp("data"), port=0)) as server:
        yield server


@pytest.fixture(scope="package")
def dozen_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dozen")
    for number, name in enumerate(NAMES):
        write_tone(folder / f"{name}.flac", number, 1, title=name, artist=f"Artist {number:02}", genre="House")
    return folder


@pytest.fixture
def dozen(site, dozen_files, own_music):
    """Twelve one-second tracks of the test's own, as their ids by title."""
    shutil.copytree(dozen_files, own_music, dirs_exist_ok=True)
    site.scan(own_music)
    yield {track["title"]: track["id"] for track in site.tracks()}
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
