import asyncio
import socket
import threading
from contextlib import ExitStack, closing, contextmanager, suppress

import pytest

from slipmat_gateway import service
from slipmat_gateway.application import Gateway
from slipmat_gateway.http_server import Listener
from slipmat_gateway.projector import TABLES
from slipmat_gateway.read_models.sqlite import SqliteReadModels
from slipmat_indexer import application as indexer
from slipmat_shared.contracts.messages import Source
from slipmat_shared.messaging.local import LocalBus
from slipmat_shared.storage import erasure
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.identity.site import Site, running_site, sign_in_for


@pytest.fixture
def site(keycloak, settings):
    with running_site(keycloak, settings) as running:
        yield running


@pytest.fixture
def quick_erasure(monkeypatch):
    monkeypatch.setattr(erasure, "GRACE_SECONDS", 1)
    monkeypatch.setattr(erasure, "ROUND_SECONDS", 0.2)
    monkeypatch.setattr(indexer, "FLUSH_SECONDS", 0)
    monkeypatch.setattr(LocalBus, "poll_seconds", 0.5)


@pytest.fixture
def gateways(settings):
    """`gateways(keycloak, 2)` starts replicas of the gateway alone, on one database. The first has the public URL."""

    def open_sqlite():
        return stack.enter_context(closing(SqliteDatabase(settings.data_dir / "gateway.sqlite")))

    def start(provider, count=1, open_database=open_sqlite, **options):
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        urls = [f"http://127.0.0.1:{listener.getsockname()[1]}" for listener in listeners]
        sites = []
        for number, (listener, url) in enumerate(zip(listeners, urls, strict=True)):
            gateway = Gateway(open_database(), settings)
            sign_in = sign_in_for(provider, gateway, **{"public_url": urls[0]} | options)
            models = SqliteReadModels(settings.data_dir / f"models-{number}.sqlite", TABLES)
            stack.enter_context(_serving(gateway, models, sign_in, listener))
            sites.append(stack.enter_context(closing(Site(url, provider, gateway))))
        return sites

    with ExitStack() as stack:
        yield start


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def replicas(request):
    """Starts two gateways, on each mode's database."""
    options = {}
    if request.param == "postgres":
        open_schema = request.getfixturevalue("postgres_database")
        options["open_database"] = lambda: open_schema(Source.GATEWAY)
    start = request.getfixturevalue("gateways")  # set up last, so that it stops first
    return lambda provider, **more: start(provider, 2, **options, **more)


@contextmanager
def _serving(gateway, models, sign_in, listener):
    stop = threading.Event()

    async def serve():
        task = asyncio.create_task(service.run(gateway, LocalBus(), models, sign_in, [Listener(listener)]))
        await asyncio.to_thread(stop.wait)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    thread = threading.Thread(target=asyncio.run, args=(serve(),), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        asyncio.run(models.close())
