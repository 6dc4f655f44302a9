import pytest

from tests.support.waiting import eventually


@pytest.fixture
def add(server):
    """Put tracks straight into the catalog, and wait until they and their jobs can be read."""

    def add_tracks(*entries):
        before = server.get("/api/jobs")["total"]
        with server.app.catalog.transaction():
            server.app.catalog.save(*entries)
        eventually(
            lambda: server.get("/api/jobs")["total"] == server.get("/api/tracks")["total"] == before + len(entries)
        )
        return [entry.id for entry in entries]

    return add_tracks
