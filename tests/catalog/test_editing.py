"""Edits, cues and reviews through the API."""

import pytest

from tests.support.tracks import audio_file, new_track


def test_a_rating_stores_under_a_kilobyte_whatever_the_size_of_the_grid(desk):
    track = desk.track()
    desk.review(track, grid={"segments": [{"start_seconds": n / 2, "bpm": 120 + n / 100} for n in range(500)]})
    assert 0 < desk.bytes_stored_by(lambda: desk.edit(track, rating=5)) < 1000


def test_edits_to_different_fields_do_not_conflict(desk):
    track = desk.track()
    desk.edit(track, album="From B", expected_revision=1)
    desk.edit(track, comment="From A", expected_revision=1)
    assert desk.shown(track).items() >= {"album": "From B", "comment": "From A"}.items()


def test_edits_to_the_same_field_conflict(desk):
    track = desk.track()
    desk.edit(track, album="From B", expected_revision=1)
    assert desk.refused("PATCH", f"/tracks/{track}", album="From A", expected_revision=1)["reason"] == "stale_revision"


def test_a_rating_does_not_stand_in_the_way_of_a_review(desk):
    track = desk.track(bpm=120)
    desk.edit(track, rating=2)
    desk.write("POST", f"/tracks/{track}/review", expected_revision=1, bpm=60)
    assert desk.answer["bpm"] == 60


def test_two_tabs_change_different_cues_and_different_parts_of_one(desk):
    track = desk.track()
    desk.add_cue(track, id="a", seconds=1, pad=0)
    desk.add_cue(track, id="b", seconds=2, pad=1)
    desk.write("PATCH", f"/tracks/{track}/cues/a", name="Intro")
    desk.write("PATCH", f"/tracks/{track}/cues/a", seconds=5)
    desk.write("DELETE", f"/tracks/{track}/cues/b")
    assert desk.cues(track) == {
        "a": {"id": "a", "seconds": 5, "end_seconds": None, "pad": 0, "name": "Intro", "colour": None}
    }


def test_a_whole_list_of_cues_is_refused_once_another_cue_has_been_set(desk):
    track = desk.track()
    desk.add_cue(track, seconds=1)
    assert desk.refused("PUT", f"/tracks/{track}/cues", expected_revision=1, cues=[])["reason"] == "stale_revision"


def test_a_whole_list_without_ids_keeps_the_cues_identities(desk):
    track = desk.track()
    desk.add_cue(track, id="hot", seconds=1, pad=1)
    desk.add_cue(track, id="memory", seconds=2)
    desk.write("PUT", f"/tracks/{track}/cues", expected_revision=3, cues=[{"seconds": 2}, {"seconds": 9, "pad": 1}])
    assert list(desk.cues(track)) == ["memory", "hot"]


@pytest.mark.parametrize(("method", "path", "body"), [("POST", "", {"id": "a", "seconds": 1}), ("DELETE", "/b", {})])
def test_a_double_click_on_a_cue_acts_once(desk, method, path, body):
    track = desk.track()
    desk.add_cue(track, id="b", seconds=2)
    actions = [desk.write(method, f"/tracks/{track}/cues{path}", **body) for _ in range(2)]
    assert [action is not None for action in actions] == [True, False]


def test_a_taken_pad_is_refused_unless_its_cue_is_to_be_replaced(desk):
    track = desk.track()
    desk.add_cue(track, id="old", seconds=1, pad=0)
    assert desk.refused("POST", f"/tracks/{track}/cues", seconds=2, pad=0)["reason"] == "pad_taken"
    desk.add_cue(track, id="new", seconds=2, pad=0, replace=True)
    assert list(desk.cues(track)) == ["new"]


def test_a_loop_moves_whole(desk):
    track = desk.track()
    desk.add_cue(track, id="loop", seconds=1, end_seconds=3)
    desk.write("PATCH", f"/tracks/{track}/cues/loop", seconds=10)
    assert desk.cues(track)["loop"]["end_seconds"] == 12


def test_a_loop_cannot_be_made_to_end_before_it_starts(desk):
    track = desk.track()
    desk.add_cue(track, id="loop", seconds=2, end_seconds=3)
    assert "must end after" in desk.refused("PATCH", f"/tracks/{track}/cues/loop", end_seconds=1)["detail"]


def test_cues_follow_a_shifted_grid_in_the_same_action(desk):
    track = desk.track()
    desk.add_cue(track, seconds=0.125, end_seconds=2.125)
    desk.add_cue(track, seconds=8)
    action = desk.review(track, grid={"segments": [{"start_seconds": 0.25, "bpm": 120}]}, shift_cues_seconds=-0.25)
    assert [(cue["seconds"], cue["end_seconds"]) for cue in desk.answer["cues"]] == [(0, 2), (7.75, None)]
    desk.undo(action)
    assert [cue["seconds"] for cue in desk.cues(track).values()] == [0.125, 8]


