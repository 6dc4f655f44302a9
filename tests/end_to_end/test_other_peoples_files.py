"""Slipmat never removes or overwrites what it did not write, and keeps what it does write private."""

import os
import stat
import zipfile

import pytest

from slipmat import archive, restoring
from slipmat.data_folder import DataFolder
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import Refusal
from tests.support.audio import write_tone
from tests.support.command import contents, slipmat
from tests.support.server import start_server


def write(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("Somebody's own.")


def test_a_data_folders_other_contents_survive_a_start_and_a_restore(stopped_library, settings):
    for name in ("restored/song.flac", "cache/thumbnails.db", "notes.txt"):
        write(settings.data_dir / name)
    before = contents(settings.data_dir)
    slipmat(settings.data_dir, "search")
    slipmat(settings.data_dir, "restore", stopped_library.backup)
    assert before.items() <= contents(settings.data_dir).items()


@pytest.mark.parametrize(
    "name", ["logs/app.log", "workspaces/a/incoming/b", "cache/vectors/a", "server.json", "token", "lock", "format"]
)
def test_a_folder_that_uses_one_of_our_names_is_refused_untouched(stopped_library, settings, name):
    write(settings.data_dir / name)
    folder, before = DataFolder(settings.data_dir), contents(settings.data_dir)
    for use in (start_server(settings), restoring.offering(folder, stopped_library.backup)):
        with pytest.raises(Refusal, match="not a Slipmat data folder"), use:
            pass
    assert contents(settings.data_dir) == before


def write_album(path):
    with zipfile.ZipFile(path, "w") as zipped:
        zipped.writestr("01 Intro.flac", "Music")


@pytest.mark.parametrize(("name", "make"), [("song.flac", write_tone), ("album.zip", write_album)])
def test_a_backup_replaces_nothing_but_a_backup(folder, tmp_path, name, make):
    make(tmp_path / name)
    before = (tmp_path / name).read_bytes()
    with pytest.raises(Refusal, match="not a Slipmat backup"):
        archive.write(folder, tmp_path / name)
    assert (tmp_path / name).read_bytes() == before


def test_a_backup_replaces_an_empty_file_and_then_itself(folder, tmp_path):
    (tmp_path / "nightly.zip").touch()
    for _ in range(2):
        archive.write(folder, tmp_path / "nightly.zip")
    assert zipfile.is_zipfile(tmp_path / "nightly.zip")


@pytest.mark.parametrize("name", ["lock", "server.json", "logs/b.zip", "workspaces/default/uploads/b.zip"])
def test_a_backup_is_not_written_among_slipmats_own_files(folder, name):
    with pytest.raises(Refusal, match="part of what Slipmat stores"):
        archive.write(folder, folder.path / name)


def test_a_backup_holds_every_log_and_whatever_a_service_keeps_in_a_workspace(folder, tmp_path):
    write(folder.workspaces / "default/a-new-kind/cache/file")
    archive.write(folder, tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as zipped:
        held = set(zipped.namelist())
    assert held >= {f"logs/{service}.sqlite" for service in Source}
    of_this_machine = {"lock", "token", "closed.json", "sessions.json"}
    remade = ("cache/", "workspaces/default/cache/")
    left_out = contents(folder.path).keys() - held - of_this_machine
    assert [name for name in left_out if not name.startswith(remade) and not name.endswith(("-wal", "-shm"))] == []


def open_to_others(top):
    """The files that another user could read, given a way into the top folder."""
    for path in top.iterdir():
        mode = path.stat().st_mode
        if path.is_dir() and mode & (stat.S_IXGRP | stat.S_IXOTH):
            yield from open_to_others(path)
        elif path.is_file() and mode & (stat.S_IRGRP | stat.S_IROTH) and path.name not in ("format", "lock"):
            yield path


def test_a_new_library_in_a_shared_folder_is_private(settings):
    (settings.data_dir / "cache").mkdir(0o755, parents=True)
    with start_server(settings) as server:
        server.post("/api/crates", {"name": "Secret weapons"})
        assert list(open_to_others(settings.data_dir)) == []


def test_an_existing_library_that_others_could_read_is_made_private(folder, settings):
    for top in (folder.logs, folder.workspaces, folder.read_models.parent):
        for path in (top, *top.rglob("*")):
            os.chmod(path, 0o755)
    with start_server(settings):
        assert list(open_to_others(folder.path)) == []
