import shutil

import pytest

from tests.web.deck.driving import GRID


@pytest.fixture
def copy(site, records, own_music):
    """Fetches an analysed track that the test may change. Its grid is `GRID`, whatever the model made of it."""
    shutil.copy(records / "a.mp3", own_music)
    library_id = site.scan(own_music)
    site.drain()
    (track,) = site.tracks(library_id=library_id)
    path = f"/api/tracks/{track['id']}"
    # The same audio comes back with the work that the last test did on it.
    track = site.call("PATCH", path, json={"revert": site.get(path)["edited"]})
    track = site.call("PUT", f"{path}/cues", json={"expected_revision": track["revision"], "cues": []})
    review = {"expected_revision": track["revision"], "grid": {"segments": [GRID]}, "key": "8A"}
    site.post(f"{path}/review", review)
    return lambda: site.get(path)
