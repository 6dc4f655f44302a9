"""Servers run from programs on this machine, each on loopback with a folder of its own."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


class Missing(Exception):
    """A program is not installed."""


def unavailable(what):
    message = f"{what}. Run .ci/install-servers, start Docker, or see docs/operations.md."
    if os.environ.get("SLIPMAT_REQUIRE_SERVERS") == "1":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


def program(name):
    # Debian's rabbitmq-server on PATH is a wrapper that insists on the system's own node.
    places = [ROOT / ".tools/bin", "/usr/lib/rabbitmq/bin", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1]]
    if path := shutil.which(name, path=os.pathsep.join([*map(str, places), os.environ["PATH"]])):
        return path
    raise Missing(f"{name} is not installed")


_given_ports = set()


def free_port():
    """Below the range that outgoing connections draw on, which could take it while its server restarts."""
    while True:
        port = 10_000 + int.from_bytes(os.urandom(2)) % 20_000
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            if port not in _given_ports:
                _given_ports.add(port)
                return port


class Process:
    """A program that can be killed, with everything that it started, and started again."""

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(part) for part in command], log, options
        self.running = None

    def start(self):
        with self.log.open("ab") as log:
            self.running = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **self.options
            )

    def kill(self):
        if self.running:
            with suppress(ProcessLookupError):
                os.killpg(self.running.pid, signal.SIGKILL)
            self.running.wait()
            self.running = None

    def check(self):
        assert self.running.poll() is None, f"{self.command} has ended:\n{self.log.read_text()[-3000:]}"

    def close(self):
        self.kill()


class Postgres(Process):
    def __init__(self, folder, port, password):
        initdb, postgres = program("initdb"), program("postgres")
        user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        (folder / "password").write_text(password)
        if user:
            shutil.chown(folder, user)
        setup = [initdb, "-D", "data", "-U", "slipmat", "--pwfile=password", "-A", "scram-sha-256", "--no-sync"]
        subprocess.run([*setup, "-E", "UTF8", "--locale=C"], cwd=folder, user=user, check=True, capture_output=True)
        command = [postgres, "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-N", 200, "-F"]
        super().__init__(command, folder / "log", cwd=folder, user=user)

    def kill(self):
        """Its own way to crash. Its backends leave the process group, and would outlive a SIGKILL."""
        if self.running:
            self.running.send_signal(signal.SIGQUIT)
            self.running.wait()
            self.running = None


class Mongo(Process):
    def __init__(self, folder, port, _password):
        command = [program("mongod"), "--bind_ip", "127.0.0.1", "--port", port, "--dbpath", folder, "--nounixsocket"]
        thrift = ["--wiredTigerCacheSizeGB", 1, "--setParameter", "diagnosticDataCollectionEnabled=false"]
        environment = os.environ | {"GLIBC_TUNABLES": "glibc.pthread.rseq=1"}  # compose.yaml says why
        super().__init__([*command, *thrift, "--quiet"], folder / "log", env=environment)


class Rabbit(Process):
    def __init__(self, folder, port, password):
        server, names_port = program("rabbitmq-server"), free_port()
        self._names = Process([program("epmd"), "-address", "127.0.0.1", "-port", names_port], folder / "log")
        (folder / "plugins").write_text("[].")
        (folder / "rabbitmq.conf").write_text(
            (ROOT / "deploy/rabbitmq.conf").read_text()
            + f"listeners.tcp.1 = 127.0.0.1:{port}\ndefault_user = slipmat\ndefault_pass = {password}\n"
        )
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": folder,
            "LANG": "C.UTF-8",
            "ERL_EPMD_PORT": names_port,
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "RABBITMQ_NODENAME": f"slipmat{port}@localhost",
            "RABBITMQ_DIST_PORT": free_port(),
            "RABBITMQ_CONFIG_FILE": folder / "rabbitmq.conf",
            "RABBITMQ_ENABLED_PLUGINS_FILE": folder / "plugins",
            "RABBITMQ_MNESIA_BASE": folder / "data",
            "RABBITMQ_LOG_BASE": folder,
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
        }
        super().__init__([server], folder / "log", cwd=folder, env={k: str(v) for k, v in environment.items()})
        self._names.start()

    def close(self):
        self.kill()
        self._names.kill()
