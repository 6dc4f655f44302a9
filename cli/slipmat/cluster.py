"""Cluster mode: what every process has, whichever service or stage it runs."""

import asyncio
import logging
import os
import signal
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import dataclass
from typing import Annotated, TypeVar

import structlog
from msgspec import Meta, Struct
from msgspec.structs import replace

from slipmat.interpreter import tune_interpreter
from slipmat_shared import logs, metrics
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import Refusal, invalid
from slipmat_shared.failures import Outages
from slipmat_shared.health import Health
from slipmat_shared.messaging.loops import PAUSE_AFTER_FAILURE_SECONDS, THREADS, together
from slipmat_shared.messaging.rabbit import RabbitBus
from slipmat_shared.messaging.stage_worker import StageWorker
from slipmat_shared.settings import RunMode, Settings, from_environment
from slipmat_shared.storage.database import Database
from slipmat_shared.storage.service import Service

log = structlog.get_logger()

S = TypeVar("S", bound=Service)
T = TypeVar("T")

DEFAULT_QUOTA_BYTES = 50 * 10**9


class ClusterSettings(Struct, frozen=True, kw_only=True):
    broker_prefix: Annotated[str, Meta(pattern=r"^[\w-]{1,64}\Z")] = "slipmat"
    """Starts the name of every exchange and queue."""
    host: str = "127.0.0.1"
    health_port: Annotated[int, Meta(ge=0, le=65535)] = 9464
    postgres_connections: Annotated[int, Meta(ge=4)] = 16
    """The most that this process opens."""
    qdrant_api_key: str | None = None


def server_url(server: str) -> str:
    """A process is given only the servers that it uses, so each is asked for where it is needed."""
    variable = f"SLIPMAT_{server.upper()}_URL"
    if url := os.environ.get(variable):
        return url
    raise invalid("missing_setting", f"Set {variable}. docs/operations.md lists a cluster's settings.")


def open_bus() -> RabbitBus:
    return RabbitBus(server_url("broker"), from_environment(ClusterSettings).broker_prefix)


@dataclass(frozen=True)
class Process:
    settings: Settings
    cluster: ClusterSettings
    bus: RabbitBus
    health: Health
    resources: AsyncExitStack
    """Closed once the process's threads have finished."""

    async def open(self, source: Source, build: Callable[[Database, Settings], S]) -> S:
        """The service, on its own schema."""
        from slipmat_shared.storage.postgres import PostgresDatabase

        tune_interpreter()
        url, outages = server_url("postgres"), PostgresDatabase.outages
        connections = self.cluster.postgres_connections
        database = await once_reachable(lambda: PostgresDatabase(url, source.value, connections), outages)
        self.resources.enter_context(closing(database))
        service = await once_reachable(lambda: build(database, self.settings), outages)

        async def measure_log() -> None:
            metrics.LOG_HEAD.labels(source).set(await asyncio.to_thread(service.head))

        async def connected() -> bool:
            return self.bus.up

        self.health.watch("postgres", measure_log)
        self.health.watch("broker", connected, required=source is not Source.GATEWAY)  # pages read without it
        return service

    async def work(self, worker: StageWorker) -> None:
        async def heard() -> bool:
            return worker.ready

        self.health.watch("heartbeat", heard)
        await worker.run()


async def once_reachable(connect: Callable[[], T], outages: Outages = ()) -> T:
    """Processes and servers start in any order."""
    while True:
        try:
            return await asyncio.to_thread(connect)
        except Exception as error:
            if not (isinstance(error, outages) or (isinstance(error, Refusal) and error.status == 503)):
                raise
            log.warning("waiting_for_server", error=str(error.__cause__ or error))
        await asyncio.sleep(PAUSE_AFTER_FAILURE_SECONDS)


async def run(name: str, part: Callable[[Process], Awaitable[None]]) -> None:
    """Until SIGTERM or SIGINT, which let the part finish its commands and hand its stages back."""
    settings, cluster, health = from_environment(Settings), from_environment(ClusterSettings), Health()
    # Left unset, these two would give every user the whole disk.
    quota_bytes = DEFAULT_QUOTA_BYTES if settings.quota_bytes is None else settings.quota_bytes
    settings = replace(settings, mode=RunMode.CLUSTER, quota_bytes=quota_bytes)
    logs.configure(settings.log_level, as_json=settings.log_json)
    logging.captureWarnings(True)
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    assert task
    loop.set_default_executor(ThreadPoolExecutor(THREADS + settings.workers))
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, lambda: task.cancelling() or task.cancel())

    async def run_part() -> None:
        async with open_bus().connected() as bus:
            log.info("started", part=name)
            await part(Process(settings, cluster, bus, health, resources))

    refusal: BaseException | None = None
    async with AsyncExitStack() as resources:
        try:
            with suppress(asyncio.CancelledError):
                await together(health.serve(cluster.host, cluster.health_port), run_part())
        except* Refusal as refusals:
            refusal = refusals.exceptions[0]  # raised here, Python before 3.11.4 would wrap it in a group again
        finally:
            await loop.shutdown_default_executor()
    if refusal:
        raise refusal
    log.info("stopped", part=name)
