"""Runs the indexer."""

import asyncio

from slipmat_indexer import handlers, index_stage
from slipmat_indexer.application import Indexer
from slipmat_indexer.sounds import handlers as sounds
from slipmat_shared.contracts.messages import Source
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.host import Host
from slipmat_shared.messaging.loops import commits, repeat, together
from slipmat_shared.messaging.stage_worker import StageWorker


def host(indexer: Indexer) -> Host:
    return Host(indexer, [handlers.ROUTES, sounds.ROUTES], follows=(Source.CATALOG, Source.GATEWAY))


def stage_worker(indexer: Indexer, bus: Bus) -> StageWorker:
    return index_stage.stage_worker(indexer, host(indexer), bus)


async def run(indexer: Indexer, bus: Bus) -> None:
    async def keep_points_current() -> None:
        while await asyncio.to_thread(indexer.write_points):
            pass
        await asyncio.to_thread(indexer.flush_points)

    with commits(indexer) as committed:
        await together(
            host(indexer).run(bus),
            repeat("write vectors", keep_points_current, bus.poll_seconds, committed),
            sounds.keep_linking(indexer),
        )
