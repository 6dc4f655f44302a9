import pytest

from tests.upgrade.release import Release, installed_python

pytest.register_assert_rewrite("tests.upgrade.library")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return Release(installed_python(), tmp_path_factory.mktemp("release") / "hold")
