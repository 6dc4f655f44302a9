"""Calls to a disk that may stop answering, such as a network share.

Such a call cannot be interrupted. On the stores' threads, a few dozen of them would stop the whole server. Here each
disk has a few threads of its own, which neither other work nor the end of the process waits for.
"""

import asyncio
import errno
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

THREADS_PER_DISK = 8
PATIENCE_SECONDS = 25
"""Longer than a NAS takes to spin its disks up."""
_POLL_SECONDS = 0.02

_free_threads: defaultdict[Hashable, threading.Semaphore] = defaultdict(lambda: threading.Semaphore(THREADS_PER_DISK))


async def on_disk(disk: Hashable, function: Callable[..., T], *arguments: Any) -> T:
    """`disk` is any name for it, such as a library's root. Raises TimeoutError, an OSError, if it does not answer."""
    free_threads = _free_threads[disk]
    outcome: Future[T] = Future()

    def call() -> None:
        try:
            if outcome.set_running_or_notify_cancel():
                outcome.set_result(function(*arguments))
        except Exception as error:
            outcome.set_exception(error)
        finally:
            free_threads.release()

    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not free_threads.acquire(blocking=False):  # noqa: ASYNC110 - a thread frees it, so no Event will do
                await asyncio.sleep(_POLL_SECONDS)
            threading.Thread(target=call, name="slow disk", daemon=True).start()
            return await asyncio.wrap_future(outcome)
    except TimeoutError:
        raise TimeoutError(errno.ETIMEDOUT, "The disk does not answer") from None
