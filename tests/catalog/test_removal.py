"""Removed tracks keep their analysis, and a removal is undone like any other action."""

import pytest

from tests.catalog.desk import Desk
from tests.support.audio import write_beat, write_tone
from tests.support.server import start_server
from tests.support.waiting import eventually

TO_TRASH = {"delete_files": True, "trash": True}


@pytest.fixture
def desk(server, music):
    for seed, name in enumerate("abc"):
        write_tone(music / f"{name}.wav", seed, seconds=0.2)
    server.scan(music)
    return Desk(server)


def titles(desk):
    return "".join(track["title"] for track in desk.server.tracks())


def remove(desk, names, **flags):
    ids = [track["id"] for track in desk.server.tracks() if track["title"] in names]
    action = desk.write("POST", "/deletions", track_ids=ids, **flags)
    desk.server.finish(desk.answer)
    return action


def test_a_removed_track_is_back_at_once_with_its_analysis(analysing_server, music):
    desk = Desk(analysing_server)
    for seed, name in enumerate("ab"):
        write_beat(music / f"{name}.flac", seconds=8, seed=seed)
    desk.server.scan(music)
    desk.server.drain()
    track, other = desk.server.tracks()
    paths = [f"/api/tracks/{track['id']}{part}" for part in ("", "/report")]
    before, job = [desk.get(path) for path in paths], desk.get("/api/jobs", track_id=track["id"])["items"][0]["id"]
    desk.undo(remove(desk, "a", **TO_TRASH))
    assert [desk.get(path) for path in paths] == before
    assert desk.get("/api/jobs", track_id=track["id"])["items"][0]["id"] == job
    eventually(lambda: desk.get(f"/api/tracks/{other['id']}/similar")["total"] == 1)
    remove(desk, "a", **TO_TRASH)
    desk.server.finish(desk.server.post("/api/trash/empty", {"all": True}))
    reports = desk.server.app.catalog.settings.data_dir.glob
    eventually(lambda: not any(reports(f"workspaces/*/reports/*/{track['pcm_id']}.*")))
    assert any(reports(f"workspaces/*/reports/*/{other['pcm_id']}.*"))


def test_a_removal_to_the_trash_is_undone_and_redone(desk, music):
    undo = desk.undo(remove(desk, "ab", **TO_TRASH))
    assert undo["summary"] == "Undid: Moved to the trash (2 tracks)"
    assert titles(desk) == "abc"
    desk.undo(undo["action"])
    assert titles(desk) == "c"
    assert [path.name for path in music.glob("*.wav")] == ["c.wav"]


def test_a_track_that_was_restored_and_removed_again_is_left(desk):
    ids = [track["id"] for track in desk.server.tracks()]
    first = remove(desk, "ab")
    desk.server.finish(desk.server.post("/api/restorations", {"ids": ids[:1]}))
    remove(desk, "a")
    assert [remark["what"] for remark in desk.undo(first)["left"]] == ["It has been removed again since"]
    assert titles(desk) == "bc"


def test_a_file_whose_place_has_been_taken_stays_in_the_trash_and_is_named(desk, music):
    action = remove(desk, "ab", **TO_TRASH)
    write_tone(music / "a.wav", 9, seconds=0.2)
    assert [remark["name"] for remark in desk.undo(action)["left"]] == ["a"]


def test_what_has_gone_for_good_is_listed_and_cannot_be_undone(desk):
    trashed = remove(desk, "a", **TO_TRASH)
    desk.server.finish(desk.server.post("/api/trash/empty", {"all": True}))
    for action in (trashed, remove(desk, "b", delete_files=True)):
        assert desk.refused("POST", f"/activity/{action}/undo")["reason"] == "not_undoable"
    assert desk.get("/api/activity")["items"][0]["summary"] == "b: Deleted from the disk"


def test_an_edit_is_undone_after_a_restart(settings, music):
    write_tone(music / "a.wav", 1, seconds=0.2)
    with start_server(settings) as server:
        server.scan(music)
        action = Desk(server).edit(server.tracks()[0]["id"], title="Mistake")
    with start_server(settings) as server:
        Desk(server).undo(action)
        assert titles(Desk(server)) == "a"
