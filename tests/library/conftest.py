from contextlib import ExitStack, closing

import pytest

from slipmat_library.scanning import arrivals
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.library.rig import Rig


@pytest.fixture(autouse=True)
def no_wait_to_settle(monkeypatch):
    monkeypatch.setattr(arrivals, "SETTLE_SECONDS", 0)


@pytest.fixture
def open_database(tmp_path):
    with ExitStack() as stack:
        yield lambda source: stack.enter_context(closing(SqliteDatabase(tmp_path / "data" / f"{source}.db")))


@pytest.fixture
def rig(open_database, settings):
    return Rig(open_database, settings)
