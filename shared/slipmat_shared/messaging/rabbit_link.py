"""Connections to RabbitMQ. One that fails in any way is thrown away whole, and everything is set up again."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import Generic, TypeVar

import aio_pika
from aio_pika.abc import AbstractChannel, AbstractConnection
from aio_pika.exceptions import CONNECTION_EXCEPTIONS
from yarl import URL

from slipmat_shared.errors import Refusal, unavailable
from slipmat_shared.messaging.loops import repeat

T = TypeVar("T")

BROKER_SECONDS = 5
"""The longest wait for a connection or a confirm."""
HEARTBEAT_SECONDS = 15

# They would log every attempt to connect. A link logs each outage once, with its cause.
for _library in ("aio_pika", "aiormq"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)


def broker_away() -> Refusal:
    return unavailable("Slipmat cannot reach its message broker. Try again.")


def with_heartbeat(url: str) -> URL:
    return URL(url).update_query({"heartbeat": HEARTBEAT_SECONDS, **URL(url).query})


@asynccontextmanager
async def broker_errors(timeout: float | None = None) -> AsyncIterator[None]:
    """Whatever goes wrong with the broker inside becomes a 503. The cause is for logs, and never reaches users."""
    cancellations = _cancellations()
    try:
        async with asyncio.timeout(timeout):
            yield
    except (*CONNECTION_EXCEPTIONS, asyncio.CancelledError) as error:
        raise broker_away() from error
    finally:
        # aiormq reports a closed connection by cancelling whatever waits on it, and can swallow a real cancellation.
        if _cancellations() > cancellations:
            raise asyncio.CancelledError


def _cancellations() -> int:
    task = asyncio.current_task()
    return task.cancelling() if task else 0


async def connect_whole(connection: AbstractConnection) -> None:
    """A stop waits for the handshake: cut short, aio-pika can lose hold of a socket that then stays open."""
    connecting = asyncio.create_task(connection.connect(BROKER_SECONDS))
    try:
        # Not `shield`, which from Python 3.14 logs a failure that follows a stop as an error.
        await asyncio.wait([connecting])
        connecting.result()
    except asyncio.CancelledError:
        await asyncio.wait([connecting], timeout=BROKER_SECONDS)
        connecting.cancel()
        await asyncio.gather(connecting, return_exceptions=True)
        raise


async def close_quietly(connection: AbstractConnection) -> None:
    with suppress(Refusal):
        async with broker_errors(BROKER_SECONDS):
            await connection.close()


@asynccontextmanager
async def open_channel(url: str, lost: asyncio.Event) -> AsyncIterator[AbstractChannel]:
    """A channel with confirms, on a connection of its own: the broker slows publishers without slowing consumers."""
    connection = aio_pika.Connection(with_heartbeat(url))
    try:
        await connect_whole(connection)
        channel = await connection.channel(on_return_raises=True)
        # It is lost when it closes, and also when somebody deletes a queue that it consumes.
        channel.close_callbacks.add(lambda *_: lost.set())
        (await channel.get_underlay_channel()).on_consumer_cancel_callbacks.add(lambda _: lost.set())
        yield channel
    finally:
        await close_quietly(connection)


class Link(Generic[T]):
    """Keeps one thing connected. `connect` sets it up, and sets the event that it is given when it is lost."""

    def __init__(self, name: str, connect: Callable[[asyncio.Event], AbstractAsyncContextManager[T]]) -> None:
        self._name = name
        self._connect = connect
        self._current: list[T] = []
        self._tried = asyncio.Event()

    @property
    def up(self) -> bool:
        return bool(self._current)

    def get(self) -> T:
        if not self._current:
            raise broker_away()
        return self._current[0]

    @asynccontextmanager
    async def kept(self) -> AsyncIterator[None]:
        """The block starts after the first attempt to connect, whether or not it worked."""
        task = asyncio.create_task(repeat(self._name, self._hold, 0))
        try:
            await self._tried.wait()
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def _hold(self) -> None:
        lost = asyncio.Event()
        try:
            async with broker_errors(), self._connect(lost) as connected:
                self._current.append(connected)
                self._tried.set()
                try:
                    if not _cancellations():
                        await lost.wait()
                finally:
                    self._current.clear()
        except Refusal as error:
            raise unavailable(f"Cannot connect to the broker: {error.__cause__!r}") from error
        finally:
            self._tried.set()
        raise unavailable("The connection to the broker was lost.")
