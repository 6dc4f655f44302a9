"""Events through FastStream: by topic for the operator's programs, and in whole batches for Slipmat's own followers.

An import's topics alternate, so by topic it would cost every follower a message for each event.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from itertools import groupby
from typing import Any

import msgspec
from aio_pika import RobustConnection
from faststream import AckPolicy, StreamMessage
from faststream.rabbit import ExchangeType, RabbitBroker, RabbitExchange, RabbitQueue

from slipmat_shared import metrics
from slipmat_shared.contracts.messages import Batch, Source, new_id
from slipmat_shared.messaging.follower import INBOX_MESSAGES
from slipmat_shared.messaging.rabbit_link import (
    BROKER_SECONDS,
    Link,
    broker_errors,
    close_quietly,
    connect_whole,
    with_heartbeat,
)

NOTHING_PUBLIC = "log.advanced"
"""Stands in for the topic where a stretch of the log holds only private events."""


def exchange(prefix: str) -> RabbitExchange:
    return RabbitExchange(f"{prefix}.events", ExchangeType.TOPIC, durable=True)


def routing_key(source: Source, topic: str) -> str:
    """Always starts with the source, also for a topic that several services use."""
    return topic if topic.startswith(f"{source}.") else f"{source}.{topic}"


def by_topic(batch: Batch) -> Iterator[tuple[str, Batch]]:
    """Cut a batch wherever the topic changes. The pieces' ranges join up, so that a subscriber can see a gap."""
    runs = [(topic, list(entries)) for topic, entries in groupby(batch.entries, lambda entry: entry.topic)]
    after = batch.after
    for topic, entries in runs[:-1]:
        yield topic, Batch(batch.source, after, entries[-1].position, entries)
        after = entries[-1].position
    topic, entries = runs[-1] if runs else (NOTHING_PUBLIC, [])
    yield topic, Batch(batch.source, after, batch.through, entries)


class _Broker(RabbitBroker):
    """On a connection that we can always close. FastStream's own, if its start is cut short, retries for ever."""

    def __init__(self, connection: RobustConnection) -> None:
        super().__init__(connection.url, app_id="slipmat", apply_types=False, logger=None)
        self._unopened = connection

    async def _connect(self) -> RobustConnection:
        await connect_whole(self._unopened)
        self.config.connect(self._unopened)
        return self._unopened


class Events:
    def __init__(self, url: str, prefix: str) -> None:
        self._url = url
        self._prefix = prefix
        self._by_topic = exchange(prefix)
        self._whole = RabbitExchange(f"{prefix}.logs", ExchangeType.DIRECT, durable=True)
        self.publisher = Link("publish events", self._connect)

    async def publish(self, batch: Batch) -> None:
        broker = self.publisher.get()
        messages = [(self._whole, batch.source.value, batch)]
        messages += [(self._by_topic, routing_key(batch.source, topic), piece) for topic, piece in by_topic(batch)]
        # Not mandatory: an event that nobody listens to is still in the log.
        confirms = [
            broker.publish(
                msgspec.json.encode(events),
                exchange=to,
                routing_key=key,
                content_type="application/json",
                mandatory=False,
                persist=to is self._by_topic,
            )
            for to, key, events in messages
        ]
        async with broker_errors(BROKER_SECONDS):
            await asyncio.gather(*confirms)
        metrics.EVENTS_PUBLISHED.labels(batch.source).inc(len(batch.entries))

    def listener(self, source: Source, deliver: Callable[[Batch], None]) -> Link[RabbitBroker]:
        """Every replica has its own queue, which goes when it does. What it misses, it reads from the log."""

        async def hear(batch: Batch) -> None:
            deliver(batch)

        def subscribe(broker: RabbitBroker) -> None:
            queue = RabbitQueue(
                f"{self._prefix}.listen.{source}.{new_id()}",
                durable=False,
                exclusive=True,
                routing_key=source.value,
                arguments={"x-max-length": INBOX_MESSAGES},
            )
            broker.subscriber(queue, self._whole, ack_policy=AckPolicy.ACK_FIRST, decoder=_decode)(hear)

        def connect(lost: asyncio.Event) -> AbstractAsyncContextManager[RabbitBroker]:
            return self._connect(lost, subscribe)

        return Link(f"listen to {source}", connect)

    @asynccontextmanager
    async def _connect(
        self, lost: asyncio.Event, subscribe: Callable[[RabbitBroker], None] = lambda _: None
    ) -> AsyncIterator[RabbitBroker]:
        connection = RobustConnection(with_heartbeat(self._url))
        connection.close_callbacks.add(lambda *_: lost.set())
        broker = _Broker(connection)
        subscribe(broker)
        try:
            async with asyncio.timeout(2 * BROKER_SECONDS):
                await broker.start()
                await broker.declare_exchange(self._whole)
                await broker.declare_exchange(self._by_topic)
            yield broker
        finally:
            await close_quietly(connection)


async def _decode(message: StreamMessage[Any]) -> Any:
    return msgspec.json.decode(message.body, type=Batch)
