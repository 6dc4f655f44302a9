import os
import socket
from contextlib import closing

import pytest

from slipmat_indexer import qdrant_server
from slipmat_indexer.qdrant_edge import EdgeVectors
from slipmat_indexer.qdrant_server import ServerVectors
from slipmat_indexer.vectors import Point, Within
from slipmat_shared.contracts.reports import EMBEDDING_SIZE
from slipmat_shared.errors import Refusal
from tests.support.servers import unique_name


def vector(*start):
    return [*start, *[0.0] * (EMBEDDING_SIZE - len(start))]


def point(letter, direction, workspace="home", library="crates", bpm=120.0, camelot="8A"):
    return Point(letter * 32, vector(*direction), workspace, library, bpm, camelot)


POINTS = [
    point("a", (3.0, 0.0)),
    point("b", (4.0, 3.0), bpm=64.0, camelot="9A"),
    point("c", (0.0, 1.0), library="uploads", bpm=0.0, camelot=""),
    point("d", (1.0, 0.0), workspace="away"),
]


def nearest(vectors, limit=10, **within):
    return "".join(id[0] for id, _ in vectors.nearest(vector(1.0), Within("home", **within), limit))


@pytest.fixture(params=["edge", "server"])
def vectors(request, tmp_path, monkeypatch):
    if request.param == "edge":
        with closing(EdgeVectors(tmp_path / "vectors")) as vectors:
            yield vectors
    else:
        monkeypatch.setattr(qdrant_server, "COLLECTION", unique_name())
        url = os.environ.get("SLIPMAT_TEST_QDRANT_URL")
        with closing(ServerVectors.connect(url) if url else ServerVectors.in_process()) as vectors:
            yield vectors
            vectors._client.delete_collection(qdrant_server.COLLECTION)


def test_neighbours_come_from_one_workspace_by_cosine(vectors):
    vectors.write(POINTS, [])
    assert vectors.nearest(vector(2.0), Within("home"), 2) == [
        ("a" * 32, pytest.approx(1)),
        ("b" * 32, pytest.approx(0.8)),
    ]
    assert vectors.nearest(vector(1.0), Within("nobody"), 2) == []


def test_every_filter_narrows_and_any_tempo_range_will_do(vectors):
    vectors.write(POINTS, [])
    assert nearest(vectors) == "abc"
    assert nearest(vectors, library_id="uploads") == "c"
    assert nearest(vectors, camelots=["9A", "1B"]) == "b"
    assert nearest(vectors, bpm_ranges=[(60, 64), (120, 125)]) == "ab"
    assert nearest(vectors, bpm_ranges=[(60, 64), (120, 125)], camelots=["8A"]) == "a"


def test_a_write_replaces_and_removes_and_is_safe_to_repeat(vectors):
    assert vectors.is_empty()
    vectors.write(POINTS, [])
    for _ in range(2):
        vectors.write([point("a", (-1.0, 0.0), bpm=90.0)], ["b" * 32, "f" * 32])
    vectors.write([], [])
    vectors.flush()
    assert (nearest(vectors), nearest(vectors, bpm_ranges=[(100, 130)]), vectors.is_empty()) == ("ca", "", False)
    vectors.write([], [letter * 32 for letter in "acd"])
    assert vectors.is_empty()


def test_a_server_that_cannot_be_reached_is_an_outage():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Refusal) as caught:
            ServerVectors.connect(f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert caught.value.status == 503
