import pytest

from slipmat_shared.settings import Settings
from tests.exchange.dj import Dj
from tests.support.audio import write_tone
from tests.support.server import start_server


@pytest.fixture(scope="module")
def _running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gigs")
    with start_server(Settings(data_dir=folder / "data", port=0, workers=1, watch=False)) as server:
        dj = Dj(server, folder / "music", folder / "out")
        for seed, title in enumerate(("Amber", "Birch", "Cedar")):
            write_tone(dj.music / f"{title[0].lower()}.flac", seed, 1, title=title, artist="Moss")
        write_tone(dj.music / "d.flac", 3, 1, title="=HYPERLINK(1)", artist="<img src=x onerror=alert(1)>")
        dj.scan()
        yield dj


@pytest.fixture
def dj(_running):
    """One library of four tracks serves a whole module. Each test's work is undone afterwards."""
    yield _running
    server = _running.server
    while actions := server.get("/api/activity", next="undo")["items"]:
        undone = server.finish(server.post(f"/api/activity/{actions[0]['id']}/undo"))["result"]
        assert undone["left"] == []
    assert server.get("/api/gigs")["items"] == []
    assert [track["play_count"] for track in server.tracks()] == [0, 0, 0, 0]
