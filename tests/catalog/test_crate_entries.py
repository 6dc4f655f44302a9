"""Crates, entry by entry and as they used to be."""

from urllib.parse import quote

import pytest

from tests.support.tracks import new_track


def move(desk, crate, entries, before):
    return desk.write("POST", f"/crates/{crate}/entries/move", entry_ids=entries, before=before)


def remove(desk, crate, *entries):
    return desk.write("POST", f"/crates/{crate}/entries/remove", entry_ids=entries)


def test_one_entry_stores_under_a_kilobyte_whatever_the_size_of_the_crate(desk):
    first, second = desk.titled("ab")
    desk.write("POST", "/crates", name="Long", track_ids=[first] * 1000)
    path = f"/crates/{desk.answer['id']}/tracks"
    assert 0 < desk.bytes_stored_by(lambda: desk.write("POST", path, track_ids=[second])) < 1000


def test_a_whole_list_with_one_track_moved_stores_only_that(desk):
    ids = desk.titled("x" * 100)
    desk.write("POST", "/crates", name="Long", track_ids=ids)
    path = f"/crates/{desk.answer['id']}"
    assert 0 < desk.bytes_stored_by(lambda: desk.write("PATCH", path, track_ids=[*ids[1:], ids[0]])) < 1000


def test_two_tabs_move_add_and_remove_without_undoing_each_other(desk):
    crate, entry = desk.crate("abcd")
    remove(desk, crate, entry["b"])
    move(desk, crate, [entry["d"], entry["c"]], entry["a"])
    desk.write("POST", f"/crates/{crate}/tracks", track_ids=desk.titled("e"), before=entry["d"])
    assert desk.order(crate) == "ceda"


def test_one_of_a_tracks_two_places_can_be_removed(desk):
    crate, entry = desk.crate("ab")
    desk.write("POST", f"/crates/{crate}/tracks", track_ids=desk.answer["track_ids"][:1], repeat=True)
    remove(desk, crate, entry["a"])
    assert desk.order(crate) == "ba"


def test_renaming_does_not_conflict_with_a_change_of_order(desk):
    crate, entry = desk.crate("ab")
    move(desk, crate, [entry["a"]], None)
    desk.write("PATCH", f"/crates/{crate}", name="Friday", expected_revision=1)
    assert desk.answer["name"] == "Friday"


def test_seams_with_an_unknown_key_are_not_counted_as_good(desk):
    ids = desk.tracks(new_track(key="8A"), new_track(key="9A"), new_track(key="3B"), new_track(), new_track())
    desk.write("POST", "/crates", name="Keys", track_ids=ids)
    assert desk.answer.items() >= {"key_clashes": 1, "unknown_keys": 2}.items()


def test_a_crate_is_shown_as_it_was_and_put_back(desk):
    crate, entry = desk.crate("abc")
    then = desk.get(f"/api/crates/{crate}/history")["items"][0]["at"]
    remove(desk, crate, entry["a"])
    desk.write("PATCH", f"/crates/{crate}", name="Renamed")
    assert desk.order(crate, at=then) == "abc"
    desk.write("POST", f"/crates/{crate}/put-back", at=then)
    assert desk.answer["name"] == "Set"
    assert desk.order(crate) == "abc"


def test_a_date_means_the_end_of_that_day(desk):
    crate, _ = desk.crate("ab")
    today = desk.get(f"/api/crates/{crate}/history")["items"][0]["at"][:10]
    assert desk.order(crate, at=today) == "ab"


@pytest.mark.parametrize(("at", "reason"), [("2001-01-01", "not_yet_created"), ("last week", "bad_time")])
def test_a_time_with_no_crate_is_refused(desk, at, reason):
    crate, _ = desk.crate()
    assert desk.refused("GET", f"/crates/{crate}?at={quote(at)}")["reason"] == reason


def test_a_crates_history_reads_as_sentences(desk):
    crate, entry = desk.crate("abc")
    move(desk, crate, [entry["a"]], None)
    remove(desk, crate, entry["b"], entry["c"])
    history = [moment["summary"] for moment in desk.get(f"/api/crates/{crate}/history")["items"]]
    assert history == ["Removed 2 tracks", "Moved “a”", "Created with 3 tracks"]


