"""The one way that anything consumes another service's events.

The source's log is the authority and the bus is only the fast way to hear of it. So lost, repeated and reordered
messages are harmless, and a new consumer starts from zero.
"""

import asyncio
import time
from collections import deque
from typing import Protocol

from slipmat_shared.contracts.messages import NOBODY, Batch, LogEntry, ReadLog, Source
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.loops import repeat
from slipmat_shared.storage.service import BATCH_EVENTS

READ_TIMEOUT_SECONDS = 10
INBOX_MESSAGES = 100


class Consumer(Protocol):
    async def position(self, source: Source) -> int:
        """How far the source's log has been applied."""

    async def apply(self, batch: Batch) -> None:
        """Commit the batch's effects with the new position, leaving out whatever another replica got to first."""


async def read_log(bus: Bus, source: Source, after: int, latest_only: tuple[str, ...] = ()) -> Batch:
    batch, _ = await bus.send(NOBODY, ReadLog(after, latest_only), receiver=source, timeout=READ_TIMEOUT_SECONDS)
    return batch


class Follower:
    def __init__(self, bus: Bus, source: Source, consumer: Consumer) -> None:
        self._bus = bus
        self._source = source
        self._consumer = consumer
        # A consumer that falls behind forgets messages, and reads the log instead.
        self._inbox: deque[Batch] = deque(maxlen=INBOX_MESSAGES)
        self._heard = asyncio.Event()
        self._next_poll = 0.0

    async def run(self) -> None:
        async with self._bus.listen(self._source, self.hear):
            await repeat(f"follow {self._source}", self.step, self._bus.poll_seconds, self._heard)

    def hear(self, batch: Batch) -> None:
        self._inbox.append(batch)
        self._heard.set()

    async def step(self) -> None:
        """Apply what has been heard. On a gap, at start-up and now and then, ask the owner for the rest."""
        poll_at, self._next_poll = self._next_poll, 0.0  # after a failure here, the next step polls
        if await self._apply_inbox() and time.monotonic() < poll_at:
            self._next_poll = poll_at
        else:
            await self.catch_up()
            self._next_poll = time.monotonic() + self._bus.poll_seconds

    async def catch_up(self) -> None:
        while True:
            batch = await read_log(self._bus, self._source, await self._consumer.position(self._source))
            if batch.through == batch.after:
                return
            await self._consumer.apply(batch)

    async def _apply_inbox(self) -> bool:
        """Join the messages that continue from the cursor into one commit. False if any lay beyond a gap."""
        if not self._inbox:
            return True
        start = position = await self._consumer.position(self._source)
        heard = sorted(self._inbox, key=lambda batch: batch.after)
        self._inbox.clear()
        entries: list[LogEntry] = []
        for batch in heard:
            if batch.after <= position < batch.through and len(entries) < BATCH_EVENTS:
                entries += batch.since(position).entries
                position = batch.through
        if position > start:
            await self._consumer.apply(Batch(self._source, start, position, entries))
        return all(batch.through <= position for batch in heard)
