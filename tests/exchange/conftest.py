import pytest

from tests.exchange.dj import Dj


@pytest.fixture
def dj(server, music, tmp_path):
    return Dj(server, music, tmp_path / "bundle")