def test_a_deleted_folder_returns_with_the_crates_that_went_with_it(desk):
    folder, _ = desk.crate(name="Gigs", kind="folder")
    earlier, _ = desk.crate(parent_id=folder)
    inside, _ = desk.crate("ab", parent_id=folder)
    desk.write("DELETE", f"/crates/{earlier}")
    desk.write("DELETE", f"/crates/{folder}")
    assert [crate["id"] for crate in desk.get("/api/removed/crates")["items"][:2]] == [folder, earlier]
    desk.write("POST", f"/crates/{folder}/restore")
    assert [crate["id"] for crate in desk.server.items("/api/crates") if crate["parent_id"] == folder] == [inside]
    assert desk.order(inside) == "ab"


def test_a_crate_whose_folder_has_gone_returns_at_the_top(desk):
    folder, _ = desk.crate(kind="folder")
    crate, _ = desk.crate(parent_id=folder)
    desk.write("DELETE", f"/crates/{folder}")
    desk.write("POST", f"/crates/{crate}/restore")
    assert desk.answer["parent_id"] is None


def test_a_saved_search_of_an_album_follows_it_when_it_is_renamed(desk):
    ids = desk.tracks(*(new_track(title=title, album="Frist", album_artist="Moss") for title in "ab"))
    crate, _ = desk.crate(search=f"album_id={desk.shown(ids[0])['album_id']}")
    action = desk.write("PATCH", "/tracks", track_ids=ids, details={"album": "First"})
    assert desk.order(crate) == "ab"
    desk.undo(action)
    assert desk.order(crate) == "ab"


def test_undoing_a_removal_puts_the_tracks_back_among_later_changes(desk):
    crate, entry = desk.crate("abcde")
    action = remove(desk, crate, entry["c"])
    remove(desk, crate, entry["b"])
    move(desk, crate, [entry["e"]], entry["a"])
    desk.undo(action)
    assert desk.order(crate) == "eacd"


def test_undoing_an_addition_keeps_later_additions(desk):
    crate, _ = desk.crate("a")
    action = desk.write("POST", f"/crates/{crate}/tracks", track_ids=desk.titled("bc"))
    desk.write("POST", f"/crates/{crate}/tracks", track_ids=desk.titled("d"))
    desk.undo(action)
    assert desk.order(crate) == "ad"


def test_undoing_a_move_leaves_and_names_a_track_that_was_moved_again(desk):
    crate, entry = desk.crate("abcd")
    action = move(desk, crate, [entry["a"], entry["b"]], None)
    move(desk, crate, [entry["b"]], entry["d"])
    assert [left["what"] for left in desk.undo(action)["left"]] == ["“b” has been moved again since"]
    assert desk.order(crate) == "acbd"


def test_undoing_a_removal_does_not_double_a_track_that_was_added_again(desk):
    crate, entry = desk.crate("ab")
    first = desk.answer["track_ids"][0]
    action = remove(desk, crate, entry["a"])
    desk.write("POST", f"/crates/{crate}/tracks", track_ids=[first])
    desk.undo(action)
    assert desk.order(crate) == "ba"


def test_undoing_the_making_of_a_crate_keeps_one_that_has_been_worked_on(desk):
    action = desk.write("POST", "/crates", name="New")
    crate = desk.answer["id"]
    desk.write("POST", f"/crates/{crate}/tracks", track_ids=desk.titled("a"))
    assert desk.undo(action)["left_total"] == 1
    assert desk.order(crate) == "a"


def test_undoing_the_deletion_of_a_folder_brings_back_its_tree(desk):
    outer, _ = desk.crate(kind="folder")
    inner, _ = desk.crate(kind="folder", parent_id=outer)
    crate, _ = desk.crate("a", parent_id=inner)
    desk.undo(desk.write("DELETE", f"/crates/{outer}"))
    assert [desk.get(f"/api/crates/{id}")["parent_id"] for id in (crate, inner)] == [inner, outer]


def test_undoing_a_move_cannot_put_a_folder_inside_itself(desk):
    outer, _ = desk.crate(kind="folder")
    inner, _ = desk.crate(kind="folder", parent_id=outer)
    action = desk.write("PATCH", f"/crates/{inner}", parent_id=None)
    desk.write("PATCH", f"/crates/{outer}", parent_id=inner)
    assert [left["what"] for left in desk.undo(action)["left"]] == ["Its earlier folder can no longer hold it"]
