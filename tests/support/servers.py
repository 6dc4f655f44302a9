"""Real servers for tests: from `SLIPMAT_TEST_*_URL`, else in containers, else from local programs.

A test that uses any of these fixtures gets the `servers` marker.
"""

import os
import secrets
import signal
import socket
import tempfile
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support import servers_local as local
from tests.support.servers_docker import Container, docker_runs
from tests.support.waiting import eventually


def _probe_postgres(url):
    import psycopg

    psycopg.connect(url, connect_timeout=5).close()


def _probe_rabbitmq(url):
    with socket.create_connection((urlsplit(url).hostname, urlsplit(url).port), timeout=5) as connection:
        connection.sendall(b"AMQP\0\0\x09\x01")
        if not connection.recv(1):
            raise ConnectionError("The broker sent no greeting")


def _probe_mongodb(url):
    import pymongo

    with pymongo.MongoClient(url, serverSelectionTimeoutMS=1000) as client:
        client.admin.command("ping")


_KINDS = {
    "postgres": (
        "postgresql://slipmat:{password}@127.0.0.1:{port}/postgres",
        _probe_postgres,
        local.Postgres,
        (5432, "POSTGRES_USER", "POSTGRES_PASSWORD"),
    ),
    "rabbitmq": (
        "amqp://slipmat:{password}@127.0.0.1:{port}/",
        _probe_rabbitmq,
        local.Rabbit,
        (5672, "RABBITMQ_DEFAULT_USER", "RABBITMQ_DEFAULT_PASS"),
    ),
    "mongodb": ("mongodb://127.0.0.1:{port}/", _probe_mongodb, local.Mongo, (27017,)),
}


class Server:
    def __init__(self, url, probe=None, runner=None):
        self.url, self._probe, self._runner = url, probe, runner

    def wait(self):
        def answers():
            self._runner.check()
            try:
                self._probe(self.url)
            except Exception:
                return False
            return True

        eventually(answers, seconds=240)

    def require_control(self):
        if self._runner is None:
            pytest.skip("This test restarts its servers, so it cannot use those that SLIPMAT_TEST_*_URL names.")

    @contextmanager
    def crashed(self):
        """Down, without warning, for the length of the block."""
        self.require_control()
        self._runner.kill()
        try:
            yield
        finally:
            self._runner.start()
            self.wait()


@contextmanager
def running_server(name):
    if url := os.environ.get(f"SLIPMAT_TEST_{name.upper()}_URL"):
        yield Server(url)
        return
    template, probe, local_program, (inner_port, *login_variables) = _KINDS[name]
    port, password = local.free_port(), secrets.token_hex(12)
    with tempfile.TemporaryDirectory(prefix=f"slipmat-{name}-") as folder:
        if docker_runs():
            runner = Container(name, inner_port, port, dict(zip(login_variables, ("slipmat", password), strict=False)))
        else:
            try:
                runner = local_program(Path(folder), port, password)
            except local.Missing as missing:
                local.unavailable(missing)
        with closing(runner):
            runner.start()
            server = Server(template.format(port=port, password=password), probe, runner)
            server.wait()
            yield server


@pytest.fixture(scope="session")
def postgres():
    with running_server("postgres") as server:
        yield server


@pytest.fixture(scope="session")
def rabbitmq():
    with running_server("rabbitmq") as server:
        yield server


@pytest.fixture(scope="session")
def mongodb():
    with running_server("mongodb") as server:
        yield server


@pytest.fixture(scope="session")
def tool():
    """`tool("helm")` is that program's path."""

    def find(name):
        try:
            return local.program(name)
        except local.Missing as missing:
            local.unavailable(missing)

    return find


def unique_name():
    return f"slipmat_test_{secrets.token_hex(4)}"


@pytest.fixture
def postgres_database(postgres):
    """`postgres_database(source)` opens a fresh schema. Asking again for the same source opens a replica on it."""
    import psycopg

    from slipmat_shared.storage.postgres import PostgresDatabase

    def administer(statement):
        with psycopg.connect(postgres.url) as admin:
            admin.execute(statement)

    def open_database(source):
        schema = f"{prefix}_{source}"
        administer(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        stack.callback(administer, f"DROP SCHEMA IF EXISTS {schema} CASCADE")
        return stack.enter_context(closing(PostgresDatabase(postgres.url, schema)))

    prefix = unique_name()
    with ExitStack() as stack:
        yield open_database


@pytest.fixture
def mongodb_url(mongodb):
    """Names a fresh database."""
    import pymongo

    name = unique_name()
    yield urlsplit(mongodb.url)._replace(path=f"/{name}").geturl()
    with pymongo.MongoClient(mongodb.url) as client:
        client.drop_database(name)


@pytest.fixture
def broker_prefix(rabbitmq):
    """Keeps a test's exchanges and queues apart from every other's."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    import aio_pika

    async def clear():
        async with await aio_pika.connect(rabbitmq.url) as connection:
            channel = await connection.channel()
            for queue in ("work.native", "work.neural", "work.index", "retry", "failed"):
                await channel.queue_delete(f"{prefix}.{queue}")
            for exchange in ("events", "work", "retry"):
                await channel.exchange_delete(f"{prefix}.{exchange}")

    prefix = unique_name()
    yield prefix
    with ThreadPoolExecutor() as thread:  # In a browser test, Playwright's event loop is running on this one.
        thread.submit(asyncio.run, clear()).result()


@pytest.fixture
def cluster_stores(postgres_database, mongodb_url, settings, monkeypatch):
    """Puts the embedded server of the test's own data folder on PostgreSQL and MongoDB."""
    from slipmat import embedded
    from slipmat_gateway.read_models.mongo import MongoReadModels

    def replace(name, open_other):
        def open_store(path, *rest):
            return (open_other if path.is_relative_to(settings.data_dir) else open_own)(path, *rest)

        open_own = getattr(embedded, name)
        monkeypatch.setattr(embedded, name, open_store)

    replace("SqliteDatabase", lambda path: postgres_database(path.stem))
    replace("SqliteReadModels", lambda _, tables: MongoReadModels(mongodb_url, tables))


@pytest.fixture(autouse=True)
def _chosen_stores(request):
    if request.config.getoption("cluster_stores") and {"server", "analysing_server"} & {*request.fixturenames}:
        request.getfixturevalue("cluster_stores")


def pytest_addoption(parser):
    parser.addoption("--cluster-stores", action="store_true", help="Run the tests' server on PostgreSQL and MongoDB.")


def pytest_configure():
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or a run that is stopped would leave its servers behind


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under pytest-xdist, one worker takes every test of the real servers, so that each server starts once.

    Other tests stay with the rest of their file, whose fixtures they share.
    """
    for item in items:
        if {*_KINDS, "tool"} & {*getattr(item, "fixturenames", ())}:
            item.add_marker(pytest.mark.servers)
        group = "servers" if item.get_closest_marker("servers") else item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(group))
