import json
from urllib.parse import urlencode

import pytest

from slipmat_gateway.projections.tracks import SORTABLE
from tests.support.command import slipmat
from tests.support.tracks import audio_file, new_track

TITLES = [
    "Björk Jóga",
    "Røyksopp",
    "AC/DC",
    "Straße",
    "Ёлка",
    "東京事変",
    "हिन्दी गाना",
    "방탄소년단",
    "Don't Stop",
    "!!!",
]


def titles(server, **filters):
    return [track["title"] for track in server.tracks(**filters)]


def test_search_matches_word_prefixes_whatever_the_case_accent_or_script(server, add):
    add(*(new_track(title=title) for title in TITLES))
    typed = ["JOGA bjo\u0308r", "royk", "dc", "strasse", "елк", "事変", "गान", "소년", "dont st", "!!"]
    assert [titles(server, q=words) for words in typed] == [[title] for title in TITLES]
    assert titles(server, q="jork") == []


def test_search_syntax_is_only_text(server, add):
    add(new_track(title="Near", artist="Or"), new_track(title="Other"))
    assert [titles(server, q=q) for q in ('"near" OR', "NEAR(*)", "words:near", '"', "\0")] == [
        ["Near"],
        ["Near"],
        [],
        [],
        [],
    ]


def test_bpm_and_key_filters(server, add):
    add(
        new_track(title="half", bpm=87, key="8A"),
        new_track(title="same", bpm=174, key="9A"),
        new_track(title="other", bpm=128, key="3B"),
        new_track(title="unknown"),
    )
    assert titles(server, bpm_min=170, bpm_max=174) == ["same"]
    assert titles(server, bpm_min=170, bpm_max=178, half_double=True) == ["half", "same"]
    assert titles(server, bpm_max=100) == ["half"]
    assert titles(server, key="Am") == titles(server, key="1m") == ["half"]
    assert titles(server, key="8A", compatible=True, sort="-bpm") == ["same", "half"]


def test_paging_gives_every_track_once_in_every_order(server, add):
    ids = add(*(new_track(title=f"t{n % 3}", bpm=100 + n % 2 if n % 4 else None) for n in range(7)))
    for sort in (*SORTABLE, "-bpm", "-title"):
        seen, cursor = [], None
        while not seen or cursor:
            page = server.get("/api/tracks", sort=sort, limit=3, cursor=cursor)
            seen, cursor = seen + [track["id"] for track in page["items"]], page["next_cursor"]
            assert page["total"] == 7
        assert seen == [track["id"] for track in server.tracks(sort=sort)]
        assert sorted(seen) == sorted(ids)


@pytest.mark.parametrize(
    ("query", "reason"),
    [("key=H", "bad_key"), ("sort=x", "bad_sort"), ("cursor=x", "bad_cursor"), ("limit=1001", "invalid_request")],
)
def test_a_bad_filter_gets_a_problem_with_its_reason(server, query, reason):
    response = server.http.get(f"/api/tracks?{query}")
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert response.json()["reason"] == reason


def test_an_edit_is_searchable_as_soon_as_it_is_acknowledged(server, add):
    (id,) = add(new_track(title="Before"))
    server.call("PATCH", f"/api/tracks/{id}", json={"title": "After", "labels": ["Warm up"]})
    assert (titles(server, q="after"), titles(server, q="before")) == (["After"], [])
    assert (titles(server, label="warm UP"), titles(server, label="warm")) == (["After"], [])


@pytest.mark.parametrize("search", ["gnere=house", "house", "deep house", "genre", "genre=", "q=+", "q=a&q=b", " "])
def test_a_mistyped_search_is_refused_and_never_selects_the_whole_library(server, add, search):
    add(new_track(title="a", genre="House"))
    for route, more in (("deletions", {"delete_files": True}), ("exports", {}), ("crates", {"name": "x"})):
        assert server.http.post(f"/api/{route}", json={"search": search} | more).json()["reason"] == "bad_search"
    assert titles(server) == ["a"]


