"""Hands tasks to reader processes, many at a time, and finds the one file to blame when a process is lost."""

import threading
import time
from collections import deque
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

import structlog

from slipmat_library.reading import worker
from slipmat_library.reading.tasks import Outcome, Read, Rejected, Task
from slipmat_shared import paths
from slipmat_shared.errors import Refusal, unavailable
from slipmat_shared.isolation import ProcessLost, ProcessPool

log = structlog.get_logger()

Key = TypeVar("Key")

FIRST_CHUNK, LARGEST_CHUNK = 8, 128
PATIENCE_SECONDS = 20
SECONDS_PER_FURTHER_FILE = 0.25
IDLE_SECONDS = 30


class Readers:
    def __init__(self, processes: int, *, niceness: int = 0) -> None:
        self._processes, self._niceness = processes, niceness
        self._pool = ProcessPool(processes, niceness=niceness)
        self._lock = threading.Lock()
        self._callers = 0
        self._last_used: float | None = None
        self.closed = False

    def run(self, tasks: Sequence[Task]) -> list[Outcome]:
        """If the process is lost, each task is tried by itself, and only one that loses it again is rejected."""
        try:
            outcomes = self._call(tasks)
        except ProcessLost as loss:
            if len(tasks) == 1:
                return [Rejected(str(loss), may_pass=True)]
            return [outcome for task in tasks for outcome in self.run([task])]
        log_faults(tasks, outcomes)
        return outcomes

    def map(self, tasks: Iterable[tuple[Key, Task]]) -> Generator[list[tuple[Key, Outcome]]]:
        """On every core, in order, a chunk at a time. Chunks start small, so that the first results come at once."""
        source, size = iter(tasks), FIRST_CHUNK
        running: deque[tuple[list[Key], Future[list[Outcome]]]] = deque()
        threads = ThreadPoolExecutor(self._processes, "reader")
        try:
            while True:
                while len(running) < 3 * self._processes and (chunk := list(islice(source, size))):
                    running.append(([key for key, _ in chunk], threads.submit(self.run, [task for _, task in chunk])))
                    size = min(2 * size, LARGEST_CHUNK)
                if not running:
                    return
                keys, outcomes = running.popleft()
                yield list(zip(keys, outcomes.result(), strict=True))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def release_idle(self) -> None:
        """An idle server should not hold the memory of processes that it may not need for days."""
        with self._lock:
            if self._last_used and not self._callers and time.monotonic() - self._last_used > IDLE_SECONDS:
                self._pool.close()
                self._pool, self._last_used = ProcessPool(self._processes, niceness=self._niceness), None

    def close(self) -> None:
        with self._lock:
            self.closed = True
            self._pool.close()

    def _call(self, tasks: Sequence[Task]) -> list[Outcome]:
        with self._lock:
            if self.closed:
                raise _stopping()
            self._callers += 1
        try:
            timeout = PATIENCE_SECONDS + SECONDS_PER_FURTHER_FILE * (len(tasks) - 1)
            return self._pool.call(worker.perform_all, tasks, timeout=timeout)
        except ProcessLost:
            if self.closed:
                raise _stopping() from None
            raise
        finally:
            with self._lock:
                self._callers, self._last_used = self._callers - 1, time.monotonic()


def log_faults(tasks: Sequence[Task], outcomes: Sequence[Outcome]) -> None:
    """Each traceback once in a chunk, since a fault that fails one file often fails thousands."""
    failed = {
        outcome.fault: task
        for task, outcome in zip(tasks, outcomes, strict=True)
        if isinstance(outcome, Read | Rejected) and outcome.fault
    }
    for traceback, task in failed.items():
        log.error("reader_failed", path=paths.display(task.path), exception=traceback)


def _stopping() -> Refusal:
    return unavailable("The library service is stopping. Try again.")
