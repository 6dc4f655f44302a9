"""Warm worker processes. Decoders read users' files in them, so a crash or a hang costs one file and nothing more."""

import gc
import multiprocessing
import os
import queue
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, Self, TypeVar

T = TypeVar("T")

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_ALLOCATOR = {"MALLOC_MMAP_THRESHOLD_": str(6 << 20), "MALLOC_TRIM_THRESHOLD_": str(16 << 20)}
"""Has glibc hand a long mix's large arrays back to the system, where it would keep their memory for good."""
_OBJECTS_BETWEEN_COLLECTIONS = 20_000
"""At Python's own 700, a new worker searches its libraries for garbage hundreds of times while it loads them."""
_CHECK_SECONDS = 0.2
START_SECONDS = 120
"""For a new process to load its libraries. On a busy NAS that is slow, and it is no fault of the first file."""


class ProcessLost(Exception):
    """The process crashed, ran out of time or was stopped. The message says which, in words for the user."""


class ProcessPool:
    """Processes start on first use and are replaced when lost. Functions and arguments must pickle."""

    def __init__(self, size: int, *, niceness: int = 0) -> None:
        self._slots = [_Slot(niceness) for _ in range(size)]
        self._idle: queue.LifoQueue[_Slot] = queue.LifoQueue()
        for slot in self._slots:
            self._idle.put(slot)
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(
        self, function: Callable[..., T], *arguments: Any, timeout: float, stop: threading.Event | None = None
    ) -> T:
        """Wait for a free process and run the function there. Raises what it raises, or ProcessLost."""
        slot = self._idle.get()
        try:
            result: T = slot.call(
                function, arguments, timeout, lambda: self._closed.is_set() or bool(stop and stop.is_set())
            )
            return result
        finally:
            self._idle.put(slot)

    async def run(self, function: Callable[..., T], *arguments: Any, timeout: float) -> T:
        """Like `call`. Cancelling it kills the process."""
        import asyncio  # every worker imports this module, and starts sooner without

        stop = threading.Event()
        try:
            return await asyncio.to_thread(self.call, function, *arguments, timeout=timeout, stop=stop)
        finally:
            stop.set()

    def close(self) -> None:
        self._closed.set()
        for slot in [self._idle.get() for _ in self._slots]:
            slot.end()
            self._idle.put(slot)


class _Slot:
    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._child: tuple[BaseProcess, Connection] | None = None

    def call(self, function: Callable[..., Any], arguments: Any, timeout: float, stopped: Callable[[], bool]) -> Any:
        if stopped():
            raise ProcessLost("The work was stopped.")
        if self._child and not self._child[0].is_alive():
            self.end()
        is_new = self._child is None
        _, connection = self._child = self._child or self._start()

        def receive(seconds: float) -> Any:
            deadline = time.monotonic() + seconds
            while not connection.poll(_CHECK_SECONDS):
                if stopped():
                    raise ProcessLost("The work was stopped.")
                if time.monotonic() > deadline:
                    raise ProcessLost(f"The decoder gave no answer within {seconds:g} seconds.")
            return connection.recv()

        try:
            connection.send((function, arguments))
            if is_new:
                receive(START_SECONDS)
            failure, result = receive(timeout)
        except BaseException as error:
            self.end()
            if isinstance(error, EOFError | ConnectionError):
                raise ProcessLost("The decoder crashed on this file.") from None
            raise
        if failure:
            raise failure
        return result

    def end(self) -> None:
        if self._child:
            (process, connection), self._child = self._child, None
            process.kill()
            process.join()
            connection.close()

    def _start(self) -> tuple[BaseProcess, Connection]:
        # One worker per core already fills the machine. Libraries read these as they load, before our code runs.
        os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1") | _ALLOCATOR)
        context = multiprocessing.get_context("spawn")
        connection, far_end = context.Pipe()
        process = context.Process(target=_serve, args=(far_end, self._niceness), daemon=True)
        # A child inherits the block, so a Ctrl-C cannot reach it before it has learnt to ignore one.
        resource_tracker.ensure_running()  # its own start would lift the block
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        far_end.close()
        return process, connection


def _serve(connection: Connection, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent decides
    os.nice(niceness)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, ConnectionError):  # the parent has gone
        function, arguments = connection.recv()
        connection.send("started")  # Receiving the first function has imported all that it needs.
        while True:
            try:
                connection.send((None, function(*arguments)))
            except Exception as error:
                error.add_note(traceback.format_exc())
                connection.send((error, None))
            function, arguments = connection.recv()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
