"""Kill -9 at seeded random moments: nothing acknowledged is lost, and nothing is applied twice.

SLIPMAT_TEST_KILLS sets how many times; each one costs a restart.
"""

import io
import os
import random
import signal
import threading
import time
import zipfile
from collections import Counter
from contextlib import suppress

import pytest

from slipmat_shared.errors import Refusal
from tests.support.audio import write_tone
from tests.support.command import serving
from tests.support.waiting import eventually

KILLS = int(os.environ.get("SLIPMAT_TEST_KILLS", 6))


class Dj:
    """Does one kind of thing over and over, and remembers what the server acknowledged."""

    def __init__(self, music):
        self.music = music
        self.tones = 0
        self.on_disk, self.uploaded, self.maybe_deleted = set(), {}, set()
        self.reviews, self.deletions, self.exports = {}, {}, []

    def tone(self, folder):
        self.tones += 1
        title = f"tone{self.tones}"
        return write_tone(folder / f"{title}.flac", seed=self.tones, seconds=1, rate=8000, title=title)

    def stock(self):
        for _ in range(4):
            file = self.tone(self.music)
            os.utime(file, (1e9, 1e9))
            self.on_disk.add(file.stem)

    def scan(self, server):
        server.finish(server.post(f"/api/libraries/{self.library(server)}/scan", {"force": True}))

    def upload(self, server):
        file = self.tone(self.music.parent)
        (result,) = server.call("POST", "/api/uploads", files={"files": (file.name, file.read_bytes())})["items"]
        self.uploaded[result["track_id"]] = file

    def analyse(self, server):
        server.post("/api/jobs", {"search": "outdated=true"})
        server.drain()

    def review(self, server):
        for track in server.tracks(review="unreviewed")[:1]:
            body = {"expected_revision": track["revision"], "bpm": 60 + len(self.reviews)}
            self.reviews[track["id"]] = server.post(f"/api/tracks/{track['id']}/review", body)["bpm"]

    def delete(self, server):
        for track in server.tracks(library_id=self.library(server))[2:3]:
            self.maybe_deleted.add(track["title"])
            accepted = server.post("/api/deletions", {"track_ids": [track["id"]], "delete_files": True})
            self.deletions[accepted["operation"]] = track["title"]
            server.finish(accepted)

    def export(self, server):
        accepted = server.post(
            "/api/exports", {"search": "available=true&q=tone1", "players": ["cdj-3000"], "base_path": "/Music"}
        )
        self.exports.append(accepted["operation"])
        server.finish(accepted)

    def wait_for_claims(self, server):
        def free(library):
            return library["holder"] is None and library["scan_status"] != "scanning"

        eventually(lambda: all(map(free, server.items("/api/libraries"))))

    def library(self, server):
        return eventually(lambda: next((lib["id"] for lib in server.items("/api/libraries") if lib["path"]), None))


def until_killed(server, activity, seconds):
    """The workers are left alive, as they would be, and must end by themselves."""
    activity(server)  # so that there is always something acknowledged to lose
    killer = threading.Timer(seconds, server.process.send_signal, [signal.SIGKILL])
    killer.start()
    while server.process.poll() is None:
        with suppress(Refusal):
            activity(server)
        time.sleep(0.01)
    killer.join()


@pytest.mark.timeout(300 + 20 * KILLS)
def test_nothing_acknowledged_is_lost_and_nothing_is_applied_twice(tmp_path, music):
    dj, chance = Dj(music), random.Random(7)
    activities = (dj.scan, dj.upload, dj.analyse, dj.review, dj.delete, dj.export)
    for kill in range(KILLS):
        dj.stock()
        with serving(tmp_path / "data", music) as server:
            dj.wait_for_claims(server)
            until_killed(server, activities[kill % len(activities)], chance.uniform(0.05, 2.5))

    with serving(tmp_path / "data", music) as server:
        dj.wait_for_claims(server)
        deleted = {
            title for id, title in dj.deletions.items() if server.finish({"operation": id})["status"] == "completed"
        }
        exported = [id for id in dj.exports if server.finish({"operation": id})["status"] == "completed"]
        latest = server.http.get(f"/api/exports/{exported[-1]}/bundle")  # older ones make way for newer
        assert zipfile.ZipFile(io.BytesIO(latest.content)).testzip() is None
        server.scan(music)
        server.drain()
        tracks = {track["id"]: track for track in server.tracks()}
        titles = Counter(track["title"] for track in tracks.values())
        files = {file.stem for file in music.iterdir()}

        assert set(titles.values()) == {1}
        assert dj.on_disk - dj.maybe_deleted <= files == titles.keys() & dj.on_disk
        assert not deleted & files
        for id, file in dj.uploaded.items():
            assert server.http.get(f"/api/tracks/{id}/audio").content == file.read_bytes()
        for id, bpm in dj.reviews.items():
            assert id not in tracks or (tracks[id]["bpm"], tracks[id]["review"]) == (bpm, "reviewed")
        for job in server.items("/api/jobs"):
            assert job["state"] == "completed" or job["reason"] == "stale"
            assert max(stage["attempts"] for stage in job["stages"]) <= 1
            if job["state"] == "completed":
                assert job["current_revision"] - job["input_revision"] == 2
            events = Counter(line["event"] for line in server.items(f"/api/tracks/{job['track_id']}/history"))
            assert events["track_added"] == 1 >= events["track_reviewed"]
            assert tracks[job["track_id"]]["revision"] == 1 + events["track_measured"] + events["track_reviewed"]
        server.post("/api/rebuild")
        assert {track["id"]: track for track in server.tracks()} == tracks
