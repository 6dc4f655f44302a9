"""Activity, and undoing an action by itself."""

import pytest

from slipmat_shared.contracts.imports import ImportedTrack, ImportWork
from slipmat_shared.contracts.tracks import Cue, Details, Preparation, SourceWork
from tests.support.tracks import new_track


def left(result):
    return [remark["what"] for remark in result["left"]]


def next_step(desk, step):
    return [action["id"] for action in desk.get("/api/activity", next=step)["items"]]


def test_each_action_is_one_entry_in_plain_words(desk):
    ids = desk.tracks(new_track(title="Tune", artist="Moss", rating=3), new_track())
    desk.edit(ids[0], rating=5)
    desk.write("PATCH", "/tracks", track_ids=ids, details={"genre": "House"}, add_labels=["peak"])
    desk.write("POST", "/crates", name="Friday", track_ids=ids)
    assert [action["summary"] for action in desk.get("/api/activity", limit=3)["items"]] == [
        "Crate “Friday”: Created with 2 tracks",
        "Genre set to “House”. Tagged “peak” (2 tracks)",
        "Moss - Tune: Rated 3 to 5",
    ]


def test_activity_is_paged(desk):
    track = desk.track()
    actions = [desk.edit(track, rating=stars) for stars in (1, 2)]
    first = desk.get("/api/activity", limit=1)
    assert desk.get("/api/activity", limit=1, cursor=first["next_cursor"])["items"][0]["id"] == actions[0]


def test_requests_that_share_a_correlation_id_are_still_separate_actions(desk):
    track, headers = desk.track(), {"X-Correlation-Id": "my-script"}
    first = desk.edit(track, rating=1, headers=headers)
    desk.edit(track, genre="House", headers=headers)
    desk.undo(first)
    assert desk.shown(track).items() >= {"rating": 0, "genre": "House"}.items()


def test_an_edit_that_changes_nothing_is_no_action(desk):
    track = desk.track()
    desk.edit(track, rating=2)
    assert desk.edit(track, rating=2) is None


def test_an_undone_field_follows_the_file_again(desk):
    track = desk.track(genre="House")
    desk.undo(desk.edit(track, genre="Techno"))
    assert desk.shown(track).items() >= {"genre": "House", "edited": []}.items()


def test_a_bulk_edit_is_undone_around_later_work_which_is_named(desk):
    ids = desk.titled("abc")
    action = desk.write("PATCH", "/tracks", track_ids=ids, details={"genre": "House", "year": 1999})
    desk.edit(ids[1], genre="Techno")
    result = desk.undo(action)
    assert [(desk.shown(id)["genre"], desk.shown(id)["year"]) for id in ids] == [
        (None, None),
        ("Techno", None),
        (None, None),
    ]
    assert [(remark["name"], remark["what"]) for remark in result["left"]] == [("b", "Its genre has changed since")]


def test_later_work_is_left_even_where_it_came_back_to_the_same_value(desk):
    track = desk.track()
    first = desk.edit(track, rating=5)
    desk.edit(track, rating=4)
    desk.edit(track, rating=5)
    assert left(desk.undo(first)) == ["Its rating has changed since"]
    assert desk.shown(track)["rating"] == 5


def test_an_action_that_was_all_left_can_be_undone_once_the_later_one_has_been(desk):
    track = desk.track()
    first, second = desk.edit(track, rating=5), desk.edit(track, rating=4)
    assert desk.undo(first)["action"] is None
    desk.undo(second)
    desk.undo(first)
    assert desk.shown(track)["rating"] == 0


def test_undoing_a_tag_keeps_the_tags_added_later(desk):
    track = desk.track(labels=("old",))
    action = desk.edit(track, add_labels=["first"], remove_labels=["old"])
    desk.edit(track, add_labels=["second"])
    desk.undo(action)
    assert desk.shown(track)["labels"] == ["second", "old"]


def test_undoing_one_tabs_cue_keeps_anothers(desk):
    track = desk.track()
    action = desk.add_cue(track, id="a", seconds=1)
    desk.add_cue(track, id="b", seconds=2)
    desk.undo(action)
    assert list(desk.cues(track)) == ["b"]


def test_undoing_a_cues_move_keeps_its_later_name(desk):
    track = desk.track()
    desk.add_cue(track, id="a", seconds=1)
    action = desk.write("PATCH", f"/tracks/{track}/cues/a", seconds=2)
    desk.write("PATCH", f"/tracks/{track}/cues/a", name="Drop")
    desk.undo(action)
    assert desk.cues(track)["a"].items() >= {"seconds": 1, "name": "Drop"}.items()


def test_a_cue_whose_pad_has_been_taken_returns_as_a_memory_cue(desk):
    track = desk.track()
    desk.add_cue(track, id="old", seconds=1, pad=0)
    action = desk.write("DELETE", f"/tracks/{track}/cues/old")
    desk.add_cue(track, id="new", seconds=2, pad=0)
    assert left(desk.undo(action)) == ["Cue A was kept as a memory cue, since its pad is taken"]
    assert {id: cue["pad"] for id, cue in desk.cues(track).items()} == {"old": None, "new": 0}


def test_a_review_is_undone_with_its_corrections(desk):
    track = desk.track(bpm=128)
    desk.undo(desk.review(track, bpm=64, key="8A"))
    assert desk.shown(track).items() >= {"bpm": 128, "key": None, "review": "unreviewed"}.items()


def test_an_undo_can_be_undone_again_and_again(desk):
    track = desk.track()
    action, ratings, summaries = desk.edit(track, rating=5), [], []
    for _ in range(3):
        result = desk.undo(action)
        action = result["action"]
        ratings.append(desk.shown(track)["rating"])
        summaries.append(result["summary"].partition(":")[0])
    assert ratings == [0, 5, 0]
    assert summaries == ["Undid", "Redid", "Undid"]


def test_an_action_is_undone_only_once(desk):
    action = desk.edit(desk.track(), rating=5)
    desk.undo(action)
    assert desk.refused("POST", f"/activity/{action}/undo")["reason"] == "already_undone"
    assert not desk.get(f"/api/activity/{action}")["undoable"]


def test_the_undo_and_redo_keys_walk_back_and_forth(desk):
    track, ratings = desk.track(), []
    for stars in (1, 2):
        desk.edit(track, rating=stars)
    for step in ("undo", "undo", "redo", "redo", "undo"):
        desk.undo(*next_step(desk, step))
        ratings.append(desk.shown(track)["rating"])
    assert ratings == [1, 0, 1, 2, 1]


def test_new_work_leaves_nothing_to_redo(desk):
    track = desk.track()
    desk.undo(desk.edit(track, rating=1))
    desk.edit(track, genre="House")
    assert next_step(desk, "redo") == []


@pytest.mark.parametrize("id", ["nothing", "%00"])
def test_an_unknown_action_is_not_found(desk, id):
    assert desk.refused("POST", f"/activity/{id}/undo")["status"] == 404


def test_a_track_is_counted_once_though_its_facts_are_undone_in_two_commits(desk, monkeypatch):
    monkeypatch.setattr("slipmat_shared.messaging.task.FIRST_CHUNK_ITEMS", 1)
    said = SourceWork(details=Details(rating=3), work=Preparation(cues=(Cue(seconds=1),)))
    desk.server.ask(ImportWork("traktor", "Imported", [ImportedTrack(id, said) for id in desk.titled("abc")]))
    assert desk.undo(desk.get("/api/activity")["items"][0]["id"])["changed"] == 3
    assert desk.get("/api/activity")["items"][0]["tracks"] == 3
