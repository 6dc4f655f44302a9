import asyncio
from contextlib import closing

import httpx2 as httpx
import pytest

from slipmat_catalog import service as catalog
from slipmat_catalog.application import Catalog
from slipmat_gateway.read_models import readiness
from slipmat_gateway.read_models.sqlite import SqliteReadModels
from slipmat_shared import health as health_module
from slipmat_shared.contracts.messages import Source
from slipmat_shared.contracts.operations import OperationPassed
from slipmat_shared.health import Health
from slipmat_shared.messaging.local import LocalBus
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.support.oidc import http_client
from tests.support.servers_local import free_port
from tests.support.waiting import eventually

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def test_an_outage_fails_readiness_and_only_a_stuck_loop_fails_liveness(monkeypatch):
    monkeypatch.setattr(health_module, "CHECK_EVERY_SECONDS", 0.01)
    health, port, up = Health(), free_port(), {"store": True, "optional": False}

    def status(path):
        with http_client() as http:
            return http.get(f"http://127.0.0.1:{port}{path}").status_code

    async def becomes(path, wanted):
        await asyncio.to_thread(eventually, lambda: status(path) == wanted, 30, httpx.ConnectError)

    serving = asyncio.create_task(health.serve("127.0.0.1", port))
    await becomes("/readyz", 503)
    for name in up:
        health.watch(name, lambda name=name: asyncio.sleep(0, up[name]), required=name == "store")
    await becomes("/readyz", 200)
    del up["store"]
    await becomes("/readyz", 503)
    assert (status("/healthz"), status("/other")) == (200, 404)

    monkeypatch.setattr(health_module, "STUCK_SECONDS", 0.1)
    eventually(lambda: status("/healthz") == 503, 30)  # this call blocks the loop
    serving.cancel()
    await asyncio.wait([serving])


async def test_a_gateway_is_not_ready_until_it_has_caught_up_once(settings, tmp_path, monkeypatch):
    monkeypatch.setattr(readiness, "SOURCES", [Source.CATALOG])
    bus, models = LocalBus(), SqliteReadModels(tmp_path / "read.db", [])
    with closing(SqliteDatabase(tmp_path / "catalog.db")) as database:
        service = Catalog(database, settings)
        with service.transaction():
            for number in range(300):
                service.announce("home", OperationPassed(str(number)))
        host = catalog.host(service)
        answering = asyncio.create_task(bus.answer(Source.CATALOG, lambda body: asyncio.to_thread(host.answer, body)))
        check = readiness.Readiness(models, bus).check

        assert not await check()
        await models.apply(await models.mark(Source.CATALOG), 250, [])
        assert await check()
        await models.adopt(await models.draft())
        assert await check()
        answering.cancel()
    await models.close()
