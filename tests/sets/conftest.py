"""One server for each module. Each test makes tracks and crates of its own, and looks only at those."""

from functools import partial

import pytest

from slipmat_shared.settings import Settings
from tests.sets.studio import Studio
from tests.support.command import run_line
from tests.support.server import start_server


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with start_server(Settings(data_dir=tmp_path_factory.mktemp("sets") / "data", port=0, watch=False)) as server:
        yield Studio(server)


@pytest.fixture
def run(studio):
    return partial(run_line, studio.server)
