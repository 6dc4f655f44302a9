"""Work that several requests may wait for. It is done once, a few pieces at a time, and only while it is wanted."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

GRACE_SECONDS = 1
"""A player that seeks drops its request and asks again at once, and stopping a decoder means starting a new process."""


@dataclass
class _Piece(Generic[T]):
    task: asyncio.Task[T]
    waiters: int = 0


class SharedWork(Generic[T]):
    def __init__(self, at_once: int) -> None:
        self._turns = asyncio.Semaphore(at_once)
        self._pieces: dict[Hashable, _Piece[T]] = {}

    async def result(self, name: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        if (piece := self._pieces.get(name)) is None:
            piece = self._pieces[name] = _Piece(asyncio.create_task(self._in_turn(work)))
            piece.task.add_done_callback(lambda _: self._forget(name, piece))
        piece.waiters += 1
        try:
            return await asyncio.shield(piece.task)
        finally:
            piece.waiters -= 1
            if not piece.task.done():
                asyncio.get_running_loop().call_later(GRACE_SECONDS, self._stop_if_unwanted, name, piece)

    async def _in_turn(self, work: Callable[[], Awaitable[T]]) -> T:
        async with self._turns:
            return await work()

    def _stop_if_unwanted(self, name: Hashable, piece: _Piece[T]) -> None:
        if not piece.waiters:
            piece.task.cancel()
            self._forget(name, piece)

    def _forget(self, name: Hashable, piece: _Piece[T]) -> None:
        if self._pieces.get(name) is piece:
            del self._pieces[name]
        if piece.task.done() and not piece.task.cancelled():
            piece.task.exception()  # asyncio would log a failure that nobody stayed to hear of
