"""Linux namespaces, in which a test has a network or a disk of its own."""

import shutil
import subprocess
from contextlib import contextmanager
from typing import NamedTuple

from tests.support.servers_local import unavailable


def unshare(*kinds):
    """The start of a command that runs the rest in new namespaces of these kinds, as their root."""
    command = ["unshare", "--map-root-user", *kinds]
    if not shutil.which("unshare") or subprocess.run([*command, "true"], capture_output=True).returncode:
        unavailable("This system gives tests no namespaces")
    return command


class Namespace(NamedTuple):
    id: int
    enter: list[str]
    """Put before a command to run it inside."""

    def ip(self, command):
        return subprocess.check_output([*self.enter, "ip", *command.split()], text=True)


@contextmanager
def isolated_network(beside=None):
    """A network with no way out, where a server may listen on every address. One made beside it can be wired to it."""
    if not (shutil.which("nsenter") and shutil.which("ip")):
        unavailable("This needs Linux's nsenter and ip")
    command = [*beside.enter, "unshare", "--net"] if beside else unshare("--net")
    # It lasts until this process's input is closed.
    holder = [*command, "sh", "-c", "echo ready; exec cat"]
    with subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        enter = ["nsenter", f"--target={process.pid}", "--user", "--net", "--preserve-credentials"]
        namespace = Namespace(process.pid, enter)
        namespace.ip("link set lo up")
        yield namespace
