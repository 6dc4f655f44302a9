"""The `slipmat` command, run as users run it."""

import json
import os
import shlex
import signal
import subprocess
import sys
import zlib
from contextlib import contextmanager, suppress
from unittest import mock
from urllib.parse import parse_qs, urlsplit

from click.testing import CliRunner

from slipmat.client import connect_to
from slipmat.data_folder import Address
from slipmat.main import main
from tests.support.server import Client


def _command(data_dir, arguments):
    environment = os.environ | {"SLIPMAT_DATA_DIR": str(data_dir), "SLIPMAT_LOG_LEVEL": "warning"}
    return {"args": [sys.executable, "-m", "slipmat", *map(str, arguments)], "env": environment, "text": True}


def slipmat(data_dir, *arguments, check=True):
    done = subprocess.run(**_command(data_dir, arguments), capture_output=True, timeout=600)
    assert not (check and done.returncode), done.stderr
    return done


def run_line(server, line, exit_code=0):
    """Runs a command in this process, against a test's server. Returns its output, decoded if it is JSON."""
    environment = {"SLIPMAT_DATA_DIR": str(server.app.catalog.settings.data_dir)}
    with mock.patch("signal.signal"):  # the command would take over pytest's own signals
        done = CliRunner().invoke(main, shlex.split(line), env=environment, catch_exceptions=False)
    assert done.exit_code == exit_code, done.output
    return json.loads(done.stdout) if "--json" in line else done.output


class Process(Client):
    def __init__(self, http, process):
        super().__init__(http)
        self.process = process


@contextmanager
def signed_in(process):
    """A client of a starting `slipmat serve`, by way of the link that it prints."""
    link = urlsplit(process.stdout.readline().split()[-1])
    with connect_to(Address(f"http://{link.netloc}", parse_qs(link.query)["token"][0])) as api:
        yield Process(api.http, process)


@contextmanager
def serving(data_dir, *arguments, **options):
    """`slipmat serve`, signed in through the link that it prints."""
    with subprocess.Popen(
        **_command(data_dir, ["serve", "--port", 0, *arguments]), stdout=subprocess.PIPE, **options
    ) as process:
        try:
            with signed_in(process) as server:
                yield server
        finally:
            process.terminate()


@contextmanager
def started(data_dir, *arguments, **options):
    """A command in a process group of its own, as in a terminal. Its output is piped."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(**_command(data_dir, arguments), **pipes | options, start_new_session=True) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def contents(folder):
    """A checksum of each file below the folder, to show that a command changed none."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): zlib.crc32(path.read_bytes()) for path in files}
