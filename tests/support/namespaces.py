"""Linux namespaces, in which a test has a network or a disk of its own."""

import shutil
import subprocess

from tests.support.servers_local import unavailable


def unshare(*kinds):
    """The start of a command that runs the rest in new namespaces of these kinds, as their root."""
    command = ["unshare", "--map-root-user", *kinds]
    if not shutil.which("unshare") or subprocess.run([*command, "true"], capture_output=True).returncode:
        unavailable("This system gives tests no namespaces")
    return command
