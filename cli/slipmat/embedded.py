"""Embedded mode: all six services in one process, on SQLite, Qdrant Edge and an in-process bus."""

import asyncio
import math
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass

from slipmat import integrity, restoring
from slipmat.data_folder import Address, DataFolder
from slipmat.listeners import listening, port_of
from slipmat_analysis import service as analysis
from slipmat_analysis.ledger import stage_leases
from slipmat_analysis.ledger.application import Ledger
from slipmat_analysis.worker import stage_worker
from slipmat_catalog import service as catalog
from slipmat_catalog.application import Catalog
from slipmat_exchange import service as exchange
from slipmat_exchange.application import Exchange
from slipmat_gateway import service as gateway
from slipmat_gateway.application import Gateway
from slipmat_gateway.identity.sign_in import SignIn
from slipmat_gateway.identity.token import TokenSignIn
from slipmat_gateway.identity.token_sessions import TokenSessions
from slipmat_gateway.network import LOOPBACK_ONLY, Network
from slipmat_gateway.projector import TABLES, Projector
from slipmat_gateway.read_models.sqlite import SqliteReadModels
from slipmat_gateway.read_models.sqlite_file import discard_unfinished
from slipmat_indexer import service as indexer
from slipmat_indexer.application import Indexer
from slipmat_indexer.qdrant_edge import EdgeVectors
from slipmat_library import service as library
from slipmat_library.application import LibraryService
from slipmat_shared.contracts.jobs import Stage
from slipmat_shared.contracts.messages import Source
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.local import LocalBus
from slipmat_shared.messaging.loops import THREADS, together
from slipmat_shared.settings import Settings
from slipmat_shared.storage.sqlite import SqliteDatabase

SignInFactory = Callable[[Gateway], SignIn]


@dataclass(frozen=True)
class Embedded:
    address: Address
    """For this machine's commands."""
    port: int
    """For browsers. It is the same one, unless they are served over TLS."""
    bus: Bus
    loop: asyncio.AbstractEventLoop
    library: LibraryService
    catalog: Catalog
    exchange: Exchange
    ledger: Ledger
    indexer: Indexer
    gateway: Gateway
    models: SqliteReadModels

    async def reads_show_everything(self) -> None:
        """Wait for the read models to catch up with the logs as they stand."""
        for service in (self.library, self.catalog, self.exchange, self.ledger, self.gateway):
            await Projector(self.models).reach(service.source, service.head(), math.inf)


@asynccontextmanager
async def running(
    settings: Settings,
    *,
    analyse: bool = True,
    sign_in: SignInFactory | None = None,
    network: Network = LOOPBACK_ONLY,
    for_one_command: bool = False,
) -> AsyncIterator[Embedded]:
    """The services run for as long as the block lasts. Takes over the event loop's thread pool."""
    folder, bus, loop = DataFolder(settings.data_dir), LocalBus(), asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(THREADS + settings.workers))
    async with AsyncExitStack() as stack:
        stack.enter_context(folder.locked())
        restoring.accept_offer(folder)
        discard_unfinished(folder.read_models)
        integrity.prepare(folder)
        stack.callback(integrity.note_clean_stop, folder)
        token = (settings.token or "").strip() or folder.token()
        network.check_token(token)
        listeners = stack.enter_context(listening(settings.port, network))
        stores = {name: stack.enter_context(closing(SqliteDatabase(folder.log(name)))) for name in Source}
        vectors = stack.enter_context(closing(EdgeVectors(folder.vectors)))
        models = SqliteReadModels(folder.read_models, TABLES)
        stack.push_async_callback(models.close)
        stack.push_async_callback(loop.shutdown_default_executor)  # threads finish before their stores close
        app = Embedded(
            Address(f"http://127.0.0.1:{port_of(listeners[-1])}", token, for_one_command, analyse),
            port_of(listeners[0]),
            bus,
            loop,
            LibraryService(stores[Source.LIBRARY], settings),
            Catalog(stores[Source.CATALOG], settings),
            Exchange(stores[Source.EXCHANGE], settings),
            Ledger(stores[Source.ANALYSIS], settings),
            Indexer(stores[Source.INDEXER], settings, vectors),
            Gateway(stores[Source.GATEWAY], settings),
            models,
        )
        folder.make_private()
        positions = {source: await models.position(source) for source in Source}
        stack.enter_context(integrity.keeping_heads(folder, stores, positions))
        stack.callback(_flush_vectors, app.indexer)
        # We hold the folder's lock, so whoever held a claim or a lease is gone.
        library.take_over(app.library)
        app.exchange.tasks.take_over()
        app.catalog.tasks.take_over()
        stage_leases.take_over(app.ledger)

        way_in = sign_in(app.gateway) if sign_in else _token_sign_in(app, network)
        loops = [
            library.run(app.library, bus),
            catalog.run(app.catalog, bus),
            exchange.run(app.exchange, bus),
            analysis.run(app.ledger, bus),
            indexer.run(app.indexer, bus),
            gateway.run(app.gateway, bus, models, way_in, listeners, network),
        ]
        if analyse:
            worker = stack.enter_context(stage_worker(bus, settings, (Stage.NATIVE, Stage.NEURAL)))
            loops += [worker.run(), indexer.stage_worker(app.indexer, bus).run()]
        services = (await stack.enter_async_context(asyncio.TaskGroup())).create_task(together(*loops))
        stack.callback(services.cancel)
        await app.reads_show_everything()  # they may be behind after a crash, a restore or an upgrade
        folder.advertise(app.address)
        yield app


@contextmanager
def in_background(
    settings: Settings,
    *,
    analyse: bool = True,
    sign_in: SignInFactory | None = None,
    network: Network = LOOPBACK_ONLY,
    for_one_command: bool = False,
) -> Iterator[Embedded]:
    """The same, on a thread of its own, for synchronous callers."""
    started: Future[Embedded] = Future()
    stop: Future[None] = Future()

    async def run_services() -> None:
        async with running(
            settings, analyse=analyse, sign_in=sign_in, network=network, for_one_command=for_one_command
        ) as app:
            started.set_result(app)
            await asyncio.Event().wait()

    async def serve() -> None:
        # Cancelling also ends a start that is still waiting for the read models.
        services = asyncio.create_task(run_services())
        asyncio.wrap_future(stop).add_done_callback(lambda _: services.cancel())
        try:
            with suppress(asyncio.CancelledError):
                await services
        except Exception as error:
            if started.done():
                raise
            started.set_exception(error)

    thread = threading.Thread(target=asyncio.run, args=(serve(),), name="embedded", daemon=True)
    thread.start()
    try:
        yield started.result()
    finally:
        stop.set_result(None)
        thread.join()


def _flush_vectors(indexer: Indexer) -> None:
    with suppress(*indexer.database.outages):  # on a full disk, the next start writes them again
        indexer.flush_points(stopping=True)


def _token_sign_in(app: Embedded, network: Network) -> SignIn:
    sessions = TokenSessions(app.gateway.settings.data_dir / "sessions.json", app.address.token)
    return TokenSignIn(app.address.token, sessions, network)
