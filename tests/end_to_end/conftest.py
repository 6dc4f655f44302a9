import shutil
import subprocess
from types import SimpleNamespace

import pytest

from slipmat import archive
from slipmat.data_folder import DataFolder
from slipmat_shared.settings import Settings
from tests.support.server import start_server
from tests.support.snapshot import fill


@pytest.fixture(scope="session")
def stopped_library(tmp_path_factory):
    """A data folder with one of everything, stopped cleanly, and its backup. Tests change only their `folder`."""
    top = tmp_path_factory.mktemp("stopped")
    with start_server(Settings(data_dir=top / "data", port=0, workers=1, watch=False), analyse=True) as server:
        fill(server, top / "music")
    archive.write(DataFolder(top / "data"), top / "backup.zip")
    return SimpleNamespace(data=top / "data", backup=top / "backup.zip")


@pytest.fixture
def folder(stopped_library, settings):
    """A copy of that data folder, where `settings` points."""
    # `cp` keeps the holes in Qdrant's large and nearly empty files.
    subprocess.run(["cp", "-Rp", stopped_library.data, settings.data_dir], check=True)
    yield DataFolder(settings.data_dir)
    shutil.rmtree(settings.data_dir / "cache", ignore_errors=True)
