"""Applies other services' events to one service's store, and parks those that fail.

A parked event holds up the later events of its own workspace in its own log, and nothing else.
"""

import asyncio
import inspect
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import structlog
from msgspec.structs import replace

from slipmat_shared import logs
from slipmat_shared.contracts.messages import Batch, LogEntry, Record, Source, decode_record
from slipmat_shared.contracts.moves import MOVED
from slipmat_shared.contracts.parked import Parked
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.follower import read_log
from slipmat_shared.messaging.pacing import Pacer
from slipmat_shared.messaging.parking import park, with_waiting, workspace_of
from slipmat_shared.messaging.routes import Routes, Together
from slipmat_shared.storage.service import TRANSACTION_SECONDS, Service

log = structlog.get_logger()

SKIPPED_EVENTS_PER_COMMIT = 1000
EVENTS_TOGETHER = 100


class _Delivery:
    """One event on its way through its handlers, which may take several transactions."""

    def __init__(self, service: Service, routes: Routes, entry: LogEntry) -> None:
        self.entry = entry
        self._service = service
        self._routes = routes
        self._record: Record[Any] | None = None
        self._steps: Iterator[object] = iter(())

    def advance(self, deadline: float) -> bool:
        """True once every handler has finished. False if one has paused because the time is up."""
        if self._record is None:
            self._record, handlers = self._routes.event(self.entry)
            if self._record.correlation_id == MOVED:
                return True
            results = (handler(self._service, self._record) for handler in handlers)
            self._steps = (step for result in results if inspect.isgenerator(result) for step in result)
        with logs.caused_by(self._record.correlation_id, self._record.user), self._service.transaction():
            return all(time.perf_counter() < deadline for _ in self._steps)


