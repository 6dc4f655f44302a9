import os
import time

import httpx2 as httpx

from slipmat_gateway.api import uploads
from slipmat_gateway.identity.sign_in import Identity, bearer_token
from slipmat_library.scanning import arrivals
from tests.library.pictures import picture, write_video
from tests.library.rig import noise, refusal
from tests.support.audio import write_tone
from tests.support.server import Client, start_server
from tests.support.waiting import eventually


def test_a_library_from_registering_to_removal(server, music):
    write_tone(music / "a.flac", seconds=1, album="Blue", art=picture("blue"))
    noise(music / os.fsdecode(b"x/caf\xe9.wav"), seed=1), noise(music / "x/z.wav")
    assert server.post("/api/libraries/validate", {"path": f"{music}/x/.."}) == {"path": str(music)}
    library = server.post("/api/libraries", {"path": str(music)})
    url = f"/api/libraries/{library['id']}"
    assert (library["name"], library["type"], library["scan_status"]) == ("music", "music", None)

    server.finish(server.post(f"{url}/scan", {"inventory": True}))
    assert (server.get("/api/queue")["backlog"], server.get("/api/queue")["remaining"]) == (3, 0)
    server.post("/api/libraries/scan")
    eventually(lambda: server.get(url)["scan_status"] == "completed")
    assert (len(server.tracks()), server.get("/api/queue")["backlog"], server.get(url)["totals"]["imported"]) == (
        3,
        0,
        3,
    )

    first = server.get(f"{url}/files", limit=2, state="imported")
    rest = server.get(f"{url}/files", limit=2, cursor=first["next_cursor"])
    assert [file["path"] for file in first["items"] + rest["items"]] == ["a.flac", "x/caf\ufffd.wav", "x/z.wav"]

    (track,) = eventually(lambda: [track for track in server.tracks() if track["art_id"]])
    art = server.http.get(f"/api/tracks/{track['id']}/art")
    assert (art.headers["content-type"], art.content[:2]) == ("image/jpeg", b"\xff\xd8")
    assert server.http.get(art.url, headers={"If-None-Match": art.headers["etag"]}).status_code == 304

    assert server.call("PATCH", url, json={"name": "House"})["name"] == "House"
    server.finish(server.call("DELETE", url))
    assert (server.tracks(), refusal(server.get, url), (music / "a.flac").exists()) == ([], (404, "not_found"), True)


def test_a_delete_answers_with_its_refusal_or_its_operation(server, music, tmp_path):
    write_tone(music / "a.flac", seconds=1, album="Blue"), noise(music / "b.wav")
    server.scan(music)
    (album,) = server.items("/api/albums")
    request = {"album_id": album["id"], "delete_files": True}
    music.rename(tmp_path / "away")
    assert refusal(server.post, "/api/deletions", request) == (409, "root_unavailable")
    (tmp_path / "away").rename(music)
    preview = server.post("/api/deletions/preview", request)
    assert (preview["bytes"], preview["refusal"]) == ((music / "a.flac").stat().st_size, None)
    assert server.finish(server.post("/api/deletions", request))["result"]["removed_bytes"] == preview["bytes"]
    assert (server.get("/api/jobs")["total"], os.listdir(music)) == (1, ["b.wav"])

    (track,) = server.tracks()
    server.finish(server.post("/api/deletions", {"search": ""}))
    assert (server.tracks(), os.listdir(music)) == ([], ["b.wav"])
    server.finish(server.post("/api/restorations", {"ids": [track["id"]]}))
    assert [restored["id"] for restored in server.tracks()] == [track["id"]]
    assert refusal(server.post, "/api/deletions", {}) == (422, "bad_selection")


