import shutil

import pytest

from slipmat_formats.stick.places import Stick
from tests.stick.sticks import small_stick


@pytest.fixture(scope="session")
def _small(tmp_path_factory):
    root = tmp_path_factory.mktemp("stick")
    return root, small_stick(root)


@pytest.fixture
def library(_small):
    return _small[1]


@pytest.fixture
def stick(_small, tmp_path):
    """A sound stick of two tracks, to do with as a test likes."""
    return Stick(shutil.copytree(_small[0], tmp_path / "stick"))
