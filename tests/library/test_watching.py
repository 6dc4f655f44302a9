import os
import shutil

import pytest
from msgspec.structs import replace

from slipmat_library.scanning import arrivals, watcher
from slipmat_library.scanning.file_events import Listener, _matters
from slipmat_shared.contracts.libraries import CancelScan, ScanLibrary, ScanMode
from tests.library.rig import noise
from tests.support.server import start_server
from tests.support.waiting import eventually


class Silent:
    """The listener of a share that reports no changes."""

    ended = False

    def __init__(self, *_):
        pass

    def heard(self):
        return False

    def close(self):
        pass


@pytest.fixture(autouse=True)
def no_polling_of_recent_folders(monkeypatch):
    monkeypatch.setattr(arrivals, "is_due", lambda *_: False)


@pytest.fixture
def watching(rig, settings, monkeypatch):
    monkeypatch.setattr(watcher, "Listener", Silent)
    rig.library.settings = replace(settings, watch=True)
    return rig


def test_new_music_and_a_lost_disk_are_noticed_with_no_click(settings, music, tmp_path, monkeypatch):
    monkeypatch.setattr(watcher, "TICK_SECONDS", 0.05)
    monkeypatch.setattr(watcher, "POLL_SECONDS", 0.1)
    noise(music / "a.wav")
    with start_server(replace(settings, watch=True, rescan_minutes=0)) as server:
        url = f"/api/libraries/{server.scan(music)}"

        def arrives(path):
            noise(music / path)
            return eventually(lambda: path in [track["path"] for track in server.tracks()])

        assert server.get(url)["watched"]
        assert arrives("b.wav")
        assert arrives("new/folder/c.wav")
        music.rename(tmp_path / "away")
        assert eventually(lambda: server.get(url)["offline"])
        (tmp_path / "away").rename(music)
        assert eventually(lambda: not server.get(url)["offline"])
        assert arrives("d.wav")


def test_listening_outlives_a_name_that_is_not_utf8(music, tmp_path):
    listener = Listener(bytes(music), bytes(tmp_path / "data"))
    try:
        eventually(listener.heard)
        noise(music / os.fsdecode(b"caf\xe9.wav"), seed=1)
        eventually(listener.heard)
        assert eventually(lambda: noise(music / "a.wav") and listener.heard())
        assert not listener.ended
    finally:
        listener.close()


@pytest.mark.parametrize(
    ("path", "matters"),
    [
        ("a.MP3", True),
        ("x/cover.jpg", True),
        ("a.asd", False),
        (".slipmat-trash/1/a.mp3", False),
        ("data/a.wav", False),
    ],
)
def test_only_changes_that_a_scan_would_see_are_reported(music, path, matters):
    assert _matters(bytes(noise(music / path)), bytes(music), bytes(music / "data")) is matters


def test_what_changed_while_slipmat_was_off_is_found_at_start(watching, music):
    watching.imported(music, "a.wav")
    noise(music / "b.wav")
    watching.wait(0)
    assert set(watching.ids()) == {"a.wav", "b.wav"}


@pytest.mark.parametrize("change", ["added", "folder gone"])
def test_a_share_that_gives_no_events_is_rescanned(watching, music, change):
    library = watching.imported(music, "a.wav", "x/b.wav")
    watching.wait()
    noise(music / "c.wav") if change == "added" else (music / "x").rename(music.parent / "x")
    assert watching.wait(10) == []
    assert watching.wait(watcher.SHORTEST_RESCAN_SECONDS) == [library]


def test_a_rescan_that_finds_nothing_saves_nothing(watching, music):
    watching.imported(music, "a.wav", "x/b.wav")
    head = watching.library.head()
    for _ in range(3):
        watching.wait(3600)
    assert watching.library.head() == head


@pytest.mark.parametrize("history", ["registered", "inventoried", "cancelled"])
def test_a_library_that_its_owner_has_not_imported_is_left_alone(watching, music, history):
    library = watching.register(noise(music / "a.wav").parent)
    if history == "inventoried":
        watching.scan(library, ScanMode.INVENTORY)
    elif history == "cancelled":
        watching.ask(ScanLibrary(library))
        watching.ask(CancelScan(library))
    assert watching.wait(3600) == []


def test_an_automatic_scan_gives_way_to_a_delete_and_then_goes_on(watching, music):
    library = watching.imported(music, "a.wav", "b.wav")
    noise(music / "c.wav")
    watching.watch()
    assert watching.state(library).claim.mode is ScanMode.AUTOMATIC
    assert watching.preview(watching.selection("a.wav")).refusal is None
    assert watching.delete(watching.selection("a.wav")).status == "completed"
    watching.wait()
    assert set(watching.ids()) == {"b.wav", "c.wav"}


@pytest.mark.parametrize("moved", [True, False])
def test_a_folder_that_is_copied_and_then_deleted_keeps_its_tracks(watching, tmp_path, monkeypatch, moved):
    monkeypatch.setattr(arrivals, "COPY_SETTLE_SECONDS", 3600)
    watching.imported(tmp_path / "laptop", "stays.wav", "album/a.wav")
    watching.imported(tmp_path / "nas", "other.wav")
    original = watching.ids()["album/a.wav"]
    noise(shutil.copytree(tmp_path / "laptop/album", tmp_path / "nas/copied") / "new.wav")
    watching.wait()
    assert {path for path in watching.ids() if path.startswith("copied")} == {"copied/new.wav"}
    if moved:
        shutil.rmtree(tmp_path / "laptop/album")
    monkeypatch.setattr(arrivals, "COPY_SETTLE_SECONDS", 0)
    watching.wait(10)
    assert (watching.ids()["copied/a.wav"] == original) is moved
