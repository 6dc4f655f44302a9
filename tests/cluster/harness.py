"""A cluster on this machine, started as a deployment describes it.

Each process gets its container's command and settings, and can import only what its image would hold. Only addresses
and paths are changed, to this machine's.
"""

import json
import os
import signal
import sysconfig
import venv
from contextlib import ExitStack, closing, contextmanager, suppress
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

import httpx2 as httpx
import psycopg
from prometheus_client.parser import text_string_to_metric_families

from slipmat_shared.errors import Refusal
from tests.deploy.rendering import image_distributions, image_environment, output
from tests.support.oidc import http_client
from tests.support.server import Client
from tests.support.servers_local import Process, free_port
from tests.support.waiting import eventually


def image_python(group, folder):
    """An interpreter with links to the image's packages, and to no others."""
    home = folder / "images" / group
    if not home.exists():
        venv.create(home, symlinks=True)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
        for installed in (*image_distributions(group), distribution("slipmat")):
            for top in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
                if not (packages / top).exists():
                    (packages / top).symlink_to(installed.locate_file(top))
    return home / "bin/python"


class Pod(Process):
    def probe(self, path):
        with http_client() as http:
            return http.get(f"http://127.0.0.1:{self.options['env']['SLIPMAT_HEALTH_PORT']}{path}")

    def is_ready(self):
        self.check()
        with suppress(httpx.TransportError):
            return self.probe("/readyz").is_success
        return False

    def wait_until_ready(self):
        eventually(self.is_ready, seconds=240)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.probe("/metrics").text)
        samples = [sample for family in families for sample in family.samples]
        return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())

    def signal_group(self, number):
        os.killpg(self.running.pid, number)

    def stop(self):
        """As an orchestrator does. Returns the exit status."""
        self.running.send_signal(signal.SIGTERM)
        status = self.running.wait(45)
        self.kill()
        return status


class Cluster:
    def __init__(self, containers, folder, request, launcher=("-m", "slipmat")):
        self.containers, self.folder, self._launcher = containers, folder, launcher
        self.postgres, self.rabbitmq, self.mongodb, self.mongodb_url, self.name, self._provider = map(
            request.getfixturevalue,
            ("postgres", "rabbitmq", "mongodb", "mongodb_url", "broker_prefix", "keycloak"),
        )
        self.music = folder / "music"
        self.pods = []
        self._stack = ExitStack()

    @contextmanager
    def running(self):
        with self._stack:
            self._administer(f"CREATE DATABASE {self.name}")
            self._stack.callback(self._drop_database)
            self.execute("schemas", *self.containers["schemas"].arguments)
            yield self

    def start(self, name):
        """One more replica."""
        container, log = self.containers[name], self.folder / f"{name}-{len(self.pods)}.log"
        pod = Pod([*self._command(name), *container.arguments], log, env=self._environment(container), cwd=self.folder)
        self.pods.append(self._stack.enter_context(closing(pod)))
        pod.start()
        return pod

    def execute(self, name, *arguments):
        """Run `slipmat` in a container, to its end."""
        return output(*self._command(name), *arguments, env=self._environment(self.containers[name]), cwd=self.folder)

    def wait_until_ready(self):
        for pod in self.pods:
            if pod.running:
                pod.wait_until_ready()

    def client(self, gateway, user):
        headers = {"Authorization": f"Bearer {self._provider.token(user, admin=True)}"}
        url = f"http://127.0.0.1:{gateway.options['env']['SLIPMAT_PORT']}"
        return Client(self._stack.enter_context(http_client(base_url=url, headers=headers)))

    def query(self, statement, *parameters):
        with psycopg.connect(self._database_url()) as admin:
            return admin.execute(statement, parameters).fetchall()

    def database_url(self, name):
        """The one that a service's container is given."""
        return self._database_url(self.containers[name].environment["SLIPMAT_POSTGRES_URL"])

    def events(self, source, topic):
        rows = self.query(f"SELECT state FROM {source}.stored_events WHERE topic = %s ORDER BY notification_id", topic)
        return [json.loads(state)["event"] for (state,) in rows]

    def logged_errors(self):
        """Outages are warnings. An error is a fault, and so is any line that is not JSON."""
        lines = [line for pod in self.pods for line in pod.log.read_text().splitlines()]
        return [line for line in lines if not line.startswith("{") or json.loads(line)["level"] == "error"]

    def _command(self, name):
        return [image_python(self.containers[name].image, self.folder), *self._launcher]

    def _environment(self, container):
        local = {
            "SLIPMAT_HOST": "127.0.0.1",
            "SLIPMAT_DATA_DIR": str(self.folder / "data"),
            "SLIPMAT_ALLOWED_ROOTS": str(self.music),
            "SLIPMAT_BROKER_URL": self.rabbitmq.url,
            "SLIPMAT_MONGODB_URL": self.mongodb_url,
            "SLIPMAT_QDRANT_URL": ":memory:",
            "SLIPMAT_OIDC_INTERNAL_ISSUER": self._provider.internal_issuer,
            **self._provider.environment("http://127.0.0.1"),
        }
        given = image_environment() | container.environment
        return {
            name: self._database_url(value) if name.endswith("POSTGRES_URL") else value and local.get(name, value)
            for name, value in given.items()
        } | {
            "HOME": str(self.folder),
            "SLIPMAT_PORT": str(free_port()),
            "SLIPMAT_HEALTH_PORT": str(free_port()),
            "SLIPMAT_BROKER_PREFIX": self.name,
            "SLIPMAT_WORKERS": "1",
            **{name: value for name, value in os.environ.items() if name.startswith("OPENBLAS")},
        }

    def _database_url(self, rendered="postgresql://slipmat@"):
        """A service keeps its own role and password. Roles span a server, so each cluster's have their own names."""
        server, login = urlsplit(self.postgres.url)._replace(path=f"/{self.name}"), urlsplit(rendered)
        if login.username != "slipmat":
            address = server.netloc.rpartition("@")[2]
            server = server._replace(netloc=f"{self.name}_{login.username}:{login.password}@{address}")
        return server.geturl()

    def _administer(self, statement):
        with psycopg.connect(self.postgres.url, autocommit=True) as admin:
            admin.execute(statement)

    def _drop_database(self):
        roles = self.query("SELECT rolname FROM pg_roles WHERE starts_with(rolname, %s)", self.name)
        self._administer(f"DROP DATABASE {self.name} WITH (FORCE)")
        for (role,) in roles:
            self._administer(f"DROP ROLE {role}")


def patiently(call, seconds=120):
    """Repeat a request for as long as it is answered with 503."""

    def attempt():
        try:
            return [call()]
        except Refusal as refusal:
            if refusal.status != 503:
                raise
            return None

    return eventually(attempt, seconds)[0]
