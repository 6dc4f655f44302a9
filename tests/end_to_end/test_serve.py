"""How `slipmat serve` starts without one of its disks, and how it stops."""

import signal
import subprocess

from tests.support.audio import write_tone
from tests.support.command import serving, slipmat
from tests.support.waiting import eventually


def test_one_folder_is_served_while_anothers_disk_is_absent(tmp_path, music):
    usb = tmp_path / "usb"
    write_tone(music / "here.flac", seconds=1)
    write_tone(usb / "away.flac", seed=1, seconds=1)
    with serving(tmp_path / "data", music, usb, "--no-analysis") as server:
        eventually(lambda: len(server.tracks()) == 2)
    usb.rename(tmp_path / "unplugged")
    with serving(tmp_path / "data", music, usb, tmp_path / "typo", "--no-analysis") as server:
        offline = eventually(lambda: [item["path"] for item in server.items("/api/libraries") if item["offline"]])
        assert offline == [str(usb)]
        assert len(server.tracks()) == 2


def test_naming_only_a_folder_that_never_existed_is_a_usage_error(tmp_path):
    refused = slipmat(tmp_path / "data", "serve", tmp_path / "typo", "--port", 0, "--no-analysis", check=False)
    assert refused.returncode == 2
    assert "typo was not scanned" in refused.stderr


def test_ctrl_c_with_a_page_open_prints_nothing(tmp_path):
    with (
        serving(tmp_path / "data", "--no-analysis", stderr=subprocess.PIPE) as server,
        server.http.stream("GET", "/api/events") as events,
    ):
        lines = events.iter_lines()
        next(lines)
        server.process.send_signal(signal.SIGINT)
        assert server.process.stderr.read() == ""
        assert server.process.wait() == 0
