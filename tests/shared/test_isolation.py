import os
import time

import pytest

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
