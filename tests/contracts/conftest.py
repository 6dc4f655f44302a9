"""Each suite here runs against both adapters of one interface."""

import pytest


@pytest.fixture
def anyio_backend():
    return "asyncio"
