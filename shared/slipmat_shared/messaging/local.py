"""The embedded bus, within one event loop."""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

from slipmat_shared.contracts.jobs import RETRY_SECONDS, Stage, Work
from slipmat_shared.contracts.messages import Batch, Source
from slipmat_shared.errors import unavailable
from slipmat_shared.messaging.bus import Bus


class LocalBus(Bus):
    poll_seconds = 15
    """Nothing is lost here and there are no replicas, so looking is only a safety net, and it costs battery."""

    def __init__(self) -> None:
        self._listeners: defaultdict[Source, list[Callable[[Batch], None]]] = defaultdict(list)
        self._receivers: dict[Source, Callable[[bytes], Awaitable[bytes]]] = {}
        self._started: defaultdict[Source, asyncio.Event] = defaultdict(asyncio.Event)
        self._queues: defaultdict[Stage, deque[Work]] = defaultdict(deque)
        self._offered = asyncio.Event()

    async def publish(self, batch: Batch) -> None:
        for deliver in self._listeners[batch.source]:
            deliver(batch)

    @asynccontextmanager
    async def listen(self, source: Source, deliver: Callable[[Batch], None]) -> AsyncIterator[None]:
        self._listeners[source].append(deliver)
        try:
            yield
        finally:
            self._listeners[source].remove(deliver)

    async def call(self, receiver: Source, request: bytes, timeout: float) -> bytes:
        try:
            async with asyncio.timeout(timeout):
                await self._started[receiver].wait()
                return await self._receivers[receiver](request)
        except TimeoutError:
            raise unavailable(f"The {receiver} service did not answer in time. Try again.") from None

    async def answer(self, receiver: Source, handle: Callable[[bytes], Awaitable[bytes]]) -> None:
        self._receivers[receiver] = handle
        self._started[receiver].set()
        try:
            await asyncio.Future()
        finally:
            self._started[receiver].clear()

    async def offer(self, work: Work, *, delayed: bool = False) -> None:
        if delayed:
            asyncio.get_running_loop().call_later(RETRY_SECONDS, self._enqueue, work)
        else:
            self._enqueue(work)

    async def dead_letter(self, work: Work) -> None:
        """With no broker to inspect, the ledger is the only record."""

    async def work(self, stages: Sequence[Stage], slots: int, handle: Callable[[Work], Awaitable[None]]) -> None:
        async def fill_slot() -> None:
            while True:
                # Later stages first, so that tracks finish one by one and their features never pile up on disk.
                if queue := next((self._queues[stage] for stage in reversed(stages) if self._queues[stage]), None):
                    await handle(queue.popleft())
                else:
                    self._offered.clear()
                    await self._offered.wait()

        async with asyncio.TaskGroup() as tasks:
            for _ in range(slots):
                tasks.create_task(fill_slot())

    def _enqueue(self, work: Work) -> None:
        if work not in self._queues[work.stage]:
            self._queues[work.stage].append(work)
        self._offered.set()
