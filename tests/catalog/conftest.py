"""One server for each module. Each test makes tracks and crates of its own, and looks only at those."""

import pytest

from slipmat_shared.settings import Settings
from tests.catalog.desk import Desk
from tests.support.server import start_server


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    with start_server(Settings(data_dir=tmp_path_factory.mktemp("catalog") / "data", port=0, watch=False)) as server:
        yield Desk(server)
