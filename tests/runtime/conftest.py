from contextlib import ExitStack, closing

import pytest

from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.runtime.toy import Listener, Speaker


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def open_database(request, tmp_path):
    """Opening a name again gives another replica's connection to the same store."""
    if request.param == "postgres":
        yield request.getfixturevalue("postgres_database")
    else:
        with ExitStack() as stack:
            yield lambda name: stack.enter_context(closing(SqliteDatabase(tmp_path / f"{name}.sqlite")))


@pytest.fixture
def speaker(open_database, settings):
    return Speaker(open_database("library"), settings)


@pytest.fixture
def listener(open_database, settings):
    return Listener(open_database("catalog"), settings)