def test_each_upload_has_a_result_and_a_refusal_leaves_nothing(server, music, settings, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_UPLOAD_BYTES", 3 << 20)
    good, large = (
        noise(music / "a.wav", frames=1 << 20).read_bytes(),
        noise(music / "b.wav", frames=2 << 20).read_bytes(),
    )
    files = [("files", part) for part in (("a.wav", good), ("b.wav", large), ("c.mp3", b"junk"), ("d.wav", good))]
    results = server.call("POST", "/api/uploads", files=files)["items"]
    assert [(result["status"], result["reason"]) for result in results] == [
        ("imported", None),
        ("refused", "too_large"),
        ("refused", "not_audio"),
        ("already_there", None),
    ]
    assert server.http.get(f"/api/tracks/{results[0]['track_id']}/audio").content == good
    assert server.get("/api/queue")["counts"]["queued"] == 1

    cut = b'--x\r\nContent-Disposition: form-data; name="files"; filename="e.wav"\r\n\r\n' + large[: 2 << 20]
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    assert refusal(server.call, "POST", "/api/uploads", content=cut, headers=headers) == (400, "bad_multipart")
    assert refusal(server.post, "/api/uploads", {}) == (415, "not_multipart")
    assert [path.name for path in settings.workspace_dir("default").rglob("*") if path.is_file()] == ["a.wav"]


def test_an_upload_without_a_job_says_how_to_get_one(server, music, monkeypatch):
    monkeypatch.setattr(uploads, "JOB_WAIT_SECONDS", 0.1)
    with server.app.ledger.transaction():  # holds up the ledger
        (result,) = server.call(
            "POST", "/api/uploads", files={"files": ("a.wav", noise(music / "a.wav").read_bytes())}
        )["items"]
    assert (result["status"], result["reason"], "/api/jobs" in result["detail"]) == ("imported", "not_queued", True)


def test_files_copied_in_slowly_all_arrive_at_full_length(server, music, tmp_path, monkeypatch):
    monkeypatch.setattr(arrivals, "SETTLE_SECONDS", 0.2)
    library = server.post("/api/libraries", {"path": str(music)})
    for number in range(45):
        whole = noise(tmp_path / "source.wav", number, frames=16_000).read_bytes()
        with (music / f"{number}.wav").open("wb", buffering=0) as file:
            file.write(whole[:9000])
            if number == 5:
                server.finish(server.post(f"/api/libraries/{library['id']}/scan"))
            time.sleep(0.01)
            file.write(whole[9000:])
    assert eventually(lambda: [track["duration_seconds"] for track in server.tracks()] == [2] * 45)


class ByName:
    """The bearer token is the user's name, and their workspace's."""

    routes, public_url = (), None

    def answers_to(self, host):
        return host == "127.0.0.1"

    async def identify(self, connection):
        user = bearer_token(connection)
        return Identity(user=user, name=user, workspace=user, admin=user != "guest")


def test_a_member_can_browse_and_play_and_nothing_else(settings, music):
    noise(music / "songs/a.wav"), (music / "films").mkdir(), write_video(music / "films/Clip.mp4")
    with (
        start_server(settings, sign_in=lambda _: ByName()) as owner,
        httpx.Client(base_url=owner.http.base_url, headers={"Authorization": "Bearer guest"}, trust_env=False) as http,
    ):
        guest = Client(http)
        films = owner.post("/api/libraries", {"path": str(music / "films"), "type": "video"})["id"]
        owner.finish(owner.post(f"/api/libraries/{films}/scan"))
        url = f"/api/libraries/{owner.scan(music / 'songs')}"
        assert (guest.tracks(), guest.get("/api/videos")["total"], refusal(guest.get, url)) == (
            [],
            0,
            (404, "not_found"),
        )

        for shared in (url, f"/api/libraries/{films}"):
            owner.post(f"{shared}/members", {"user": "guest"})
        assert owner.get(f"{url}/members")["items"] == [{"user": "guest"}]
        (track,), (video,) = guest.tracks(), guest.items("/api/videos", q="cli")
        assert guest.http.get(f"/api/tracks/{track['id']}/audio").status_code == 200
        assert guest.http.get(f"/api/videos/{video['id']}/file", headers={"Range": "bytes=0-9"}).status_code == 206
        assert (guest.get(url)["owned"], guest.get(url)["scan"], guest.get("/api/queue")["remaining"]) == (
            False,
            None,
            0,
        )
        for method, path, body in (
            ("PATCH", url, {"name": "Mine"}),
            ("DELETE", url, None),
            ("POST", f"{url}/scan", None),
            ("POST", f"{url}/release", None),
            ("POST", f"{url}/members", {"user": "friend"}),
            ("GET", f"{url}/files", None),
            ("POST", "/api/deletions", {"track_ids": [track["id"]]}),
            ("POST", "/api/deletions/preview", {"video_ids": [video["id"]]}),
        ):
            assert refusal(guest.call, method, path, json=body) == (404, "not_found"), path
        for path in ("/api/libraries", "/api/libraries/validate"):
            assert refusal(guest.post, path, {"path": str(music)}) == (403, "admin_only")

        owner.call("DELETE", f"{url}/members/guest")
        assert (guest.tracks(), refusal(guest.get, url)) == ([], (404, "not_found"))
