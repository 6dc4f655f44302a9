import signal

import pytest

from slipmat_shared import logs
from slipmat_shared.settings import Settings
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.support.server import start_server

pytest_plugins = ["tests.support.servers", "tests.support.oidc", "tests.support.keycloak"]


def pytest_configure():
    # A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def quiet_logs():
    logs.configure("warning", as_json=False)


@pytest.fixture
def settings(tmp_path):
    """Nothing is watched, so that a test decides when a folder is scanned."""
    return Settings(data_dir=tmp_path / "data", port=0, workers=1, watch=False)


@pytest.fixture
def music(tmp_path):
    """An empty folder for a test's audio."""
    folder = tmp_path / "music"
    folder.mkdir()
    return folder


@pytest.fixture
def server(settings):
    """The real embedded server, without analysis workers."""
    with start_server(settings) as running:
        yield running


@pytest.fixture
def analysing_server(settings):
    with start_server(settings, analyse=True) as running:
        yield running


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def world(request, settings):
    """The same rules, on both modes' databases."""
    from tests.support.world import World

    if request.param == "postgres":
        yield World(request.getfixturevalue("postgres_database"), settings)
        return
    world = World(lambda source: SqliteDatabase(settings.data_dir / f"{source}.sqlite"), settings)
    yield world
    for service in world.services.values():
        service.database.close()
