"""One attempt at a piece of long work, as the code that does it sees it."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Generic, TypeVar

from slipmat_shared.contracts.messages import Caller, Command, Query
from slipmat_shared.errors import NotRunning
from slipmat_shared.messaging.bus import BlockingBus
from slipmat_shared.messaging.pacing import Pacer
from slipmat_shared.storage.service import TRANSACTION_SECONDS, Service
from slipmat_shared.storage.tasks import TaskKind, TaskRow

S = TypeVar("S", bound=Service)
Request = TypeVar("Request")
Item = TypeVar("Item")
R = TypeVar("R")

FIRST_CHUNK_ITEMS = 16
MAX_CHUNK_ITEMS = 500
RESTART_SECONDS, RETRY_SECONDS = 300, 1


class Stopped(Exception):
    """The server is shutting down, the task was cancelled, or another replica has taken it over."""


class Task(Generic[S, Request]):
    def __init__(self, service: S, kind: TaskKind[Request], row: TaskRow, bus: BlockingBus | None) -> None:
        assert row.token, "A task is claimed before it runs"
        self.service = service
        self.kind = kind
        self.row = row
        self.id = row.id
        self.workspace = row.workspace
        self.caller = Caller(row.workspace, row.user_id, row.action)
        self.token = row.token
        """Tells this attempt from any other."""
        self.attempt = row.attempts
        self.resumed = row.starts > 1
        """An earlier attempt began, and may have left work half done."""
        self.saved = service.tasks.saved(row.id)
        """Anything that JSON can hold, such as counts. It commits with each chunk, and the next attempt finds it."""
        self.done = 0
        self.total: int | None = None
        self.stop = threading.Event()
        self._bus = bus
        self._pacer = Pacer(bus) if bus else None
        self._items_given = 0
        self._items_committed = row.chunked

    @cached_property
    def request(self) -> Request:
        request = self.service.tasks.request(self.kind, self.id)
        if request is None:
            raise Stopped
        return request

    def check(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def advance(self, steps: int = 1) -> None:
        self.done += steps
        self.check()

    def step(self, most: int) -> int:
        """How many items the next step should change. It is fewer while other DJs are at work."""
        return self._pacer.items(most) if self._pacer else most

    def give_way(self) -> None:
        """For work that only reads, to call between its steps."""
        if self._pacer:
            self._pacer.wait(self.workspace, self.service.source)

    def ask(self, command: Command[R], **options: Any) -> R:
        """Send a command as the task's caller, and wait for the answer. It takes the options of `Bus.send`.

        A service that is being restarted or rolled out is waited for.
        """
        assert self._bus, "This runner was given no bus"
        give_up_at = time.monotonic() + RESTART_SECONDS
        while True:
            try:
                result, position = self._bus.send(self.caller, command, **options)
            except NotRunning:
                if self.stop.wait(RETRY_SECONDS) or time.monotonic() > give_up_at:
                    raise
            else:
                if self._pacer and not isinstance(command, Query):
                    self._pacer.wait(self.workspace, command.receiver(), position)
                return result

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The service's transaction, which commits only while this attempt still holds the task."""
        self.check()
        with self.service.transaction():
            if not self.service.tasks.holds(self.row):
                raise Stopped
            yield
            self.service.tasks.save(self.id, self._items_committed, self.saved)

    def in_chunks(self, items: Sequence[Item], step: Callable[[Sequence[Item]], object]) -> None:
        """Call `step` on a few items at a time, each time in a short transaction, so that other writers get turns.

        A later attempt goes on after the last chunk that committed, so it must be given the same items in order.
        """
        offset = self._items_given
        self._items_given += len(items)
        start = min(max(self._items_committed - offset, 0), len(items))
        self.advance(start)
        size = FIRST_CHUNK_ITEMS
        while start < len(items):
            chunk = items[start : start + size]
            with self.transaction():
                began = time.perf_counter()
                step(chunk)
                seconds = time.perf_counter() - began
                start += len(chunk)
                self._items_committed = offset + start
            self.advance(len(chunk))
            if self._pacer:
                self._pacer.wait(self.workspace, self.service.source, self.service.head())
            allowed = self._pacer.seconds() if self._pacer else TRANSACTION_SECONDS
            size = max(1, min(int(len(chunk) * allowed / max(seconds, 1e-6)), 2 * size, self.step(MAX_CHUNK_ITEMS)))
