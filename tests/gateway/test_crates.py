import pytest

from slipmat_shared.errors import Refusal
from tests.support.audio import write_tone
from tests.support.tracks import new_track


def change(server, crate, **changes):
    return server.call("PATCH", f"/api/crates/{crate['id']}", json=changes)


def test_a_crate_keeps_its_order_and_running_time(server, add):
    a, b, c = add(new_track(), new_track(), new_track())
    crate = server.post("/api/crates", {"name": "Friday", "track_ids": [b, a]})
    crate = server.post(f"/api/crates/{crate['id']}/tracks", {"track_ids": [a, c]})
    assert (crate["track_ids"], crate["duration_seconds"]) == ([b, a, c], 900)
    change(server, crate, track_ids=[c, b], expected_revision=crate["revision"])
    first = server.get(f"/api/crates/{crate['id']}/tracks", limit=1)
    second = server.get(f"/api/crates/{crate['id']}/tracks", limit=1, cursor=first["next_cursor"])
    assert [first["items"][0]["id"], second["items"][0]["id"], second["next_cursor"]] == [c, b, None]
    with pytest.raises(Refusal, match="changed since"):
        change(server, crate, track_ids=[a], expected_revision=crate["revision"])


def test_a_deleted_track_returns_to_its_place_in_a_crate_that_was_rearranged_meanwhile(server, music):
    for number, name in enumerate("abcde"):
        write_tone(music / f"{name}.wav", number, seconds=0.2)
    server.scan(music)
    a, b, c, d, e = (track["id"] for track in server.tracks())
    crate = server.post("/api/crates", {"name": "Friday", "track_ids": [a, b, c, d, e]})
    server.finish(server.post("/api/deletions", {"track_ids": [a, c]}))
    assert change(server, crate, track_ids=[e, b])["track_ids"] == [e, b]
    server.finish(server.post("/api/restorations", {"ids": [a, c]}))
    assert server.get(f"/api/crates/{crate['id']}")["track_ids"] == [a, e, b, c]


def test_a_saved_search_keeps_itself_up_to_date(server, add):
    crate = server.post("/api/crates", {"name": "Fast", "search": "bpm_min=160&sort=-bpm"})
    slower, _, faster = add(new_track(bpm=170), new_track(bpm=120), new_track(bpm=174))
    assert server.get(f"/api/crates/{crate['id']}")["track_ids"] == [faster, slower]


def test_a_folder_cannot_go_inside_itself_and_takes_its_crates_when_deleted(server, add):
    outer = server.post("/api/crates", {"name": "Outer", "kind": "folder"})
    inner = server.post("/api/crates", {"name": "Inner", "kind": "folder", "parent_id": outer["id"]})
    server.post("/api/crates", {"name": "Set", "parent_id": inner["id"], "track_ids": add(new_track())})
    with pytest.raises(Refusal, match="inside itself"):
        change(server, outer, parent_id=inner["id"])
    server.call("DELETE", f"/api/crates/{outer['id']}")
    assert (server.get("/api/crates")["total"], len(server.tracks())) == (0, 1)


def test_a_write_repeated_with_its_idempotency_key_is_done_once(server):
    ids = {
        server.call("POST", "/api/crates", json={"name": "Once"}, headers={"Idempotency-Key": "k"})["id"] for _ in "ab"
    }
    assert len(ids) == server.get("/api/crates")["total"] == 1
