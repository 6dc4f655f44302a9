"""A lock that threads get in the order in which they asked."""

import threading
from collections import deque


class FairLock:
    """With Python's own lock, a thread that writes chunk after chunk takes it again before any waiter wakes."""

    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._queue: deque[threading.Event] = deque()
        """The holder's turn, followed by those of the threads that wait."""

    def __enter__(self) -> None:
        turn = threading.Event()
        with self._guard:
            self._queue.append(turn)
            self._queue[0].set()
        try:
            turn.wait()
        except BaseException:
            self._leave(turn)
            raise

    def __exit__(self, *_: object) -> None:
        self._leave(self._queue[0])

    def _leave(self, turn: threading.Event) -> None:
        with self._guard:
            self._queue.remove(turn)
            if self._queue:
                self._queue[0].set()