def test_history_reads_as_sentences(desk):
    track = desk.track(title="Old", rating=3, bpm=128)
    desk.edit(track, rating=5)
    desk.edit(track, title="New", add_labels=["peak"])
    desk.add_cue(track, id="b", seconds=1, pad=1)
    desk.write("PATCH", f"/tracks/{track}/cues/b", seconds=2)
    desk.review(track, bpm=64)
    desk.write("DELETE", f"/tracks/{track}/review")
    assert desk.history(track) == [
        "No longer approved",
        "Tempo 128 to 64 BPM. Approved",
        "Cue B moved",
        "Cue B added",
        "Title changed from “Old” to “New”. Tagged “peak”",
        "Rated 3 to 5",
        "Added to the library",
    ]


def test_history_says_that_a_file_went_missing(desk):
    track = new_track()
    track.lose()
    assert desk.history(*desk.tracks(track))[0] == "File went missing"


def test_a_tag_is_removed_whatever_its_case(desk):
    track = desk.track(labels=("Peak Time", "dark"))
    desk.write("PATCH", "/tracks", track_ids=[track], remove_labels=["peak time"], add_labels=["DARK"])
    assert desk.shown(track)["labels"] == ["dark"]


@pytest.mark.parametrize("bulk", [True, False])
def test_a_tag_that_is_too_long_is_refused_in_plain_words(desk, bulk):
    track, tag = desk.track(), "x" * 101
    path, body = ("", {"track_ids": [track], "add_labels": [tag]}) if bulk else (f"/{track}", {"labels": [tag]})
    assert desk.refused("PATCH", f"/tracks{path}", **body)["detail"].endswith(
        "101 letters. Shorten it to 100 or fewer."
    )


@pytest.mark.parametrize("body", [{"revert": ["genre"]}, {"details": {"revert": ["genre"]}}])
def test_a_bulk_edit_reverts(desk, body):
    track = desk.track(genre="House")
    desk.edit(track, genre="Techno")
    desk.write("PATCH", "/tracks", track_ids=[track], **body)
    assert desk.shown(track)["genre"] == "House"


def test_a_bulk_edit_clears(desk):
    track = desk.track(genre="House", year=1999)
    desk.write("PATCH", "/tracks", track_ids=[track], details={"genre": "", "year": 0})
    assert desk.shown(track).items() >= {"genre": None, "year": None}.items()


def test_a_bulk_edit_refuses_a_field_that_does_not_exist(desk):
    assert "genr" in desk.refused("PATCH", "/tracks", track_ids=[desk.track()], details={"genr": "House"})["detail"]


def test_a_repeated_bulk_edit_gives_the_same_answer_and_action(desk):
    edit = {"track_ids": desk.titled("ab"), "add_labels": ["once"], "headers": {"Idempotency-Key": "bulk"}}
    first, again = ((desk.write("PATCH", "/tracks", **edit), desk.answer) for _ in range(2))
    assert first == again == (first[0], {"changed": 2})


def test_a_bulk_edit_can_be_followed_as_an_operation(desk):
    desk.write("PATCH", "/tracks", track_ids=desk.titled("abc"), details={"rating": 1}, wait=False)
    assert desk.server.finish(desk.answer)["result"] == {"changed": 3}


def test_a_selection_shows_what_its_tracks_share(desk):
    ids = desk.tracks(
        new_track(title="a", genre="House", labels=("x", "y")), new_track(title="b", genre="House", labels=("x",))
    )
    values = desk.server.post("/api/tracks/values", {"track_ids": ids})
    assert values["values"]["genre"] == "House"
    assert values["mixed"] == ["title"]
    assert values["labels"] == {"x": 2, "y": 1}


@pytest.mark.parametrize("path", ["/tracks", "/albums", "/artists", "/genres"])
def test_an_unknown_filter_is_refused(desk, path):
    assert "rating_minimum" in desk.refused("GET", f"{path}?rating_minimum=4")["detail"]


@pytest.mark.parametrize("column", ["format", "bitrate", "record_label", "comment", "cues"])
def test_the_list_sorts_by_its_further_columns(desk, column):
    mp3 = audio_file(container="mp3", codec="mp3", bitrate_kbps=1000)
    last = new_track(genre=column, record_label="Z", comment="z", file=mp3)
    ids = desk.tracks(new_track(genre=column, record_label="A", comment="a"), last)
    desk.add_cue(last.id, seconds=1)
    assert [track["id"] for track in desk.server.tracks(genre=column, sort=f"-{column}")] == ids[::-1]
