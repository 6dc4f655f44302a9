"""Network namespaces of a test's own, in which a server may listen on every address. They have no way out."""

import shutil
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

import pytest


class Namespace(NamedTuple):
    id: int
    enter: list[str]
    """Put before a command to run it inside."""

    def ip(self, command):
        return subprocess.check_output([*self.enter, "ip", *command.split()], text=True)


@contextmanager
def isolated_network(beside=None):
    """Only loopback is up. One that is made beside another can be wired to it."""
    if not all(map(shutil.which, ("unshare", "nsenter", "ip"))):
        pytest.skip("This needs Linux's unshare, nsenter and ip.")
    unshare = [*beside.enter, "unshare", "--net"] if beside else ["unshare", "--user", "--map-root-user", "--net"]
    # It lasts until this process's input is closed.
    holder = [*unshare, "sh", "-c", "echo ready; exec cat"]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        if not process.stdout.readline():
            pytest.skip("This machine does not let a user make a network namespace.")
        enter = ["nsenter", f"--target={process.pid}", "--user", "--net", "--preserve-credentials"]
        namespace = Namespace(process.pid, enter)
        namespace.ip("link set lo up")
        yield namespace
