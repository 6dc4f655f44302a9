"""Looks at a library's folder without waiting for ever on a share that has stopped answering."""

import os
import threading
import time
from concurrent.futures import Future
from typing import NamedTuple

from slipmat_library.scanning.walk import holds_anything
from slipmat_shared import paths

ANSWER_SECONDS = 10
"""Long enough for a sleeping disk to spin up."""


class FolderStatus(NamedTuple):
    readable: bool
    holds_anything: bool
    device_and_inode: tuple[int, int] | None


_lock = threading.Lock()
_unanswered: dict[bytes, tuple[float, Future[FolderStatus | None]]] = {}
"""By folder: when to give up, and the answer to come. A stalled share thus costs one thread, however often asked."""


def look_at(folder: bytes) -> FolderStatus | None:
    """None if no folder is there, or its disk gives no answer."""
    with _lock:
        if folder not in _unanswered:
            _unanswered[folder] = (time.monotonic() + ANSWER_SECONDS, Future())
            threading.Thread(target=_answer, args=(folder,), name="look at folder", daemon=True).start()
        deadline, answer = _unanswered[folder]
    try:
        return answer.result(max(deadline - time.monotonic(), 0))
    except TimeoutError:
        return None


def _answer(folder: bytes) -> None:
    status = None
    try:
        if os.path.isdir(folder):
            readable = os.access(folder, os.R_OK | os.X_OK)
            status = FolderStatus(readable, holds_anything(folder), paths.device_and_inode(folder))
    finally:
        with _lock:
            _, answer = _unanswered.pop(folder)
        answer.set_result(status)
