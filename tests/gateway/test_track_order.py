import pytest

from slipmat_shared.errors import Refusal
from tests.support.audio import write_tone


@pytest.fixture
def ids(server, music):
    """By title."""
    for number, (title, artist) in enumerate((("Alfa", "Zed"), ("Bravo", "Ada"), ("Charlie", "Ada"))):
        write_tone(music / f"{title}.flac", number, 0.2, title=title, artist=artist)
    server.scan(music)
    return {track["title"]: track["id"] for track in server.tracks()}


def test_the_order_is_that_of_the_same_search(server, ids):
    assert server.get("/api/track-order", q="ada", sort="-title")["track_ids"] == [ids["Charlie"], ids["Bravo"]]


def test_an_order_is_sent_again_only_when_it_has_changed(server, ids):
    known = {"If-None-Match": server.http.get("/api/track-order").headers["etag"]}
    server.call("PATCH", f"/api/tracks/{ids['Alfa']}", json={"rating": 3})
    assert server.http.get("/api/track-order", headers=known).status_code == 304
    server.call("PATCH", f"/api/tracks/{ids['Alfa']}", json={"title": "Zulu"})
    assert server.http.get("/api/track-order", headers=known).json()["track_ids"][-1] == ids["Alfa"]


def test_rows_come_in_the_order_asked_for_without_those_that_do_not_exist(server, ids):
    rows = server.get("/api/track-rows", track_id=[ids["Charlie"], "0" * 32, ids["Alfa"]])
    assert [track["title"] for track in rows["items"]] == ["Charlie", "Alfa"]


def test_too_many_rows_are_refused(server):
    with pytest.raises(Refusal, match="at most 200"):
        server.get("/api/track-rows", track_id=["0" * 32] * 201)


def test_a_track_that_has_not_been_analysed_does_not_wait_for_a_review(server, ids):
    assert server.get("/api/review-order")["track_ids"] == []


def test_an_album_counts_its_matching_tracks_and_all_of_them(server, ids):
    server.call("PATCH", "/api/tracks", json={"search": "", "details": {"album": "Hits", "album_artist": "All"}})
    (album,) = server.items("/api/albums", q="zed")
    assert {name: album[name] for name in ("tracks", "all_tracks")} == {"tracks": 1, "all_tracks": 3}
