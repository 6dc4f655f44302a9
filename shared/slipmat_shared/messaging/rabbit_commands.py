"""Commands and their replies, through aio-pika.

A command is delivered at most once and never waits for its receiver: its queue exists only while a replica consumes
it, and a replica ignores one that reaches it late. While it works on one, it sends signs of life, so that the caller
learns of a crash in seconds, however long the command may take.
"""

import asyncio
import time
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgspec
import structlog
from aio_pika import Message
from aio_pika.abc import AbstractChannel, AbstractIncomingMessage
from aio_pika.exceptions import DeliveryError

from slipmat_shared.contracts.messages import Source, new_id
from slipmat_shared.errors import NotRunning, Refusal, unavailable
from slipmat_shared.messaging.bus import Reply
from slipmat_shared.messaging.rabbit_link import BROKER_SECONDS, Link, broker_away, broker_errors, open_channel

log = structlog.get_logger()

SILENCE_SECONDS = 8
"""A caller gives up after this long without a sign of life, and a receiver ignores a command that is this old."""
SIGN_OF_LIFE_SECONDS = 1
DRAIN_SECONDS = 10
COMPRESS_ABOVE_BYTES = 1 << 16
MAX_MESSAGE_BYTES = 16 << 20
"""RabbitMQ 4's default. It answers a larger message by closing the channel, under every other caller too."""

Replies = asyncio.Queue[AbstractIncomingMessage | None]
"""None means that the connection was lost."""

_REPLIES = "amq.rabbitmq.reply-to"
_WORKING = "working"


class Commands:
    def __init__(self, url: str, prefix: str) -> None:
        self._url = url
        self._prefix = prefix
        self._waiting: dict[str | None, Replies] = {}
        self.caller = Link("send commands", self._connect_caller)

    async def call(self, receiver: Source, request: bytes, timeout: float) -> bytes:
        id, exchange = new_id(), self.caller.get().default_exchange
        message = _message(
            request,
            correlation_id=id,
            reply_to=_REPLIES,
            expiration=min(timeout, SILENCE_SECONDS),
            headers={"sent_at_ms": round(time.time() * 1000), "timeout_ms": round(timeout * 1000)},
        )
        replies = self._waiting[id] = asyncio.Queue()
        try:
            async with asyncio.timeout(timeout):
                async with broker_errors(BROKER_SECONDS):
                    try:
                        await exchange.publish(message, self._queue(receiver), mandatory=True)
                    except DeliveryError:
                        raise NotRunning(receiver) from None
                while reply := await _next_reply(replies):
                    if reply.type != _WORKING:
                        return _body(reply)
                raise broker_away()
        except TimeoutError:
            raise unavailable(f"The {receiver} service did not answer in time. Try again.") from None
        finally:
            del self._waiting[id]

    def receiver(self, receiver: Source, handle: Callable[[bytes], Awaitable[bytes]]) -> Link[None]:
        @asynccontextmanager
        async def connect(lost: asyncio.Event) -> AsyncIterator[None]:
            answers: set[asyncio.Task[None]] = set()

            async def take(command: AbstractIncomingMessage) -> None:
                answers.add(answer := asyncio.create_task(_answer(channel, command, handle)))
                answer.add_done_callback(answers.discard)

            async with open_channel(self._url, lost) as channel:
                queue = await channel.declare_queue(self._queue(receiver), durable=True, auto_delete=True)
                consumer = await queue.consume(take, no_ack=True)
                try:
                    yield
                finally:
                    # On a clean stop, new commands go to the other replicas while those in hand are finished.
                    if not lost.is_set():
                        with suppress(Refusal):
                            async with broker_errors(DRAIN_SECONDS):
                                await queue.cancel(consumer)
                                while answers:
                                    await asyncio.wait(answers)
                    for answer in answers:
                        answer.cancel()

        return Link(f"answer as {receiver}", connect)

    def _queue(self, receiver: Source) -> str:
        """The first release had no number here. It answers a command that it does not know with a lasting error."""
        return f"{self._prefix}.commands.2.{receiver}"

    @asynccontextmanager
    async def _connect_caller(self, lost: asyncio.Event) -> AsyncIterator[AbstractChannel]:
        async def take(reply: AbstractIncomingMessage) -> None:
            if replies := self._waiting.get(reply.correlation_id):
                replies.put_nowait(reply)

        async with open_channel(self._url, lost) as channel:
            await (await channel.get_queue(_REPLIES, ensure=False)).consume(take, no_ack=True)
            try:
                yield channel
            finally:
                for replies in self._waiting.values():
                    replies.put_nowait(None)


async def _next_reply(replies: Replies) -> AbstractIncomingMessage | None:
    async with asyncio.timeout(SILENCE_SECONDS):
        return await replies.get()


async def _answer(
    channel: AbstractChannel, command: AbstractIncomingMessage, handle: Callable[[bytes], Awaitable[bytes]]
) -> None:
    async def send(body: bytes, **properties: Any) -> None:
        message = _message(body, correlation_id=command.correlation_id, **properties)
        with suppress(Refusal):
            async with broker_errors(BROKER_SECONDS):
                await channel.default_exchange.publish(message, command.reply_to or "", mandatory=False)

    async def show_life() -> None:
        while True:
            await asyncio.sleep(SIGN_OF_LIFE_SECONDS)
            await send(b"", type=_WORKING)

    signs = asyncio.create_task(show_life())
    try:
        sent_at_ms, timeout_ms = msgspec.convert(
            [command.headers.get("sent_at_ms"), command.headers.get("timeout_ms")], tuple[int, int]
        )
        age, timeout = max(time.time() - sent_at_ms / 1000, 0), timeout_ms / 1000
        if age >= min(timeout, SILENCE_SECONDS):
            log.warning("command_too_old", age_seconds=round(age, 1), hint="If this goes on, check the clocks.")
            return
        async with asyncio.timeout(timeout - age):  # it also withdraws a command that still waits for a thread
            reply = await handle(_body(command))
        await send(reply)
    except TimeoutError:
        log.warning("command_timed_out")
    except Refusal as error:
        await send(msgspec.json.encode(Reply(refusal=(error.status, error.reason, error.detail, error.extra))))
    except Exception:
        log.exception("command_unreadable")
    finally:
        signs.cancel()


def _message(body: bytes, **properties: Any) -> Message:
    if len(body) > COMPRESS_ABOVE_BYTES:
        body, properties["content_encoding"] = zlib.compress(body, level=1), "deflate"
    if len(body) > MAX_MESSAGE_BYTES:
        raise Refusal(413, "too_large", "The request or its answer is too large. Do it in smaller parts.")
    return Message(body, content_type="application/json", **properties)


def _body(message: AbstractIncomingMessage) -> bytes:
    return zlib.decompress(message.body) if message.content_encoding == "deflate" else message.body
