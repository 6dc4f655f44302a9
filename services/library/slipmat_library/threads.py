"""Work on users' disks runs on daemon threads, one for each job.

A share that has stopped answering then holds up nothing else, and does not keep the process from ending.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from slipmat_shared.failures import explain
from slipmat_shared.messaging.loops import commits, repeat
from slipmat_shared.storage.service import Service

POLL_SECONDS = 2
STOP_SECONDS = 2
PAUSE_AFTER_FAILURE_SECONDS = 5

Job = Callable[[threading.Event], object]
"""It is given the event that asks it to stop, and returns something true if it did any work."""


async def keep_running(service: Service, waiting_jobs: Callable[[], Mapping[str, Job]]) -> None:
    """After every commit, start each job that is waiting and is not already running under its name."""
    loop, stopping = asyncio.get_running_loop(), threading.Event()
    threads: dict[str, threading.Thread] = {}

    def run(name: str, job: Job) -> None:
        worked = None
        try:
            worked = job(stopping)
        except Exception as error:
            if not stopping.is_set():
                explain(error, service.database.outages, "job_failed", job=name)
                stopping.wait(PAUSE_AFTER_FAILURE_SECONDS)
        del threads[name]
        if worked:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(wake.set)

    def start_waiting() -> None:
        for name, job in waiting_jobs().items():
            if name not in threads and not stopping.is_set():
                thread = threads[name] = threading.Thread(target=run, args=(name, job), name=name, daemon=True)
                thread.start()

    try:
        with commits(service) as wake:
            await repeat("start library jobs", lambda: asyncio.to_thread(start_waiting), POLL_SECONDS, wake)
    finally:
        stopping.set()
        await asyncio.to_thread(_join, list(threads.values()))


def _join(threads: Sequence[threading.Thread]) -> None:
    deadline = time.monotonic() + STOP_SECONDS
    for thread in threads:
        if thread.is_alive():
            thread.join(max(deadline - time.monotonic(), 0))
