"""Runs an attempt with one seed after another, under caps on time and memory.

SLIPMAT_TEST_DAMAGES multiplies the number of seeds.
"""

import os
import random
import resource
import signal
import sys
import tracemalloc
from contextlib import contextmanager

import pytest

DAMAGES = int(os.environ.get("SLIPMAT_TEST_DAMAGES", 20))
MAX_CPU_SECONDS = 10
MAX_BYTES = 50_000_000
"""The inputs are a few kilobytes long, so a parser that meets either cap has believed a number, or backtracks."""

long_enough = pytest.mark.timeout(300 + 2 * DAMAGES)


def fuzz(attempt, times=1, *, may_reserve=False):
    """`attempt` is given a `random.Random`. Cheap ones are run several times as often.

    `may_reserve` is for mutagen, which asks for as much memory as a damaged length says, but never touches it.
    """
    for seed in range(round(times * DAMAGES)):
        try:
            with _time_capped(), _used_memory_capped() if may_reserve else _reserved_memory_capped():
                attempt(random.Random(seed))
        except BaseException as error:
            error.add_note(f"The seed was {seed}.")
            raise


@contextmanager
def _time_capped():
    previous = signal.signal(signal.SIGVTALRM, lambda *_: pytest.fail("The parser does not end."))
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


@contextmanager
def _reserved_memory_capped():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < MAX_BYTES
    finally:
        tracemalloc.stop()


@contextmanager
def _used_memory_capped():
    """The process's peak also grows with the libraries that it loads, so this cap is wider."""
    unit, before = 1 if sys.platform == "darwin" else 1024, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    yield
    assert (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * unit < 5 * MAX_BYTES
