"""A cluster's bus, on RabbitMQ."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, Self, TypeVar

from slipmat_shared import metrics
from slipmat_shared.contracts.jobs import Stage, Work
from slipmat_shared.contracts.messages import Batch, Caller, Command, Source
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.bus import Bus
from slipmat_shared.messaging.loops import together
from slipmat_shared.messaging.rabbit_commands import Commands
from slipmat_shared.messaging.rabbit_events import Events
from slipmat_shared.messaging.rabbit_link import Link
from slipmat_shared.messaging.rabbit_work import Deliveries, WorkQueues, fill_slot

R = TypeVar("R")


class RabbitBus(Bus):
    def __init__(self, url: str, prefix: str) -> None:
        self._events = Events(url, prefix)
        self._commands = Commands(url, prefix)
        self._queues = WorkQueues(url, prefix)
        self._links: set[Link[Any]] = set()

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Self]:
        """It opens even while the broker is down, and connects again whenever it has to."""
        async with (
            self._kept(self._commands.caller),
            self._kept(self._events.publisher),
            self._kept(self._queues.publisher),
        ):
            yield self

    @property
    def up(self) -> bool:
        return bool(self._links) and all(link.up for link in self._links)

    async def publish(self, batch: Batch) -> None:
        await self._events.publish(batch)

    def listen(self, source: Source, deliver: Callable[[Batch], None]) -> AbstractAsyncContextManager[None]:
        return self._kept(self._events.listener(source, deliver))

    async def call(self, receiver: Source, request: bytes, timeout: float) -> bytes:
        return await self._commands.call(receiver, request, timeout)

    async def answer(self, receiver: Source, handle: Callable[[bytes], Awaitable[bytes]]) -> None:
        async with self._kept(self._commands.receiver(receiver, handle)):
            await asyncio.Future()

    async def offer(self, work: Work, *, delayed: bool = False) -> None:
        await self._queues.offer(work, delayed=delayed)

    async def dead_letter(self, work: Work) -> None:
        await self._queues.dead_letter(work)

    async def work(self, stages: Sequence[Stage], slots: int, handle: Callable[[Work], Awaitable[None]]) -> None:
        deliveries: Deliveries = asyncio.Queue()
        async with self._kept(self._queues.consumer(stages, slots, deliveries)):
            await together(*(fill_slot(deliveries, handle) for _ in range(slots)))

    async def send(self, caller: Caller, command: Command[R], **options: Any) -> tuple[R, int]:
        started, status = time.monotonic(), "none"
        try:
            answer = await super().send(caller, command, **options)
            status = "200"
            return answer
        except Refusal as refusal:
            status = str(refusal.status)
            raise
        finally:
            metrics.COMMANDS.labels(command.topic(), status).observe(time.monotonic() - started)

    @asynccontextmanager
    async def _kept(self, link: Link[Any]) -> AsyncIterator[None]:
        self._links.add(link)
        try:
            async with link.kept():
                yield
        finally:
            self._links.remove(link)