class EventConsumer:
    def __init__(self, service: Service, routes: Routes) -> None:
        self.pacer: Pacer | None = None
        self._service = service
        self._routes = routes
        self._skipped_through: dict[Source, int] = {}

    def followed_through(self, source: Source) -> int:
        return max(self._service.cursor(source), self._skipped_through.get(source, 0))

    def consume(self, batch: Batch) -> None:
        """Commit a batch's effects together with its cursor, in transactions short enough to let others write."""
        pending = self._deliveries(batch)
        if not pending and batch.through - self._service.cursor(batch.source) < SKIPPED_EVENTS_PER_COMMIT:
            self._skipped_through[batch.source] = batch.through  # not worth a write to disk
            return
        while True:
            with self._service.transaction():
                position = self._service.cursor(batch.source)
                while pending and pending[0].entry.position <= position:
                    pending.popleft()  # another replica got there first
                self._consume_some(batch.source, pending)
                through = pending[0].entry.position - 1 if pending else batch.through
                self._service.move_cursor(batch.source, max(position, through))
            if not pending:
                return
            if self.pacer:
                self.pacer.wait(workspace_of(pending[0].entry), self._service.source, self._service.head())

    def retry(self, workspace: str, batch: Batch) -> bool:
        """Apply a parked workspace's events from a batch that was read again. True if it needs the next batch too."""
        source, rows = batch.source, self._service.parked
        pending = deque(item for item in self._deliveries(batch) if workspace_of(item.entry) == workspace)
        while True:
            with self._service.transaction():
                if (parked := rows.in_log(source).get(workspace)) is None:
                    return False
                cursor = self._service.cursor(source)
                first, last = parked.position or 0, min(batch.through, cursor)
                pending = deque(item for item in pending if first <= item.entry.position <= last)
                deadline = time.perf_counter() + TRANSACTION_SECONDS
                while pending:
                    outcome = self._try(source, pending[0], deadline, parked)
                    if isinstance(outcome, Parked):
                        rows.put(workspace, outcome)
                        return False
                    if outcome:
                        pending.popleft()
                        parked = with_waiting(parked, -1)
                    if time.perf_counter() >= deadline:
                        break
                position = pending[0].entry.position if pending else max(first, last + 1)
                if position > cursor:
                    rows.release(source, workspace)
                    log.info("events_resumed", service=parked.service.value, workspace=workspace, source=source.value)
                    return False
                rows.put(workspace, replace(parked, position=position))
            if not pending:
                return True

    async def retry_due(self, bus: Bus) -> int:
        """Returns how many were parked beforehand, due or not."""
        rows = await asyncio.to_thread(self._service.parked.all)
        for workspace, parked in rows:
            if parked.retry_at <= await asyncio.to_thread(self._service.now):
                with suppress(Refusal):  # its source is out of reach, and others' may not be
                    await self._retry_from_log(bus, workspace, parked)
        return len(rows)

    async def _retry_from_log(self, bus: Bus, workspace: str, parked: Parked) -> None:
        assert parked.source
        after = (parked.position or 0) - 1
        while True:
            batch = await read_log(bus, parked.source, after)
            if not await asyncio.to_thread(self.retry, workspace, batch) or batch.through == after:
                return
            after = batch.through

    def _deliveries(self, batch: Batch) -> deque[_Delivery]:
        entries = [(entry, workspace_of(entry)) for entry in batch.entries if self._routes.concerns(entry.topic)]
        closed = self._service.erasures.closed({workspace for _, workspace in entries})
        return deque(_Delivery(self._service, self._routes, entry) for entry, owner in entries if owner not in closed)

    def _consume_some(self, source: Source, pending: deque[_Delivery]) -> None:
        """Take from `pending` what fits in one transaction."""
        parked = self._service.parked.in_log(source)
        changed = set()
        deadline = time.perf_counter() + (self.pacer.seconds() if self.pacer else TRANSACTION_SECONDS)
        while pending:
            if parked and (workspace := workspace_of(pending[0].entry)) in parked:
                parked[workspace] = with_waiting(parked[workspace], 1)
                changed.add(workspace)
                pending.popleft()
                continue
            outcome = self._try_together(pending) or self._try(source, pending[0], deadline)
            if isinstance(outcome, Parked):
                workspace = workspace_of(pending[0].entry)
                parked[workspace] = outcome
                changed.add(workspace)
                self._service.call_after_commit(self._service.parked.on_change)
            for _ in range(1 if isinstance(outcome, Parked) else outcome):
                pending.popleft()
            if time.perf_counter() >= deadline:
                break
        for workspace in changed:
            self._service.parked.put(workspace, parked[workspace])

    def _try_together(self, pending: deque[_Delivery]) -> int:
        """How many of the first events one call has handled. After a failure, none: each is then tried alone."""
        match self._routes.handlers(pending[0].entry.topic):
            case [Together(handle)]:
                most = self.pacer.items(EVENTS_TOGETHER) if self.pacer else EVENTS_TOGETHER
                try:
                    records = _alike(delivery.entry for delivery in islice(pending, most))
                    if (first := records[0]).correlation_id != MOVED:
                        with logs.caused_by(first.correlation_id, first.user), self._service.transaction():
                            handle(self._service, records)
                    return len(records)
                except self._service.database.outages:
                    raise
                except Exception:
                    return 0
        return 0

    def _try(
        self, source: Source, delivery: _Delivery, deadline: float, earlier: Parked | None = None
    ) -> bool | Parked:
        """Whether it has finished, or else why it is parked. Only an outage of the database is raised."""
        try:
            return delivery.advance(deadline)
        except self._service.database.outages:
            raise
        except Exception as error:
            entry = delivery.entry
            return park(
                error,
                service=self._service.source,
                workspace=workspace_of(entry),
                topic=entry.topic,
                source=source,
                position=entry.position,
                earlier=earlier,
                now=self._service.now(),
            )


def _alike(entries: Iterable[LogEntry]) -> list[Record[Any]]:
    """The first records, for as long as a `Together` handler may take them in one call."""
    records: dict[str, Record[Any]] = {}
    shared = None
    for entry in entries:
        record = decode_record(entry.topic, entry.record)
        own = entry.topic, record.workspace, record.correlation_id, record.user
        if own != (shared := shared or own) or record.originator_id in records:
            break
        records[record.originator_id] = record
    return list(records.values())
