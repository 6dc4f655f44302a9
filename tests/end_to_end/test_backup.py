import json
import shutil
import zipfile
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from tests.support.command import serving, slipmat
from tests.support.server import start_server
from tests.support.snapshot import everything, fill, human_work
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    top = tmp_path_factory.mktemp("original")
    (top / "music").mkdir()
    with serving(top / "data") as server:
        fill(server, top / "music")
        slipmat(top / "data", "backup", top / "backup.zip")
        yield SimpleNamespace(server=server, top=top, archive=top / "backup.zip", state=everything(server))


def test_a_backup_restores_everything_into_another_data_folder(original, settings):
    assert "Restored 3 tracks" in slipmat(settings.data_dir, "restore", original.archive).stdout
    with start_server(replace(settings, watch=True)) as restored:
        assert everything(restored) == original.state
        (upload,) = restored.tracks(q="upload")
        assert (
            restored.http.get(f"/api/tracks/{upload['id']}/audio").content == (original.top / "upload.mp3").read_bytes()
        )


def test_restoring_under_a_running_server_sets_the_newer_data_aside(original):
    original.server.post("/api/crates", {"name": "After the backup"})
    slipmat(original.top / "data", "restore", original.archive)
    assert eventually(lambda: everything(original.server) == original.state)
    (replaced,) = (original.top / "data").glob("replaced-*")
    assert "After the backup" in "".join(path.read_text("latin-1") for path in (replaced / "logs").iterdir())


def test_a_backup_moves_a_library_to_another_server_and_moving_again_changes_nothing(original, server, tmp_path):
    shutil.copytree(original.top / "music", tmp_path / "share" / "music")
    address = server.app.address
    move = ("restore", original.archive, "--to", address.url, f"--token={address.token}")
    for _ in range(2):
        slipmat(tmp_path / "unused", *move, "--map", f"{original.top}={tmp_path / 'share'}")
        assert human_work(server) == human_work(original.server)
    assert server.get("/api/queue")["counts"]["completed"] == 3


@pytest.mark.parametrize("damage", ["cut short", "flipped bit", "newer format"])
def test_a_bad_backup_is_refused_and_changes_nothing(original, tmp_path, damage):
    content, bad = bytearray(original.archive.read_bytes()), tmp_path / "bad.zip"
    if damage == "newer format":
        with zipfile.ZipFile(bad, "w") as zipped:
            zipped.writestr("format", "3\n")
    else:
        # The upload is stored as it is. In compressed data, a changed bit can unpack to the same bytes.
        content[content.index((original.top / "upload.mp3").read_bytes()) + 1000] ^= 1
        bad.write_bytes(content[: 5000 if damage == "cut short" else None])
    refused = slipmat(tmp_path / "data", "restore", bad, check=False)
    assert (refused.returncode, list((tmp_path / "data").iterdir())) == (1, [])
    assert ("Upgrade Slipmat" if damage == "newer format" else "not a whole Slipmat backup") in refused.stderr


def test_commands_use_the_running_server_and_a_second_server_is_refused(original):
    found = json.loads(slipmat(original.top / "data", "search", "anne", "--key", "Bbm", "--json").stdout)
    assert [track["title"] for track in found["items"]] == ["One"]
    assert json.loads(slipmat(original.top / "data", "queue", "--json").stdout)["counts"]["completed"] == 3
    second = slipmat(original.top / "data", "serve", "--port", 0, check=False)
    assert (second.returncode, "already using" in second.stderr) == (1, True)
    assert len(original.server.tracks()) == 3
