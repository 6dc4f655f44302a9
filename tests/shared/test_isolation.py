import os
import time
from types import SimpleNamespace

import pytest

from slipmat_shared import isolation
from slipmat_shared.isolation import ProcessLost, ProcessPool


@pytest.fixture(scope="module")
def pool():
    with ProcessPool(1) as pool:
        yield pool


def test_a_process_stays_warm_through_an_error(pool):
    first = pool.call(os.getpid, timeout=60)
    with pytest.raises(ValueError, match="invalid literal"):
        pool.call(int, "x", timeout=60)
    assert pool.call(os.getpid, timeout=60) == first != os.getpid()


def test_a_crash_costs_one_call(pool):
    with pytest.raises(ProcessLost, match="crashed"):
        pool.call(os._exit, 1, timeout=60)
    assert pool.call(abs, -1, timeout=60) == 1


def test_a_hung_process_is_killed_at_its_deadline(pool):
    hung = pool.call(os.getpid, timeout=60)
    with pytest.raises(ProcessLost, match="no answer"):
        pool.call(time.sleep, 600, timeout=0.1)
    with pytest.raises(ProcessLookupError):
        os.kill(hung, 0)


class SlowToLoad:
    """Takes a while to unpickle, as a function does whose module imports a large library."""

    def __reduce__(self):
        return time.sleep, (1,)


def test_the_start_of_a_process_does_not_count_against_its_first_call(monkeypatch):
    clock = iter([0.0])  # A minute passes between the start of the process and every later look at the clock.
    monkeypatch.setattr(isolation, "time", SimpleNamespace(monotonic=lambda: next(clock, 60.0)))
    with ProcessPool(1) as fresh:
        assert fresh.call(repr, SlowToLoad(), timeout=30) == "None"
