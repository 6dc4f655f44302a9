"""One server for each module. Each test makes tracks and crates of its own, and looks only at those."""

import json
import shlex

import pytest
from click.testing import CliRunner

from slipmat.main import main
from slipmat_shared.settings import Settings
from tests.sets.studio import Studio
from tests.support.server import start_server


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    with start_server(Settings(data_dir=tmp_path_factory.mktemp("sets") / "data", port=0, watch=False)) as server:
        yield Studio(server)


@pytest.fixture
def run(studio, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)  # the command would take over pytest's own signals
    runner = CliRunner(env={"SLIPMAT_DATA_DIR": str(studio.server.app.catalog.settings.data_dir)})

    def run_command(line, exit_code=0):
        done = runner.invoke(main, shlex.split(line), catch_exceptions=False)
        assert done.exit_code == exit_code, done.output
        return json.loads(done.stdout) if "--json" in line else done.output

    return run_command
