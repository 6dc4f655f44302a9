"""Background work that outlives its own failures."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import structlog

from slipmat_shared.errors import Refusal
from slipmat_shared.storage.service import Service

log = structlog.get_logger()

PAUSE_AFTER_FAILURE_SECONDS = 1
THREADS = 64
"""For a process's default executor. Stores are synchronous, and readers must not queue behind waiting writers."""


async def repeat(
    name: str,
    step: Callable[[], Awaitable[object]],
    seconds: float | Callable[[], float],
    wake: asyncio.Event | None = None,
) -> None:
    """Run `step` now, then whenever woken and at least every so many seconds. A failure is logged and tried again."""
    wake = wake or asyncio.Event()
    last_failure = None
    while True:
        wake.clear()
        try:
            await step()
        except Exception as error:
            # An outage would otherwise write the same line every second.
            if repr(error) != last_failure:
                log.warning("step_failed", step=name, error=str(error), exc_info=not isinstance(error, Refusal))
            last_failure = repr(error)
            await asyncio.sleep(PAUSE_AFTER_FAILURE_SECONDS)
        else:
            last_failure = None
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds() if callable(seconds) else seconds):
                    await wake.wait()


def commits(service: Service) -> AbstractContextManager[asyncio.Event]:
    """An event that is set whenever this process saves events in the service's log."""
    return signalled(service.on_commit)


@contextmanager
def signalled(listeners: list[Callable[[], object]]) -> Iterator[asyncio.Event]:
    """An event that is set whenever any thread calls these listeners."""
    loop, signal = asyncio.get_running_loop(), asyncio.Event()

    def notify() -> None:
        loop.call_soon_threadsafe(signal.set)

    listeners.append(notify)
    try:
        yield signal
    finally:
        listeners.remove(notify)


async def together(*loops: Coroutine[Any, Any, object]) -> None:
    """Run until cancelled, or until one of them fails."""
    async with asyncio.TaskGroup() as tasks:
        for loop in loops:
            tasks.create_task(loop)
