"""Runs the exchange."""

import asyncio

from slipmat_exchange import handlers, tasks
from slipmat_exchange.application import Exchange
from slipmat_exchange.in_step import conflicts, following
from slipmat_shared.contracts.messages import Source
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.loops import repeat, together
from slipmat_shared.messaging.task_runner import TaskRunner

SWEEP_SECONDS = 600


def host(exchange: Exchange) -> Host:
    return Host(exchange, [handlers.ROUTES, following.ROUTES, conflicts.ROUTES], follows=(Source.GATEWAY,))


async def run(exchange: Exchange, bus: Bus) -> None:
    await together(
        host(exchange).run(bus),
        TaskRunner(exchange, tasks.KINDS, bus).run(),
        following.watch_sources(exchange),
        repeat("sweep transfers", lambda: asyncio.to_thread(tasks.sweep, exchange), SWEEP_SECONDS),
    )
