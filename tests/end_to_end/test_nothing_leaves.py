"""The main job contacts nothing but loopback.

It runs in a network of its own with no way out, and strace notes every address that any of its processes, threads or
native libraries names. Looking a name up counts, even where the resolver is on loopback.
"""

import ipaddress
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import serving
from tests.support.namespaces import unshare
from tests.support.servers_local import ROOT
from tests.support.snapshot import everything, fill

OWN_ADDRESS = "192.0.2.1"
"""It is given to the namespace's loopback device, so that the watch can be shown to work."""

_ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')
_DNS_PORT = "53"


@pytest.fixture
def contacts(tool, tmp_path):
    """`contacts(arguments)` runs Python with them, and gives all that it addressed beyond loopback."""

    def run(*arguments):
        set_up = f'{tool("ip")} link set lo up; {tool("ip")} address add {OWN_ADDRESS}/32 dev lo; exec "$@"'
        watch = [tool("strace"), "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-o", trace]
        # Nothing that this process has switched off may stay off, and libraries keep quiet where they see CI.
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        command = [*unshare("--net"), "sh", "-ec", set_up, "sh", *watch, sys.executable, *arguments]
        subprocess.run(command, env=environment, cwd=ROOT, check=True, timeout=280)
        named = _ADDRESS.findall(trace.read_text())
        assert named, "strace saw no connection at all"
        return {host for port, host in named if port == _DNS_PORT or not ipaddress.ip_address(host).is_loopback}

    trace = tmp_path / "trace"
    return run


def test_the_watch_sees_a_connection_that_a_child_process_makes(contacts):
    child = f"import socket; s = socket.create_server(({OWN_ADDRESS!r}, 0)); socket.create_connection(s.getsockname())"
    assert contacts("-c", f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])") == {OWN_ADDRESS}


def test_scanning_analysing_reviewing_playing_and_exporting_contact_nothing(contacts, tmp_path):
    assert contacts("-m", "tests.end_to_end.test_nothing_leaves", tmp_path) == set()


def do_the_main_job(top):
    with serving(top / "data") as server:
        fill(server, top / "music")
        everything(server)
        (track,) = server.tracks(q="one")
        for path in ("/", *(f"/api/tracks/{track['id']}/{part}" for part in ("audio", "listen", "waveform", "next"))):
            assert not server.http.get(path).is_error
        export = {"track_ids": [track["id"]], "folder": str(top / "set")}
        assert server.finish(server.post("/api/exports", export))["status"] == "completed"
    # ONNX Runtime's telemetry first stores an id for the device, and may send it only later.
    assert {path.name for path in top.iterdir()} == {"data", "music", "set", "trace", "upload.mp3"}


if __name__ == "__main__":
    do_the_main_job(Path(sys.argv[1]))
