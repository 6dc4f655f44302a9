"""Keeps the read models in step with the services' logs."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any

import structlog
from msgspec.structs import replace

from slipmat_gateway import folding
from slipmat_gateway.projections import crates, gigs, jobs, libraries, operations, tracks, workspaces
from slipmat_gateway.projections.parked import PARKED, hold, parked_id, release
from slipmat_gateway.read_models.store import Condition, In, Is, Mark, Order, Put, ReadModels, Table, Write
from slipmat_shared import metrics
from slipmat_shared.contracts.messages import Batch, LogEntry, Source, new_id
from slipmat_shared.contracts.parked import AT_ONCE, FIRST_RETRY_SECONDS, Parked
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.follower import Follower, read_log
from slipmat_shared.messaging.loops import repeat, together
from slipmat_shared.messaging.parking import park, with_waiting, workspace_of
from slipmat_shared.messaging.routes import Routes

log = structlog.get_logger()

_PROJECTIONS = (libraries, tracks, crates, gigs, jobs, operations, workspaces)
TABLES: tuple[Table[Any], ...] = (PARKED, *(table for projection in _PROJECTIONS for table in projection.TABLES))
_ROUTES = Routes(*(projection.ROUTES for projection in _PROJECTIONS))

SOURCES = (Source.LIBRARY, Source.CATALOG, Source.EXCHANGE, Source.ANALYSIS, Source.GATEWAY)

LEASE_SECONDS = 5
RENEW_SECONDS = 1
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.005, 0.1
_WITH_WORKSPACE = Order("workspace")
"""Rows that are found in this order come with their workspace and their id."""


class Projector:
    def __init__(self, models: ReadModels, routes: Routes = _ROUTES) -> None:
        self.models = models
        self.rebuilding = asyncio.Lock()
        self._routes = routes
        self._parked_changed = asyncio.Event()
        self._advanced: defaultdict[Source, asyncio.Event] = defaultdict(asyncio.Event)
        self._folded_through: dict[Source, int] = {}
        self._stored_through: dict[Source, int] = {}
        """Empty while another replica projects."""
        self._unseen_writes: dict[str, dict[Source, int]] = {}
        """By workspace, the positions of writes that were answered before reads showed them."""

    async def run(self, bus: Bus) -> None:
        """Project for as long as this gateway holds the lease. That saves work: two at once would still be right."""
        token = new_id()
        try:
            while True:
                await self._renew_lease_until(token, held=True)
                async with asyncio.TaskGroup() as tasks:
                    followers = (self._follow(bus, source) for source in SOURCES)
                    projecting = tasks.create_task(together(self._keep_retrying(bus), *followers))
                    await self._renew_lease_until(token, held=False)
                    projecting.cancel()
                self._stored_through.clear()
        finally:
            with suppress(Refusal, TimeoutError):
                await asyncio.wait_for(self.models.lead(token, seconds=0), LEASE_SECONDS)

    async def position(self, source: Source) -> int:
        return await self.models.position(source)

    async def apply(self, batch: Batch) -> None:
        mark = await self.models.mark(batch.source)
        if mark.position != batch.after:
            return
        await self._store(mark, batch.through, await self._writes_for(batch))

    async def reach(self, source: Source, position: int, seconds: float, *, nearly: bool = False) -> bool:
        """Wait until a log has been followed this far or, with `nearly`, until only the store's part is left.

        False if the time ran out.
        """
        deadline, pause, is_poll_due = time.monotonic() + seconds, FIRST_POLL_SECONDS, seconds <= 0
        while source in SOURCES:
            advanced = self._advanced[source]
            if nearly and self._folded_through.get(source, 0) >= position:
                break
            is_on_its_way = self._stored_through.get(source, position) < position
            if (is_poll_due or not is_on_its_way) and await self.position(source) >= position:
                break
            if time.monotonic() >= deadline:
                return False
            # It polls as well, since another replica may be the one that projects.
            with suppress(TimeoutError):
                async with asyncio.timeout(LONGEST_POLL_SECONDS if is_on_its_way else pause):
                    await advanced.wait()
            pause, is_poll_due = min(pause * 1.5, LONGEST_POLL_SECONDS), not advanced.is_set()
        return True

    async def show_write(self, workspace: str, source: Source, position: int, seconds: float) -> bool:
        """Wait until reads show a command's effect, so that nobody sees their own edit missing.

        If they do not, because the projector is behind or the workspace is parked, `is_stale` says so until they do.
        """
        if await self.reach(source, position, seconds) and not await self._is_parked(workspace, source, position):
            return True
        unseen = self._unseen_writes.setdefault(workspace, {})
        unseen[source] = max(position, unseen.get(source, 0))
        return False

    async def is_stale(self, workspace: str) -> bool:
        unseen = self._unseen_writes.get(workspace, {})
        with suppress(Refusal):
            for source, position in list(unseen.items()):
                shown = await self.position(source) >= position
                if shown and not await self._is_parked(workspace, source, position) and unseen.get(source) == position:
                    del unseen[source]
        return bool(unseen)

    async def parked(self, workspace: str) -> list[Parked]:
        return [parked for _, parked in await self._parked_rows([Is("workspace", workspace)])]

    async def ask_to_retry(self, workspace: str | None = None) -> None:
        """For one workspace or all. The rows say so, since another replica may be the one that projects."""
        scope = [Is("workspace", workspace)] if workspace else []
        for source in SOURCES:
            while True:
                mark = await self.models.mark(source)
                rows = await self._parked_rows([Is("source", source.value), *scope])
                writes = [hold(name, replace(parked, retry_at=AT_ONCE)) for name, parked in rows]
                if not writes or await self.models.apply(mark, mark.position, writes):
                    break
        self._parked_changed.set()

    async def retry_due(self, bus: Bus) -> int:
        """Returns how many were parked beforehand, due or not."""
        rows = await self._parked_rows([])
        metrics.PARKED.labels(Source.GATEWAY, "projections").set(len(rows))
        for workspace, parked in rows:
            assert parked.source
            more = parked.retry_at <= time.time()
            with suppress(Refusal):  # its source is out of reach, and others' may not be
                while more:
                    more = await self._retry_batch(bus, parked.source, workspace)
        return len(rows)

    async def rebuild(self, bus: Bus) -> None:
        """Fill a new generation from the logs while the old one serves, then switch."""
        async with self.rebuilding:
            draft = Projector(await self.models.draft(), self._routes)
            for _ in range(2):  # the second round is short, and leaves little to catch up after the switch
                for source in SOURCES:
                    await draft._fill(bus, source)
            await self.models.adopt(draft.models)
            for source in SOURCES:
                await Follower(bus, source, self).catch_up()

    async def _fill(self, bus: Bus, source: Source) -> None:
        """Read a log to its end, without the events that later ones overtake. Until then, some rows are missing."""
        latest_only, mark = folding.latest_only_topics(self._routes), await self.models.mark(source)

        async def read(after: int, unwritten: Sequence[Write] = ()) -> tuple[int, list[Write]]:
            batch = await read_log(bus, source, after, latest_only)
            return batch.through, await self._writes_for(batch, unwritten)

        (through, writes), stored = await read(mark.position), True
        while stored and through > mark.position:
            storing = self._store(mark, through, writes)
            mark = mark._replace(position=through, writes=mark.writes + 1)
            # The next batch is folded meanwhile, unless it must see what this one drops, parks or deletes.
            if all(isinstance(write, Put) and write.table not in (PARKED, workspaces.DELETED) for write in writes):
                stored, (through, writes) = await asyncio.gather(storing, read(through, writes))
            else:
                stored, (through, writes) = await storing, await read(through)

    async def _writes_for(self, batch: Batch, unwritten: Sequence[Write] = ()) -> list[Write]:
        entries = self._relevant(batch)
        parked = await self._parked_rows([Is("source", batch.source.value)]) if entries else []
        writes: list[Write] = []
        if held := dict(parked):
            behind = Counter(map(workspace_of, entries))
            writes += [hold(name, with_waiting(row, behind[name])) for name, row in held.items() if behind[name]]
            entries = [entry for entry in entries if workspace_of(entry) not in held]
        writes += await self._project(batch.source, entries, unwritten=unwritten)
        return await workspaces.honour_deletions(self.models, TABLES, writes)

    async def _store(self, mark: Mark, through: int, writes: Sequence[Write]) -> bool:
        self._folded_through[mark.source] = through
        self._advanced.pop(mark.source, asyncio.Event()).set()
        stored = await self.models.apply(mark, through, writes)
        if stored:
            self._stored_through[mark.source] = through
        self._advanced.pop(mark.source, asyncio.Event()).set()
        if any(write.table is PARKED for write in writes):
            self._parked_changed.set()
        return stored

    async def _follow(self, bus: Bus, source: Source) -> None:
        with suppress(Exception):  # the follower goes on from wherever this stops, and reports what is wrong
            if await self.position(source) == 0:
                await self._fill(bus, source)
        await Follower(bus, source, self).run()

    async def _renew_lease_until(self, token: str, *, held: bool) -> None:
        while True:
            with suppress(Refusal):  # while the store is out of reach, nobody else can project either
                if await self.models.lead(token, LEASE_SECONDS) == held:
                    return
            await asyncio.sleep(RENEW_SECONDS)

    async def _keep_retrying(self, bus: Bus) -> None:
        just_started, waiting = True, 0

        async def retry() -> None:
            nonlocal just_started, waiting
            if just_started:  # this may be the release that mends the fault
                await self.ask_to_retry()
                just_started = False
            waiting = await self.retry_due(bus)

        def pause() -> float:
            return FIRST_RETRY_SECONDS if waiting else bus.poll_seconds

        await repeat("retry parked projections", retry, pause, self._parked_changed)

    async def _retry_batch(self, bus: Bus, source: Source, workspace: str) -> bool:
        """Project the next of a parked workspace's events. True if there is more to do."""
        mark = await self.models.mark(source)
        if not (rows := await self._parked_rows([Is("id", parked_id(source, workspace))])):
            return False
        parked = rows[0][1]
        batch = await read_log(bus, source, (parked.position or 0) - 1)
        last = min(batch.through, mark.position)
        entries = [e for e in self._relevant(batch) if e.position <= last and workspace_of(e) == workspace]
        writes = await self._project(source, entries, parked)
        failed = any(write.table is PARKED for write in writes)
        more = not failed and batch.after < last < mark.position
        if more:
            writes.append(hold(workspace, replace(with_waiting(parked, -len(entries)), position=last + 1)))
        elif not failed:
            writes.append(release(source, workspace))
        kept = await workspaces.honour_deletions(self.models, TABLES, writes)
        if not await self.models.apply(mark, mark.position, kept):
            return not failed  # a follower wrote in between
        if not (failed or more):
            log.info("events_resumed", service=Source.GATEWAY.value, workspace=workspace, source=source.value)
        return more

    async def _project(
        self,
        source: Source,
        entries: Sequence[LogEntry],
        earlier: Parked | None = None,
        unwritten: Sequence[Write] = (),
    ) -> list[Write]:
        """The writes for these events, with a parked row for each workspace whose event failed."""
        if not entries:
            return []
        steps = await asyncio.to_thread(folding.translate, self._routes, entries)
        stored: dict[folding.Key, Put[Any]] = {}
        for table, ids in folding.rows_to_load(steps).items():
            for (workspace, id), row in await self.models.find(table, [In("id", ids)], _WITH_WORKSPACE):
                stored[table, id] = Put(table, id, str(workspace), row)
        stored |= {(write.table, write.id): write for write in unwritten if isinstance(write, Put)}
        writes, failed = await asyncio.to_thread(folding.fold, steps, stored)
        for workspace, (entry, _, _, error) in failed.items():
            assert error
            parked = park(
                error,
                service=Source.GATEWAY,
                workspace=workspace,
                topic=entry.topic,
                source=source,
                position=entry.position,
                earlier=earlier,
                now=time.time(),
            )
            positions = [step.entry.position for step in steps if step.workspace == workspace]
            done = positions.index(entry.position)
            writes.append(hold(workspace, with_waiting(parked, -done if earlier else len(positions) - done - 1)))
        return writes

    def _relevant(self, batch: Batch) -> list[LogEntry]:
        return [entry for entry in batch.entries if self._routes.concerns(entry.topic)]

    async def _parked_rows(self, where: Sequence[Condition]) -> list[tuple[str, Parked]]:
        return [(str(name), row) for (name, _), row in await self.models.find(PARKED, where, _WITH_WORKSPACE)]

    async def _is_parked(self, workspace: str, source: Source, position: int) -> bool:
        rows = await self._parked_rows([Is("id", parked_id(source, workspace))])
        return any((parked.position or 0) <= position for _, parked in rows)


async def wait_until(condition: Callable[[], Awaitable[bool]], seconds: float) -> bool:
    deadline, pause = time.monotonic() + seconds, FIRST_POLL_SECONDS
    while not await condition():
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, LONGEST_POLL_SECONDS)
    return True