def test_everything_that_matches_can_be_tagged(server, add):
    add(new_track(title="a", genre="House"), new_track(title="b", genre="house"), new_track(title="c"))
    assert server.call("PATCH", "/api/tracks", json={"search": "genre=HOUSE", "add_labels": ["x"]}) == {"changed": 2}
    assert titles(server, label="x") == ["a", "b"]


def test_albums_artists_and_genres_count_their_tracks(server, add):
    add(
        *(
            new_track(album="One", artist=artist, genre="Dub", file=audio_file(path=b"one/x"))
            for artist in ("A", "a", "B")
        ),
        new_track(album="One", file=audio_file(path=b"two/x")),
    )
    assert sorted(album["tracks"] for album in server.items("/api/albums")) == [1, 3]
    assert [(artist["name"].upper(), artist["tracks"]) for artist in server.items("/api/artists")] == [
        ("A", 2),
        ("B", 1),
    ]
    assert server.get("/api/genres") == {"items": [{"name": "Dub", "tracks": 3}], "total": 1, "next_cursor": None}


def test_the_catalog_export_and_a_rebuild_agree_with_the_list(server, add):
    add(*(new_track(title=f"t{n}") for n in range(501)))
    listed = sorted(server.tracks(), key=lambda track: track["id"])
    server.post("/api/rebuild")
    assert server.get("/api/export/catalog")["items"] == listed
    assert titles(server, q="t500") == ["t500"]


def test_another_workspaces_tracks_are_not_there(server, add):
    theirs = new_track("other", title="Secret")
    with server.app.catalog.transaction():
        server.app.catalog.save(theirs)
    add(new_track(title="Mine"))
    assert titles(server) == ["Mine"]
    assert server.http.get(f"/api/tracks/{theirs.id}").status_code == 404
    assert server.http.post("/api/jobs", json={"track_ids": [theirs.id]}).status_code == 404


def test_each_of_several_artists_or_genres_can_be_filtered_on(server, add):
    add(
        new_track(title="Both", artist="Alfa; Brävo", genre="House; Disco"),
        new_track(title="Solo", artist="Alfa", genre="Alfa"),
        new_track(title="Other", artist="Alfa Romeo; Charlie"),
    )
    assert titles(server, artist="alfa") == ["Both", "Solo"]
    assert titles(server, artist="Bravo") == ["Both"]
    assert titles(server, artist="Alfa; Bravo") == ["Both"]
    assert titles(server, genre="Disco") == ["Both"]
    assert titles(server, genre="Bravo") == []


def test_one_language_serves_the_api_saved_searches_and_the_command_line(server, add, settings):
    add(
        new_track(title="Night Bus", rating=4), new_track(title="Night Bus (Dirty)", rating=5), new_track(title="Night")
    )
    saved = server.post("/api/crates", {"name": "Safe", "search": urlencode({"q": "rating>=4 -dirty"})})
    assert titles(server, q="rating>=4 -dirty") == titles(server, q="crate:safe") == ["Night Bus"]
    assert [track["title"] for track in server.items(f"/api/crates/{saved['id']}/tracks")] == ["Night Bus"]
    printed = json.loads(slipmat(settings.data_dir, "search", "rating>=4", "-dirty", "--json").stdout)
    assert [track["title"] for track in printed["items"]] == ["Night Bus"]
    assert slipmat(settings.data_dir, "search", "nihgt").stderr == "Did you mean: night\n"
    assert "plain words" in server.get("/api/search/advice", q="-bpm:fast")["notes"][0]
    assert server.get("/api/search/completions", q="crate:s")["items"][0]["query"] == "crate:Safe "
    library = server.http.get("/api/tracks", params={"q": "library:nowhere OR outdated:yes"})
    assert library.json()["total"] == 3
