"""A share that stops answering, under the real `slipmat serve`."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx2 as httpx
import pytest

from tests.support.audio import write_tone
from tests.support.command import signed_in
from tests.support.waiting import eventually

# While the file STALL exists, whatever looks under SHARE blocks, as it would in the kernel.
SERVE_WITH_A_SHARE_THAT_STALLS = """
import os, time
from slipmat.commands import serve
from slipmat.main import main
from slipmat_shared import slow_disks

def stalling(real):
    def call(path=".", *arguments, **options):
        on_share = not isinstance(path, int) and os.fsdecode(path).startswith(os.environ["SHARE"])
        while on_share and os.access(os.environ["STALL"], os.F_OK):
            time.sleep(0.1)
        return real(path, *arguments, **options)
    return call

os.stat, os.lstat, os.scandir = map(stalling, (os.stat, os.lstat, os.scandir))
serve.STOP_SECONDS, slow_disks.PATIENCE_SECONDS = 2, 3
main()
"""


@pytest.fixture(scope="module")
def stalled(tmp_path_factory):
    """More requests for the share's track have been abandoned than the stores have threads."""
    top = tmp_path_factory.mktemp("stalled")
    write_tone(top / "share" / "far.flac", seconds=1, title="Far")
    write_tone(top / "disk" / "near.flac", seed=1, seconds=1, title="Near")
    folders = {"SHARE": top / "share", "STALL": top / "stall", "SLIPMAT_DATA_DIR": top / "data"}
    command = [sys.executable, "-c", SERVE_WITH_A_SHARE_THAT_STALLS, "serve", "--port=0", "--no-analysis"]
    options = {"env": os.environ | folders, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, top / "share", top / "disk"], **options) as process:
        try:
            with signed_in(process) as server, ThreadPoolExecutor(30) as threads:
                eventually(lambda: len(server.tracks()) == 2)
                server.urls = {track["title"]: f"/api/tracks/{track['id']}" for track in server.tracks()}
                (top / "stall").touch()

                def abandon(route):
                    with suppress(httpx.TimeoutException):
                        server.http.get(f"{server.urls['Far']}/{route}", timeout=0.3)

                list(threads.map(abandon, ["audio", "listen", "stream"] * 30))
                yield server
        finally:
            process.kill()


def test_search_goes_on(stalled):
    assert [track["title"] for track in stalled.tracks(q="far")] == ["Far"]


def test_another_disk_still_plays(stalled):
    assert stalled.http.get(f"{stalled.urls['Near']}/audio").status_code == 200


def test_whoever_waits_is_told_that_the_disk_does_not_answer(stalled):
    assert stalled.http.get(f"{stalled.urls['Far']}/audio").json()["reason"] == "disk_not_answering"


def test_sigterm_stops_the_server_even_in_a_scan(stalled):
    for library in stalled.items("/api/libraries"):
        with suppress(httpx.TimeoutException):
            stalled.http.post(f"/api/libraries/{library['id']}/scan", timeout=1)
    stalled.process.terminate()
    assert stalled.process.wait(60) == 0
