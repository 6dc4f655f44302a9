import shutil

import pytest

from slipmat_formats.rekordbox import extra
from slipmat_formats.stick.places import Stick
from tests.stick.decks import StickDj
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


@pytest.fixture
def dj(server, music, tmp_path, monkeypatch):
    """Without the rekordbox extra, since opening OneLibrary takes as long as all the rest of a small export."""
    monkeypatch.setattr(extra, "is_installed", lambda: False)
    return StickDj(server, music, tmp_path / "GIG")


@pytest.fixture
def with_extra(dj, monkeypatch):
    monkeypatch.setattr(extra, "is_installed", lambda: True)
