import pytest

from slipmat_shared.errors import Refusal
from slipmat_shared.music.keys import Key
from slipmat_shared.music.songs import song_names
from tests.support.tracks import new_track


def on_wheel(hour, **fields):
    return new_track(bpm=124, key=Key.on_wheel(hour, minor=True), **fields)


def crate_of(server, ids):
    return "/api/crates/" + server.post("/api/crates", {"name": "Friday", "track_ids": ids})["id"]


def test_a_plan_has_reasons_and_changes_nothing(server, add):
    one, two, three, four = add(*map(on_wheel, (1, 2, 3, 4)))
    crate = crate_of(server, [three, one, four, two])
    plan = server.post(f"{crate}/plan", {"last": one})
    assert plan["track_ids"] == [four, three, two, one]
    assert plan["reasons"][0]["reasons"][1] == "Compatible key, 4A to 3A"
    assert server.get(crate)["track_ids"] == [three, one, four, two]


def test_ordering_a_crate_keeps_repeats_and_tracks_with_no_tempo(server, add):
    known, unknown = add(on_wheel(1), new_track())
    plan = server.post(f"{crate_of(server, [known, unknown, known])}/plan", {})
    assert sorted(plan["track_ids"]) == sorted([known, unknown, known])


def test_a_length_is_filled_from_mix_in_to_mix_out_with_each_song_once(server, add):
    names = ("Bus", "Bus (Dub)", "Bus - Radio Edit", "Train", "Tram", "Ferry", "Taxi", "Bike")
    ids = add(*(on_wheel(1, artist="Moss", title=title) for title in names), new_track(title="No tempo"))
    for id in ids:
        server.post(f"/api/tracks/{id}/cues", {"seconds": 120, "name": "Mix out"})
    plan = server.post(f"{crate_of(server, [])}/plan", {"pool": {"search": ""}, "minutes": 12})
    assert plan["duration_seconds"] == 720
    assert {track["title"].split()[0] for track in plan["tracks"]} == {"Bus", *names[3:]}


@pytest.mark.parametrize("pins", [lambda a, b: {"first": a, "last": a}, lambda a, b: {"pinned": {"3": b}}])
def test_pins_that_cannot_hold_are_refused(server, add, pins):
    ids = add(on_wheel(1), on_wheel(2))
    with pytest.raises(Refusal, match="pinned"):
        server.post(f"{crate_of(server, ids)}/plan", pins(*ids))


@pytest.mark.parametrize(
    ("artist", "title"),
    [
        ("Moss feat. Fern", "Night Bus (Clean)"),
        ("Moss & Fern", "Night Bus - Fern Remix"),
        ("Moss", "Night Bus ft Fern"),
    ],
)
def test_versions_are_one_song(artist, title):
    assert song_names(artist, title) == ("Moss", "Night Bus")
