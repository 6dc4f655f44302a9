import json
import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from slipmat.main import main
from slipmat_library.deleting import guard, steps
from slipmat_library.deleting.deletion import Deletion, Phase
from tests.library.rig import noise
from tests.support.waiting import eventually


@pytest.fixture
def slipmat(server, settings, monkeypatch):
    monkeypatch.setenv("SLIPMAT_DATA_DIR", str(settings.data_dir))
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_the_commands_manage_a_library(slipmat, music):
    noise(music / "a.wav"), (music / "\x1b[2Jbad.mp3").touch()
    assert "slipmat library scan house" in slipmat("library", "add", music, "--name", "House").stdout
    assert "roots_overlap" in slipmat("library", "validate", music).stderr
    scanned = slipmat("library", "scan", "house").stdout
    assert "Scan: 1 new, 1 unreadable\n  ?[2Jbad.mp3: The file is empty." in scanned
    (file,) = json.loads(slipmat("library", "files", music, "--state", "imported", "--json").stdout)["items"]

    assert "deletable" in slipmat("delete", file["id"], "--delete-files", "--preview").stdout
    assert slipmat("delete", file["id"]).exit_code == 0
    assert "1 excluded" in slipmat("library", "list").stdout
    assert slipmat("library", "restore", file["id"]).stdout == "Restored 1.\n"
    ended = json.loads(slipmat("delete", file["id"], "--delete-files", "--json").stdout)
    assert ([file["path"] for file in ended["result"]["removed"]], ended["signal"]) == (["a.wav"], None)
    assert slipmat("library", "upload", music / "\x1b[2Jbad.mp3").exit_code == 1


def test_the_commands_upload_a_folder_and_trash_restore_and_empty(slipmat, server, music):
    noise(music / "Album/CD 1/01.wav"), noise(music / "Album/.hidden/02.wav"), (music / "Album/notes.txt").touch()
    assert slipmat("library", "upload", music / "Album").stdout == "Album/CD 1/01.wav: imported.\n"
    (track,) = server.tracks()
    assert "4,044 bytes were moved to the trash" in slipmat("delete", track["id"], "--trash").stdout
    assert "trashed  Album/CD 1/01.wav" in slipmat("trash", "list").stdout
    assert slipmat("trash", "restore", "--all").stdout == "Restored 1.\n"
    slipmat("delete", track["id"], "--trash")
    assert slipmat("trash", "empty").exit_code == 2
    assert slipmat("trash", "empty", track["id"]).stdout == "Deleted 1, and freed 4,044 bytes.\n"
    assert json.loads(slipmat("trash", "summary", "--json").stdout)["entries"] == 0


@pytest.mark.parametrize("approved", [False, True])
def test_signals_stop_a_delete_and_cannot_cut_its_release_short(slipmat, server, music, monkeypatch, approved):
    noise(music / "a.wav")
    library_id, library = server.scan(music), server.app.library
    (track,) = server.tracks()
    check = guard.check

    def deletion():
        claim = library.load(library_id).state.claim
        return claim and library.find(Deletion, claim.id)

    def interrupt():
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGTERM):
            command.send_signal(number)

    def interrupted_check(*arguments):
        interrupt()
        eventually(lambda: not deletion())
        return check(*arguments)

    def held_up_approval(*arguments):
        with server.app.catalog.transaction():
            approve(*arguments)
            assert deletion().phase is Phase.APPROVED
            interrupt()
            eventually(lambda: deletion().stop_cause)
            interrupt()

    approve = steps.approve
    monkeypatch.setattr(*((steps, "approve", held_up_approval) if approved else (guard, "check", interrupted_check)))
    arguments = [sys.executable, "-m", "slipmat", "delete", track["id"], "--delete-files", "--json"]
    with subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as command:
        ended = json.loads(command.communicate()[0])
    assert command.returncode == 128 + signal.Signals[ended["signal"]]
    assert (server.get(f"/api/libraries/{library_id}")["holder"], os.listdir(music)) == (None, ["a.wav"])
    if approved:
        assert (server.tracks(), [file["reason"] for file in ended["result"]["left"]]) == ([], ["cancelled"])
    else:
        assert (len(server.tracks()), ended["reason"]) == (1, "cancelled")
