"""Signals, and commands that overlap. Nothing is half done, nothing is left behind, and nothing prints a traceback."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from slipmat import restoring
from slipmat.client import connect
from slipmat_shared.errors import Refusal
from tests.support.audio import write_tone
from tests.support.command import signed_in, started
from tests.support.server import start_server
from tests.support.waiting import eventually

# Runs `slipmat`, which sends itself a signal on reaching a function of `zipfile.ZipFile`.
SIGNALLED = """
import os, sys, time, zipfile
from slipmat.main import main
name, number, *arguments = sys.argv[1:]
real = getattr(zipfile.ZipFile, name)
setattr(zipfile.ZipFile, name, lambda *given: (real(*given), os.kill(os.getpid(), int(number)), time.sleep(60)))
main(arguments)
"""


def interrupted(folder, at, number, *arguments):
    command = [sys.executable, "-c", SIGNALLED, at, str(int(number)), *map(str, arguments)]
    environment = os.environ | {"SLIPMAT_DATA_DIR": str(folder.path)}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def crate_names(settings):
    with start_server(settings) as server:
        return {crate["name"] for crate in server.items("/api/crates")}


@pytest.fixture
def command_api(folder, monkeypatch):
    """The services of a command that is at work on the folder. Closing the stack ends that command."""
    monkeypatch.setenv("SLIPMAT_DATA_DIR", str(folder.path))
    with ExitStack() as stack:
        yield stack.enter_context(connect()), stack


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_backup_leaves_nothing(folder, tmp_path, number):
    (tmp_path / "backups").mkdir()
    assert interrupted(folder, "write", number, "backup", tmp_path / "backups/a.zip").stderr.strip() == "Aborted!"
    assert list((tmp_path / "backups").iterdir()) == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_restore_leaves_nothing(folder, stopped_library, number):
    before = set(folder.path.iterdir())
    assert interrupted(folder, "extractall", number, "restore", stopped_library.backup).stderr.strip() == "Aborted!"
    assert set(folder.path.iterdir()) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_restore_that_ends_while_it_waits_never_happens(folder, settings, stopped_library, command_api, number):
    api, command = command_api
    api.post("/api/crates", {"name": "After the backup"})
    with started(folder.path, "restore", stopped_library.backup) as restore:
        eventually(lambda: restoring.is_offered(folder))
        restore.send_signal(number)
        restore.wait()
    command.close()
    assert "After the backup" in crate_names(settings)
    assert list(folder.path.glob(".slipmat-*")) == []


def test_a_restore_waits_for_a_command_and_then_happens(folder, settings, stopped_library, command_api):
    api, command = command_api
    api.post("/api/crates", {"name": "After the backup"})
    with started(folder.path, "restore", stopped_library.backup) as restore:
        eventually(lambda: restoring.is_offered(folder))
        command.close()
        assert restore.wait() == 0
    assert "After the backup" not in crate_names(settings)


def test_a_restore_that_is_interrupted_too_late_says_so(folder, stopped_library):
    def accept_then_interrupt():
        with restoring.offering(folder, stopped_library.backup), folder.locked():
            restoring.accept_offer(folder)
            raise KeyboardInterrupt

    with pytest.raises(Refusal, match="too late to stop: the backup is restored"):
        accept_then_interrupt()


def test_a_command_that_joined_anothers_services_outlives_that_ones_work(folder, monkeypatch):
    monkeypatch.setenv("SLIPMAT_DATA_DIR", str(folder.path))
    code = "from slipmat.client import connect\nwith connect(): print(flush=True); input()"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", code], **pipes, text=True) as first:
        first.stdout.readline()
        with connect() as second:
            print(file=first.stdin, flush=True)
            assert "Waiting for another command" in first.stderr.readline()
            assert second.get("/api/tracks")["total"] == 3
        assert first.wait() == 0


def test_waiting_for_analysis_does_not_join_services_that_do_none(folder, command_api):
    api, command = command_api
    api.post("/api/jobs", {"search": "q=upload", "mode": "index"})
    with started(folder.path, "queue", "wait") as waiting:
        assert "Waiting for another Slipmat" in waiting.stderr.readline()
        command.close()
        assert waiting.wait() == 0


def test_ctrl_c_as_workers_start_prints_no_traceback(tmp_path, music, monkeypatch):
    # This keeps each worker in Python's own start-up until the signal has come.
    (tmp_path / "sitecustomize.py").write_text(
        "import pathlib, sys, time\n"
        "if '--multiprocessing-fork' in sys.orig_argv:\n"
        "    pathlib.Path(__file__).with_name('starting').touch()\n"
        "    time.sleep(60)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with started(tmp_path / "data", "analyze", write_tone(music / "a.wav", seconds=1)) as process:
        eventually((tmp_path / "starting").exists)
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate()[1].strip() == "Aborted!"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_the_server_stops_cleanly_with_a_page_open(folder, number):
    with (
        started(folder.path, "serve", "--port", 0) as process,
        signed_in(process) as server,
        server.http.stream("GET", "/api/events") as events,
    ):
        assert events.status_code == 200
        os.killpg(process.pid, number)
        assert process.communicate()[1] == ""
    assert folder.closed.exists()
