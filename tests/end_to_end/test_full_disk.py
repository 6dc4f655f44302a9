"""Commands on a data disk that is already full: a real, small file system, in a mount namespace of the test's own."""

import os
import subprocess
import sys

import pytest

from slipmat import archive
from slipmat.data_folder import DataFolder
from slipmat.integrity import check_logs
from tests.support.namespaces import unshare

FILL_AND_RUN = """
mount -t tmpfs -o size=20m tmpfs "$1"
cp -R "$2/format" "$2/lock" "$2/logs" "$2/workspaces" "$1"
rm -f "$1"/logs/*-shm "$1"/logs/*-wal
cat /dev/zero >"$1/filler" 2>/dev/null || true
shift 2
exec "$@"
"""


@pytest.fixture
def on_a_full_disk(stopped_library, tmp_path):
    def run(*arguments):
        command = [*unshare("--mount"), "sh", "-ec", FILL_AND_RUN, "sh", disk, stopped_library.data]
        command += [sys.executable, "-m", "slipmat", *arguments]
        environment = os.environ | {"SLIPMAT_DATA_DIR": str(disk), "SLIPMAT_PORT": "0"}
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)

    (disk := tmp_path / "disk").mkdir()
    return run


@pytest.mark.parametrize("command", ["serve", "search"])
def test_starting_says_that_the_disk_is_full(on_a_full_disk, command):
    (line,) = on_a_full_disk(command).stderr.splitlines()
    assert line.endswith("(disk_full)")


def test_a_backup_to_another_disk_still_works(on_a_full_disk, stopped_library, tmp_path):
    assert on_a_full_disk("backup", tmp_path / "backup.zip").stderr == ""
    archive.unpack(tmp_path / "backup.zip", tmp_path)
    assert check_logs(DataFolder(tmp_path)) == check_logs(DataFolder(stopped_library.data))


def test_a_restore_says_that_there_is_no_room(on_a_full_disk, stopped_library):
    (line,) = on_a_full_disk("restore", stopped_library.backup).stderr.splitlines()
    assert line.endswith("(disk_full)")
