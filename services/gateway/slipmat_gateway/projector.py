"""Keeps the read models in step with the services' logs."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

import structlog

from slipmat_gateway.projections import crates, jobs, libraries, operations, tracks, workspaces
from slipmat_gateway.read_models.store import Change, Put, ReadModels, Table
from slipmat_shared.contracts.messages import Batch, Source
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.follower import Follower
from slipmat_shared.messaging.loops import together
from slipmat_shared.messaging.routes import Routes

log = structlog.get_logger()

_PROJECTIONS = (libraries, tracks, crates, jobs, operations, workspaces)
TABLES: tuple[Table[Any], ...] = tuple(table for projection in _PROJECTIONS for table in projection.TABLES)
_ROUTES = Routes(*(projection.ROUTES for projection in _PROJECTIONS))

SOURCES = (Source.LIBRARY, Source.CATALOG, Source.ANALYSIS, Source.GATEWAY)


class Projector:
    def __init__(self, models: ReadModels) -> None:
        self.models = models
        self.rebuilding = asyncio.Lock()

    async def run(self, bus: Bus) -> None:
        await together(*(Follower(bus, source, self).run() for source in SOURCES))

    async def position(self, source: Source) -> int:
        return await self.models.position(source)

    async def apply(self, batch: Batch) -> None:
        changes = await workspaces.honour_deletions(self.models, TABLES, await asyncio.to_thread(project, batch))
        await self.models.apply(batch.source, batch.after, batch.through, changes)

    async def reach(self, source: Source, position: int, seconds: float) -> None:
        """Wait until reads show a command's effect, so that nobody sees their own edit missing."""

        async def reached() -> bool:
            return await self.position(source) >= position

        if source in SOURCES:
            await wait_until(reached, seconds)

    async def rebuild(self, bus: Bus) -> None:
        """Fill a new generation from the logs while the old one serves, then switch."""
        async with self.rebuilding:
            draft = Projector(await self.models.draft())
            for source in SOURCES * 2:  # the second round is short, and leaves little to catch up after the switch
                await Follower(bus, source, draft).catch_up()
            await self.models.adopt(draft.models)
            for source in SOURCES:
                await Follower(bus, source, self).catch_up()


def project(batch: Batch) -> list[Change]:
    changes: list[Change] = []
    for entry in batch.entries:
        try:
            changes += [change for handler, record in _ROUTES.event(entry) for change in handler(record)]
        except Exception:
            log.exception("event_not_projected", source=batch.source.value, position=entry.position)
    # A track's analysis writes its rows a dozen times, and only the last counts.
    last = {(change.table, change.id): change for change in changes if isinstance(change, Put)}
    return [change for change in changes if not isinstance(change, Put) or last[change.table, change.id] is change]


async def wait_until(condition: Callable[[], Awaitable[bool]], seconds: float) -> bool:
    """Polls, since another replica may be the one that does the projecting."""
    deadline, pause = time.monotonic() + seconds, 0.002
    while not await condition():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return True
