"""Wires each part of a cluster. Imports are local, because an image holds only its own service's dependencies."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import closing
from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING

from slipmat.cluster import Process, once_reachable, open_bus, server_url
from slipmat_shared import metrics
from slipmat_shared.contracts.jobs import Stage
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import invalid
from slipmat_shared.messaging.loops import together
from slipmat_shared.settings import from_environment

if TYPE_CHECKING:
    from slipmat_indexer.application import Indexer


class VectorStore(Enum):
    SERVER = auto()
    IN_PROCESS = auto()
    """For tests and benchmarks that have no Qdrant server. The one indexer then runs the index stage too."""


def vector_store() -> VectorStore:
    return VectorStore.IN_PROCESS if server_url("qdrant") == ":memory:" else VectorStore.SERVER


async def library(process: Process) -> None:
    from slipmat_library import service
    from slipmat_library.application import LibraryService

    await service.run(await process.open(Source.LIBRARY, LibraryService), process.bus)


async def catalog(process: Process) -> None:
    from slipmat_catalog import service
    from slipmat_catalog.application import Catalog

    await service.run(await process.open(Source.CATALOG, Catalog), process.bus)


async def exchange(process: Process) -> None:
    from slipmat_exchange import service
    from slipmat_exchange.application import Exchange

    await service.run(await process.open(Source.EXCHANGE, Exchange), process.bus)


async def analysis(process: Process) -> None:
    from slipmat_analysis import service
    from slipmat_analysis.ledger.application import Ledger

    ledger = await process.open(Source.ANALYSIS, Ledger)

    async def measure_backlog() -> None:
        for stage, tracks in (await asyncio.to_thread(ledger.backlog)).items():
            metrics.BACKLOG.labels(stage).set(tracks)

    process.health.watch("backlog", measure_backlog, required=False)
    await service.run(ledger, process.bus)


async def analysis_stage(stage: Stage, process: Process) -> None:
    from slipmat_analysis.worker import stage_worker

    with stage_worker(process.bus, process.settings, [stage]) as worker:
        await process.work(worker)


async def indexer(process: Process) -> None:
    from slipmat_indexer import service

    app = await _open_indexer(process)
    loops = [service.run(app, process.bus)]
    if vector_store() is VectorStore.IN_PROCESS:  # no other process could reach these vectors
        loops.append(process.work(service.stage_worker(app, process.bus)))
    await together(*loops)


async def index_stage(process: Process) -> None:
    from slipmat_indexer import service

    if vector_store() is VectorStore.IN_PROCESS:
        raise invalid("bad_setting", "Without a Qdrant server, the indexer runs the index stage itself.")
    await process.work(service.stage_worker(await _open_indexer(process), process.bus))


async def gateway(process: Process) -> None:
    from slipmat_gateway import service
    from slipmat_gateway.application import Gateway
    from slipmat_gateway.http_server import Listener
    from slipmat_gateway.identity import oidc
    from slipmat_gateway.projector import TABLES
    from slipmat_gateway.read_models.mongo import MongoReadModels
    from slipmat_gateway.read_models.readiness import Readiness

    from_environment(oidc.OidcSettings)  # refuses now, and not after the wait for PostgreSQL
    models = MongoReadModels(server_url("mongodb"), TABLES)
    process.resources.push_async_callback(models.close)
    with socket.create_server((process.cluster.host, process.settings.port)) as listener:
        app = await process.open(Source.GATEWAY, Gateway)
        process.health.watch("read_models", Readiness(models, process.bus).check)
        sign_in = await once_reachable(partial(oidc.from_settings, app), app.database.outages)
        await service.run(app, process.bus, models, sign_in, [Listener(listener)])


async def _open_indexer(process: Process) -> "Indexer":
    from slipmat_indexer.application import Indexer
    from slipmat_indexer.qdrant_server import ServerVectors

    if vector_store() is VectorStore.IN_PROCESS:
        vectors = ServerVectors.in_process()
    else:
        url, api_key = server_url("qdrant"), process.cluster.qdrant_api_key
        vectors = await once_reachable(partial(ServerVectors.connect, url, api_key))
    process.resources.enter_context(closing(vectors))
    app = await process.open(Source.INDEXER, partial(Indexer, vectors=vectors))

    async def answers() -> None:
        await asyncio.to_thread(vectors.is_empty)

    process.health.watch("qdrant", answers)
    return app


PARTS: dict[str, Callable[[Process], Awaitable[None]]] = {
    Source.GATEWAY: gateway,
    Source.LIBRARY: library,
    Source.CATALOG: catalog,
    Source.EXCHANGE: exchange,
    Source.ANALYSIS: analysis,
    Source.INDEXER: indexer,
    Stage.NATIVE: partial(analysis_stage, Stage.NATIVE),
    Stage.NEURAL: partial(analysis_stage, Stage.NEURAL),
    Stage.INDEX: index_stage,
}


def set_up_schemas() -> None:
    import psycopg

    from slipmat_shared.storage.postgres import set_up_schema

    urls = {source: server_url(f"{source}_postgres") for source in Source}
    for source, url in urls.items():
        try:
            set_up_schema(server_url("postgres"), url, source.value)
        except psycopg.Error as error:
            raise invalid("schema_not_set_up", f"The {source} schema could not be set up: {error}") from error


async def rebuild_read_models() -> None:
    """Beside the running gateways, which serve the old generation until this one is complete."""
    from slipmat_gateway.projector import TABLES, Projector
    from slipmat_gateway.read_models.mongo import MongoReadModels

    models = MongoReadModels(server_url("mongodb"), TABLES)
    try:
        async with open_bus().connected() as bus:
            await Projector(models).rebuild(bus)
    finally:
        await models.close()
