"""Stage work: a durable queue for each stage, a retry queue that feeds them, and a queue of terminal failures."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress

import msgspec
import structlog
from aio_pika import DeliveryMode, ExchangeType, Message
from aio_pika.abc import AbstractChannel, AbstractIncomingMessage, AbstractQueue

from slipmat_shared import metrics
from slipmat_shared.contracts.jobs import RETRY_SECONDS, Stage, Work
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.loops import PAUSE_AFTER_FAILURE_SECONDS
from slipmat_shared.messaging.rabbit_link import BROKER_SECONDS, Link, broker_errors, open_channel

log = structlog.get_logger()

MAX_FAILED_MESSAGES = 10_000

Deliveries = asyncio.Queue[tuple[AbstractIncomingMessage, asyncio.Event]]
"""Each message, and the event that is set when the channel that it came on is lost."""


class WorkQueues:
    def __init__(self, url: str, prefix: str) -> None:
        self._url = url
        self._prefix = prefix
        self.publisher = Link("offer work", self._connect_publisher)

    async def offer(self, work: Work, *, delayed: bool) -> None:
        route = "retry" if delayed else "work"
        await self._publish(work, f"{self._prefix}.{route}", work.stage.value, RETRY_SECONDS if delayed else None)
        metrics.WORK_OFFERED.labels(work.stage, route).inc()

    async def dead_letter(self, work: Work) -> None:
        await self._publish(work, "", f"{self._prefix}.failed", None)
        metrics.WORK_OFFERED.labels(work.stage, "failed").inc()

    def consumer(self, stages: Sequence[Stage], slots: int, deliveries: Deliveries) -> Link[None]:
        @asynccontextmanager
        async def connect(lost: asyncio.Event) -> AsyncIterator[None]:
            async def take(message: AbstractIncomingMessage) -> None:
                deliveries.put_nowait((message, lost))

            async with open_channel(self._url, lost) as channel:
                await channel.set_qos(prefetch_count=slots)
                queues = await self._declare(channel)
                for stage in stages:
                    await queues[stage].consume(take)
                yield

        return Link("take work", connect)

    async def _publish(self, work: Work, exchange_name: str, routing_key: str, delay_seconds: float | None) -> None:
        channel, lost = self.publisher.get()
        message = Message(
            msgspec.json.encode(work),
            content_type="application/json",
            correlation_id=work.correlation_id,
            delivery_mode=DeliveryMode.PERSISTENT,
            expiration=delay_seconds,
        )
        try:
            async with broker_errors(BROKER_SECONDS):
                exchange = await channel.get_exchange(exchange_name, ensure=False)
                await exchange.publish(message, routing_key, mandatory=True)
        except Refusal:
            lost.set()  # if somebody has deleted the queue, connecting again declares it
            raise

    @asynccontextmanager
    async def _connect_publisher(self, lost: asyncio.Event) -> AsyncIterator[tuple[AbstractChannel, asyncio.Event]]:
        async with open_channel(self._url, lost) as channel:
            await self._declare(channel)
            yield channel, lost

    async def _declare(self, channel: AbstractChannel) -> dict[Stage, AbstractQueue]:
        work = await channel.declare_exchange(f"{self._prefix}.work", ExchangeType.DIRECT, durable=True)
        queues = {stage: await channel.declare_queue(f"{work.name}.{stage}", durable=True) for stage in Stage}
        for stage, queue in queues.items():
            await queue.bind(work, stage.value)
        # Nothing consumes the retry queue. A message expires there, and its routing key leads it back to its stage.
        retry = await channel.declare_exchange(f"{self._prefix}.retry", ExchangeType.FANOUT, durable=True)
        waiting = await channel.declare_queue(retry.name, durable=True, arguments={"x-dead-letter-exchange": work.name})
        await waiting.bind(retry)
        await channel.declare_queue(
            f"{self._prefix}.failed", durable=True, arguments={"x-max-length": MAX_FAILED_MESSAGES}
        )
        return queues


async def fill_slot(deliveries: Deliveries, handle: Callable[[Work], Awaitable[None]]) -> None:
    """A slot outlives connections: a running stage goes on while the broker restarts, since its lease protects it."""
    while True:
        message, lost = await deliveries.get()
        if not lost.is_set():  # otherwise the broker has taken it back
            settle = await _handle(message, handle)
            with suppress(Refusal):
                async with broker_errors(BROKER_SECONDS):
                    await settle()


async def _handle(
    message: AbstractIncomingMessage, handle: Callable[[Work], Awaitable[None]]
) -> Callable[[], Awaitable[None]]:
    try:
        work = msgspec.json.decode(message.body, type=Work)
    except msgspec.DecodeError as error:
        log.warning("work_unreadable", error=str(error))
        return message.reject
    try:
        with metrics.BUSY_SLOTS.labels(work.stage).track_inprogress(), metrics.WORK.labels(work.stage).time():
            await handle(work)
    except Exception as error:
        log.warning("work_returned", job=work.job_id, error=str(error), exc_info=not isinstance(error, Refusal))
        await asyncio.sleep(PAUSE_AFTER_FAILURE_SECONDS)
        return message.nack
    return message.ack
