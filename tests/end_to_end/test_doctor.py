import json
import os
import shutil
import time

import pytest

from slipmat.data_folder import DataFolder
from slipmat.doctor import libraries, storage
from slipmat_shared.contracts.messages import Source
from tests.support.audio import write_tone
from tests.support.command import contents, slipmat


def examine(data_dir):
    done = slipmat(data_dir, "doctor", "--json", check=False)
    return done.returncode, {item["check"]: item for item in json.loads(done.stdout)["items"]}


def test_a_sound_installation_passes_every_check(folder):
    status, findings = examine(folder.path)
    assert list(findings) == ["python", "decoders", "analysis", "data_folder", "logs", "services", "library"]
    assert [finding for finding in findings.values() if finding["status"] == "problem"] == []
    assert status == 0


def test_a_broken_decoder_is_named_and_no_data_folder_is_made(tmp_path, monkeypatch):
    (tmp_path / "av.py").write_text("raise ImportError('wrong architecture')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    status, findings = examine(tmp_path / "data")
    assert status == 1
    assert "(ImportError: wrong architecture). Install Slipmat again" in findings["decoders"]["detail"]
    assert not (tmp_path / "data").exists()


def test_a_damaged_log_points_to_restore(folder):
    os.truncate(folder.log(Source.CATALOG), 5000)
    (finding,) = storage.check_logs(folder)
    assert finding.status == "problem"
    assert "slipmat restore" in finding.detail


def test_a_data_folder_on_a_share_gets_a_warning(tmp_path, monkeypatch):
    (root, *_) = storage.psutil.disk_partitions(all=True)
    mounts = [root._replace(mountpoint="/", fstype="ext4"), root._replace(mountpoint=str(tmp_path), fstype="smbfs")]
    monkeypatch.setattr(storage.psutil, "disk_partitions", lambda all: mounts)
    (finding,) = storage.check_data_folder(DataFolder(tmp_path / "data"))
    assert "on a network share (smbfs)" in finding.detail


def test_an_earlier_releases_data_is_not_upgraded_by_looking_at_it(folder):
    folder.format.write_text("1\n")
    before = contents(folder.logs)
    (finding,) = libraries.check_services(folder)
    assert "Take a backup now" in finding.detail
    assert contents(folder.logs) == before


def never_answer(_path):
    time.sleep(600)


@pytest.fixture
def library_finding(server, settings, music, monkeypatch):
    monkeypatch.setenv("SLIPMAT_DATA_DIR", str(settings.data_dir))
    write_tone(music / "a.wav", seconds=1)
    server.scan(music)
    return lambda: list(libraries.check_services(DataFolder(settings.data_dir)))[-1].detail


def test_a_library_whose_folder_is_gone_says_how_to_move_it(library_finding, music):
    shutil.rmtree(music)
    assert "Connect its disk, or if it has moved, run `slipmat library move music FOLDER`" in library_finding()


def test_an_empty_mount_point_is_not_taken_for_the_library(library_finding, music):
    (music / "a.wav").unlink()
    assert "is empty, and had files" in library_finding()


def test_unreadable_files_are_counted(library_finding, server, music):
    (music / "notes.mp3").write_text("Not audio.")
    os.utime(music / "notes.mp3", (1e9, 1e9))
    server.scan(music)
    assert "has unreadable files: 1" in library_finding()


def test_a_share_that_does_not_answer_does_not_hang_the_doctor(library_finding, monkeypatch):
    monkeypatch.setattr(libraries, "is_empty", never_answer)
    monkeypatch.setattr(libraries, "ANSWER_SECONDS", 0.5)
    assert "gave no answer" in library_finding()
