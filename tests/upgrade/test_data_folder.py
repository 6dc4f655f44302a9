"""A data folder and a backup that the release of format 1 made itself open whole today."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest

from slipmat_shared.settings import Settings
from tests.support.command import contents, signed_in, slipmat
from tests.support.server import start_server
from tests.support.waiting import eventually
from tests.upgrade import library


@pytest.fixture(scope="module")
def old(release, tmp_path_factory):
    """The release is killed at the end, so its last writes are still in SQLite's write-ahead files."""
    top = tmp_path_factory.mktemp("old")
    command = release.options(top / "data", "serve", "--port", 0)
    with subprocess.Popen(**command, stdout=subprocess.PIPE) as process:
        try:
            with signed_in(process) as server:
                work = library.do_work(server, top / "music", release.hold_transfers)
            assert release.run(top / "data", "backup", top / "backup.zip").returncode == 0
        finally:
            process.kill()
    return SimpleNamespace(work=work, data=top / "data", backup=top / "backup.zip")


@pytest.fixture(scope="module")
def upgraded(old, tmp_path_factory):
    data = shutil.copytree(old.data, tmp_path_factory.mktemp("upgraded") / "data")
    with start_server(Settings(data_dir=data, port=0, workers=1, reanalyse=False)) as server:
        yield server


@pytest.fixture(scope="module")
def restored(old, tmp_path_factory):
    data = tmp_path_factory.mktemp("restored")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLIPMAT_REANALYSE", "false")  # the command starts the services, which would queue every track
        slipmat(data, "restore", old.backup)
    with start_server(Settings(data_dir=data, port=0, workers=1, reanalyse=False)) as server:
        yield server


def test_tracks_reviews_cues_imports_and_crates_are_as_they_were(upgraded, old):
    library.check_tracks_and_crates(upgraded, old.work)


def test_finished_transfers_keep_their_reports_and_bundles(upgraded, old):
    library.check_finished_transfers(upgraded, old.work)


def test_unfinished_transfers_are_carried_out(upgraded, old):
    library.check_unfinished_transfers(upgraded, old.work)


def test_an_old_track_can_be_edited(upgraded, old):
    library.check_work_goes_on(upgraded, old.work)


def test_old_tracks_are_analysed_again_and_no_grid_moves_since_that_release_has_exported(old, tmp_path):
    data = shutil.copytree(old.data, tmp_path / "data")
    with start_server(Settings(data_dir=data, port=0, workers=1), analyse=True) as server:
        eventually(lambda: not server.tracks(outdated="true"), seconds=240)
        assert server.drain()["failed"] == 0
        assert len(server.app.catalog.database.execute("SELECT id FROM exported_tracks")) == 4
        for title in ("Reviewed", "Imported", "Upload"):
            path = f"/api/tracks/{old.work.ids[title]}"
            assert server.get(path)["grid"] == old.work.answers[path]["grid"]


def test_a_backup_restores_whole(restored, old):
    library.check_tracks_and_crates(restored, old.work)


def test_a_backups_unfinished_transfers_end_since_that_release_left_their_files_out(restored, old):
    assert {restored.finish(accepted)["status"] for accepted in old.work.unfinished.values()} == {"failed"}


def test_the_release_refuses_an_upgraded_folder_and_leaves_it_alone(release, old, tmp_path):
    data = shutil.copytree(old.data, tmp_path / "data")
    slipmat(data, "search")
    before = contents(data)
    assert "Upgrade Slipmat" in release.run(data, "search").stderr
    assert contents(data) == before


def test_the_release_refuses_todays_backup(release, upgraded, tmp_path):
    slipmat(upgraded.app.gateway.settings.data_dir, "backup", tmp_path / "new.zip")
    assert "Upgrade Slipmat" in release.run(tmp_path / "data", "restore", tmp_path / "new.zip").stderr


def test_a_backup_taken_before_upgrading_still_suits_the_release(release, old, tmp_path):
    data = shutil.copytree(old.data, tmp_path / "data")
    slipmat(data, "backup", tmp_path / "before.zip")
    assert "Restored 4 tracks" in release.run(tmp_path / "again", "restore", tmp_path / "before.zip").stdout


def test_a_backup_taken_today_holds_what_unfinished_transfers_need(old, settings, tmp_path):
    slipmat(shutil.copytree(old.data, tmp_path / "original"), "backup", tmp_path / "new.zip")
    slipmat(settings.data_dir, "restore", tmp_path / "new.zip")
    with start_server(settings) as server:
        library.check_unfinished_transfers(server, old.work)
