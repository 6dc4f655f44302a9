"""Stands in for a decoder that crashes or hangs. It runs in the worker's own process."""

import os
import signal
import time

from slipmat.commands.analyze import analyse_file as really_analyse
from slipmat_library.reading.worker import perform


def misbehave(path):
    if b"crash" in path:
        os.kill(os.getpid(), signal.SIGKILL)
    if b"hang" in path:
        time.sleep(600)


def perform_all(tasks):
    for task in tasks:
        misbehave(task.path)
    return [perform(task) for task in tasks]


def analyse_file(file, tempo_range):
    misbehave(os.fsencode(file))
    return really_analyse(file)
