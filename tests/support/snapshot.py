"""A small library with one of everything, and all that the API says about a library."""

from tests.support.audio import write_beat, write_tone


def fill(server, music):
    write_beat(music / "one.flac", bpm=124, seconds=12, rate=16000, title="One", artist="Änne", album="Set")
    write_tone(music / "two.wav", seed=2, seconds=1, title="Two")
    write_tone(music / "three.wav", seed=3, seconds=1, title="Three")
    server.scan(music)
    upload = write_tone(music.parent / "upload.mp3", seed=4, seconds=1, title="Upload")
    server.call("POST", "/api/uploads", files={"files": (upload.name, upload.read_bytes())})
    server.drain()
    one, three, two, uploaded = server.tracks()
    one = server.post(f"/api/tracks/{one['id']}/review", {"expected_revision": one["revision"], "bpm": 62, "key": "3A"})
    cues = [{"seconds": 1.5, "pad": 0, "name": "In"}, {"seconds": 2, "end_seconds": 4}]
    server.call("PUT", f"/api/tracks/{one['id']}/cues", json={"expected_revision": one["revision"], "cues": cues})
    server.call("PATCH", f"/api/tracks/{uploaded['id']}", json={"rating": 4, "labels": ["peak"], "comment": "Mine"})
    server.finish(server.post("/api/deletions", {"track_ids": [three["id"]]}))
    folder = server.post("/api/crates", {"name": "Gigs", "kind": "folder"})
    server.post(
        "/api/crates",
        {"name": "Friday", "parent_id": folder["id"], "track_ids": [uploaded["id"], two["id"], one["id"]]},
    )
    server.post("/api/crates", {"name": "Slow", "search": "bpm_max=70&key=3A"})


def everything(server):
    def about(track):
        path = f"/api/tracks/{track['id']}"
        return {part: server.get(path + part) for part in ("", "/history", "/report")}

    libraries = list(server.items("/api/libraries"))
    return {
        "libraries": libraries,
        "files": [list(server.items(f"/api/libraries/{library['id']}/files")) for library in libraries],
        "tracks": [about(track) for track in server.tracks()],
        "similar": [
            [match["id"] for match in server.get(f"/api/tracks/{t['id']}/similar")["items"]] for t in server.tracks()
        ],
        "jobs": list(server.items("/api/jobs")),
        "crates": [server.get(f"/api/crates/{crate['id']}") for crate in server.items("/api/crates")],
    }


def human_work(server):
    fields = ("title", "path", "rating", "labels", "comment", "cues", "added_at")
    tracks = {track["id"]: server.get(f"/api/tracks/{track['id']}") for track in server.tracks()}
    crates = {crate["id"]: server.get(f"/api/crates/{crate['id']}") for crate in server.items("/api/crates")}
    return (
        [[track[field] for field in fields] for track in tracks.values()],
        [(t["bpm"], t["key"], t["grid"]) for t in tracks.values() if t["review"] == "reviewed"],
        [
            (
                c["name"],
                c["parent_id"] and crates[c["parent_id"]]["name"],
                [tracks[id]["title"] for id in c["track_ids"]],
            )
            for c in crates.values()
        ],
    )


def missing(then, now, path=""):
    """Where today's answers lack something that was there. They may have gained fields."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name in then:
            yield from missing(then[name], now.get(name, ...), f"{path}/{name}")
    elif isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        for number, pair in enumerate(zip(then, now, strict=True)):
            yield from missing(*pair, f"{path}/{number}")
    elif then != now:
        yield path
