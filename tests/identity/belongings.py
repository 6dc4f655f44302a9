"""One of everything that a workspace can hold, made through the API."""

import io

import av
import mediafile
import numpy as np
from PIL import Image

from tests.exchange.dj import collection, entry
from tests.support.audio import write_beat

MARK = "zebrawood"
"""In every name that the owner gives anything."""
PLAYLIST = {"params": {"name": f"{MARK}.m3u8"}, "content": b"nothing.flac\n"}


def _cover(colour):
    cover = io.BytesIO()
    Image.new("RGB", (40, 40), colour).save(cover, "JPEG")
    return cover.getvalue()


def write_collection(folder):
    tags = dict.fromkeys(("artist", "album", "genre"), MARK) | {"images": [mediafile.Image(_cover("red"))]}
    for seed in range(3):
        write_beat(folder / f"music/{MARK} {seed}.flac", seconds=8, seed=seed, title=f"{MARK} {seed}", **tags)
    (folder / "videos").mkdir()
    with av.open(folder / f"videos/{MARK}.mp4", "w") as out:
        stream = out.add_stream("mpeg4", 5, width=32, height=32)
        for _ in range(10):
            out.mux(stream.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")))
        out.mux(stream.encode(None))


def furnish(owner, folder):
    """Returns the ids of what it made, by kind."""

    def completed(accepted):
        assert owner.finish(accepted)["status"] == "completed"
        return accepted["operation"]

    write_collection(folder)
    music, videos = (
        owner.post("/api/libraries", {"name": f"{MARK} {name}", "path": str(folder / name), "type": kind})["id"]
        for name, kind in (("music", "music"), ("videos", "video"))
    )
    scan, _ = (completed(owner.post(f"/api/libraries/{id}/scan")) for id in (music, videos))
    assert owner.drain()["completed"] == 3
    track, _, spare = owner.tracks()
    selection = {"track_ids": [track["id"]]}
    owner.call("PATCH", f"/api/tracks/{track['id']}", json={"rating": 1})
    linked = folder / f"{MARK}.xml"
    linked.write_text(collection(entry(folder / "music" / track["path"], Rating=255)))
    completed(owner.post("/api/imports/from-path", {"path": str(linked), "link": True}))
    return {
        "link": owner.get("/api/links")["items"][0]["id"],
        "conflict": owner.get("/api/conflicts")["items"][0]["id"],
        "library": music,
        "video library": videos,
        "operation": scan,
        "track": track["id"],
        "art": owner.call("POST", "/api/art", content=_cover("blue"))["art_id"],
        "rule": owner.post("/api/tags/rules", {"fixes": [{"kind": "replace", "find": MARK}]})["items"][0]["id"],
        "album": track["album_id"],
        "video": owner.get("/api/videos")["items"][0]["id"],
        "job": owner.get("/api/jobs", track_id=track["id"])["items"][0]["id"],
        "crate": owner.post("/api/crates", {"name": MARK, **selection})["id"],
        "gig": owner.post("/api/gigs", {"name": MARK, **selection})["id"],
        "folder": owner.post("/api/crates", {"name": f"{MARK} folder", "kind": "folder"})["id"],
        "action": owner.http.post("/api/crates", json={"name": f"{MARK} to undo"}).headers["Slipmat-Action"],
        "readiness": completed(owner.post("/api/readiness", selection)),
        "export": completed(owner.post("/api/exports", selection | {"base_path": f"/Users/{MARK}"})),
        "import": completed(owner.call("POST", "/api/imports", **PLAYLIST)),
        "deletion": completed(owner.post("/api/deletions", {"track_ids": [spare["id"]]})),
        "deleted track": spare["id"],
        "user": owner.id,
    }
