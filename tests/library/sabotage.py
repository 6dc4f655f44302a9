"""Stands in for a decoder that crashes or hangs. It runs in the reader's own process."""

import os
import signal
import time

from slipmat_library.reading.worker import perform


def perform_all(tasks):
    for task in tasks:
        if b"crash" in task.path:
            os.kill(os.getpid(), signal.SIGKILL)
        if b"hang" in task.path:
            time.sleep(600)
    return [perform(task) for task in tasks]
