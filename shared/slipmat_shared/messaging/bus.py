"""The bus carries events, commands and stage work. It moves bytes; the rules above it are the same in both modes."""

import asyncio
import concurrent.futures
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

import msgspec
from msgspec import Raw, Struct

from slipmat_shared import logs
from slipmat_shared.contracts.jobs import Stage, Work
from slipmat_shared.contracts.messages import Batch, Caller, Command, Source
from slipmat_shared.errors import Refusal, unavailable

R = TypeVar("R")

COMMAND_TIMEOUT_SECONDS = 30


class Request(Struct, frozen=True):
    topic: str
    command: Raw
    caller: Caller
    correlation_id: str
    idempotency_key: str | None


class Reply(Struct, frozen=True):
    result: Raw = Raw(b"null")
    position: int = 0
    """A reader who has followed the service's log this far sees what the command did."""
    refusal: tuple[int, str, str, dict[str, Any]] | None = None


class Bus(ABC):
    """A method that cannot reach the broker or the other service raises `errors.unavailable`, quickly."""

    poll_seconds: float = 3
    """How often to look for what no message or signal has told of, such as a lost message or another replica's work."""

    @abstractmethod
    async def publish(self, batch: Batch) -> None:
        """Tell whoever listens. Delivery may fail, repeat or reorder: followers repair that from the log."""

    @abstractmethod
    def listen(self, source: Source, deliver: Callable[[Batch], None]) -> AbstractAsyncContextManager[None]:
        """Hear what a service publishes, for as long as the block lasts."""

    @abstractmethod
    async def call(self, receiver: Source, request: bytes, timeout: float) -> bytes: ...

    @abstractmethod
    async def answer(self, receiver: Source, handle: Callable[[bytes], Awaitable[bytes]]) -> None:
        """Take a service's calls, several at a time, until cancelled."""

    @abstractmethod
    async def offer(self, work: Work, *, delayed: bool = False) -> None:
        """Queue work for one worker of its stage: now, or after the retry delay."""

    @abstractmethod
    async def dead_letter(self, work: Work) -> None:
        """Keep a terminal failure where an operator can see it."""

    @abstractmethod
    async def work(self, stages: Sequence[Stage], slots: int, handle: Callable[[Work], Awaitable[None]]) -> None:
        """Take work, `slots` at a time, until cancelled. Each piece is acknowledged once `handle` has returned."""

    async def send(
        self,
        caller: Caller,
        command: Command[R],
        *,
        idempotency_key: str | None = None,
        receiver: Source | None = None,
        timeout: float = COMMAND_TIMEOUT_SECONDS,
    ) -> tuple[R, int]:
        """The result and its log position, or a raised `Refusal`."""
        body = Raw(msgspec.json.encode(command))
        request = Request(command.topic(), body, caller, logs.current_cause()[0], idempotency_key)
        answer = await self.call(receiver or command.receiver(), msgspec.json.encode(request), timeout)
        reply = msgspec.json.decode(answer, type=Reply)
        if reply.refusal:
            raise Refusal(*reply.refusal)
        return msgspec.json.decode(reply.result, type=command.reply_type()), reply.position

    async def ask(self, caller: Caller, command: Command[R], timeout: float = COMMAND_TIMEOUT_SECONDS) -> R:
        result, _ = await self.send(caller, command, timeout=timeout)
        return result


class BlockingBus:
    """Lets a thread send commands through the event loop that made this."""

    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._loop = asyncio.get_running_loop()
        self._closed: concurrent.futures.Future[Any] = concurrent.futures.Future()

    def ask(self, caller: Caller, command: Command[R], **options: Any) -> R:
        return self.send(caller, command, **options)[0]

    def send(self, caller: Caller, command: Command[R], **options: Any) -> tuple[R, int]:
        if not self._closed.done():
            call = asyncio.run_coroutine_threadsafe(self._bus.send(caller, command, **options), self._loop)
            concurrent.futures.wait([call, self._closed], return_when=concurrent.futures.FIRST_COMPLETED)
            if not call.cancel():
                return call.result()
        raise unavailable("Slipmat is stopping. Try again.")

    def close(self) -> None:
        """Threads stop waiting for services that may have stopped already."""
        self._closed.set_result(None)
