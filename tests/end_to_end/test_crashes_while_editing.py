"""Kill -9 during edits, undo, the trash, merges, imports, sticks and tag writing.

The client repeats a request that got no answer, as the pages do. So each action must happen exactly once, and its undo
must give back the library as it was. SLIPMAT_TEST_KILLS sets how many kills there are; each one costs a restart.
"""

import os
import random
import threading
import time
import uuid
from collections import Counter
from contextlib import ExitStack, contextmanager

import mediafile
import pytest
import soundfile

from slipmat_formats.stick.pdb import read_pdb
from slipmat_formats.stick.places import PDB, Stick
from slipmat_formats.stick.verify.run import verify
from slipmat_shared.errors import Refusal
from tests.exchange.dj import collection, entry, playlist
from tests.support.audio import write_beat, write_tone
from tests.support.command import serving
from tests.support.server import Client

KILLS = int(os.environ.get("SLIPMAT_TEST_KILLS", 6))
SEED = int(os.environ.get("SLIPMAT_TEST_SEED", 7))


class KilledServer(Client):
    """A server that dies at a random moment of the work that it is given, and is started again."""

    def __init__(self, data_dir, after_kill):
        self._data_dir, self._after_kill, self._running = data_dir, after_kill, ExitStack()
        self._chance, self._seconds = random.Random(SEED), {}
        self.kills = Counter()
        self._start()

    def _start(self):
        self._running.close()
        server = self._running.enter_context(serving(self._data_dir, "--no-analysis"))
        self.http, self._process = server.http, server.process

    def close(self):
        self._running.close()

    def call(self, method, path, **options):
        options["headers"] = {"Idempotency-Key": uuid.uuid4().hex}
        try:
            return super().call(method, path, **options)
        except Refusal as refusal:
            if refusal.status != 503:
                raise
        self._process.wait(timeout=60)
        self._after_kill()
        self._start()
        return super().call(method, path, **options)

    def act(self, name, method, path, **options):
        """Carry out a request to its end. The first of each name is timed, so that later kills fall within the work."""
        started, victim, killer = time.monotonic(), self._process, None
        if name in self._seconds and self.kills.total() < KILLS and self._chance.random() < 0.5:
            killer = threading.Timer(self._chance.uniform(0, self._seconds[name]), victim.kill)
            killer.start()
            self.kills[name] += 1
        answer = self.call(method, path, **options)
        if "operation" in answer:
            answer = self.finish(answer)
            if killer and name == "stick" and answer["reason"] == "interrupted":
                # An export does not resume by itself, since another stick may be at that path by then.
                answer = self.finish(self.call(method, path, **options))
            assert answer["status"] == "completed", answer
        if killer:
            killer.join()
            victim.wait()
        else:
            self._seconds[name] = time.monotonic() - started
        return answer

    @contextmanager
    def done_and_undone(self, name, method, path, **options):
        before, actions = self.library(), self.get("/api/activity")["total"]
        self.act(name, method, path, **options)
        activity = self.get("/api/activity")
        assert activity["total"] == actions + 1
        yield self.library()
        undone = self.act(f"undo {name}", "POST", f"/api/activity/{activity['items'][0]['id']}/undo")
        assert undone["result"]["left"] == []
        assert self.library() == before

    def library(self):
        fields = ("title", "comment", "rating", "labels", "cue_count", "play_count", "available")
        tracks = {track["path"]: {field: track[field] for field in fields} for track in self.tracks()}
        crates = {c["name"]: self.get(f"/api/crates/{c['id']}")["track_ids"] for c in self.items("/api/crates")}
        return {"tracks": tracks, "crates": crates}


class Dj:
    def __init__(self, music, stick):
        self.music, self.stick = music, Stick(stick)
        for seed, name in enumerate(("a.mp3", "b.flac", "c.aiff", "d.wav", "e.mp3", "f.flac")):
            write_tone(music / name, seed=seed, seconds=1, title=name[0], artist="Moss")
        for name in ("copy.flac", "copy.wav"):
            write_beat(music / name, bpm=124, seconds=35, rate=16000, title="Copy")
        for file in music.iterdir():
            os.utime(file, (1e9, 1e9))
        self.audio = {file.name: soundfile.read(file)[0].tobytes() for file in music.iterdir()}

    def nothing_is_damaged(self):
        """Each file is whole, at its path or in the trash, and so is any library on the stick."""
        for name, audio in self.audio.items():
            assert {soundfile.read(file)[0].tobytes() for file in self.music.rglob(name)} == {audio}, name
        if self.stick.database(PDB).exists():
            assert len(read_pdb(self.stick.database(PDB)).tracks) == len(self.audio)

    def comments_in_files(self):
        return {mediafile.MediaFile(self.music / name).comments for name in self.audio}

    def tag(self, server, text):
        edit = {"search": "", "details": {"comment": text}, "add_labels": [text], "wait": False}
        with server.done_and_undone("edit", "PATCH", "/api/tracks", json=edit) as now:
            assert {(t["comment"], t["labels"].count(text)) for t in now["tracks"].values()} == {(text, 1)}

    def trash(self, server, _):
        ids = [track["id"] for track in server.tracks(artist="Moss")]
        removal = {"track_ids": ids, "delete_files": True, "trash": True}
        with server.done_and_undone("trash", "POST", "/api/deletions", json=removal) as now:
            assert {file.name for file in self.music.glob("?*.*")} - {".slipmat-trash"} == now["tracks"].keys()
            assert now["tracks"].keys() == {"copy.flac", "copy.wav"}

    def merge(self, server, _):
        keep, other = (track["id"] for track in server.tracks(q="copy", sort="format"))
        with server.done_and_undone(
            "merge", "POST", "/api/duplicates/merge", json={"keep": keep, "merge": [other]}
        ) as now:
            assert (now["tracks"]["copy.flac"]["cue_count"], now["crates"]["Copy"]) == (1, [keep])
            assert "copy.wav" not in now["tracks"]

    def bring_in(self, server, text):
        cue = '<POSITION_MARK Name="In" Type="0" Start="0.5" Num="3"/>'
        tracks = (entry(self.music / name, cue, TrackID=name) for name in ("a.mp3", "b.flac", "c.aiff"))
        content = collection(*tracks, playlists=playlist(text, "a.mp3", "c.aiff")).encode()
        with server.done_and_undone("import", "POST", "/api/imports", params={"name": "a.xml"}, content=content) as now:
            assert [now["tracks"][name]["cue_count"] for name in ("a.mp3", "b.flac", "c.aiff")] == [1, 1, 1]
            assert len(now["crates"][text]) == 2

    def play(self, server, text):
        with server.done_and_undone("gig", "POST", "/api/gigs", json={"search": "", "name": text}) as now:
            assert {track["play_count"] for track in now["tracks"].values()} == {1}

    def write_stick(self, server, text):
        server.call("PATCH", "/api/tracks", json={"search": "", "details": {"genre": text}})
        export = {"to": "stick", "players": ["cdj-3000"], "folder": str(self.stick.root)}
        server.act("stick", "POST", "/api/exports", json=export)
        assert not verify(self.stick.root).counts
        assert {track.genre for track in read_pdb(self.stick.database(PDB)).tracks} == {text}

    def write_tags(self, server, text):
        old = self.comments_in_files()
        server.call("PATCH", "/api/tracks", json={"search": "", "details": {"comment": text}})
        plans = server.post("/api/tags/write/preview", {"search": ""})["items"]
        write = {"digests": {plan["track_id"]: plan["digest"] for plan in plans}}
        with server.done_and_undone("tags", "POST", "/api/tags/write", json=write):
            assert self.comments_in_files() == {text}
        assert self.comments_in_files() == old


@pytest.mark.timeout(300 + 30 * KILLS)
def test_each_action_happens_once_and_no_file_is_damaged(tmp_path, music):
    dj = Dj(music, tmp_path / "GIG")
    with serving(tmp_path / "data") as server:
        server.scan(music)
        server.drain()
        _, copy = server.tracks(q="copy", sort="format")
        server.post(f"/api/tracks/{copy['id']}/cues", {"seconds": 10, "pad": 0})
        server.post("/api/crates", {"name": "Copy", "track_ids": [copy["id"]]})

    server = KilledServer(tmp_path / "data", dj.nothing_is_damaged)
    try:
        while server.kills.total() < KILLS:
            for activity in (dj.trash, dj.write_tags, dj.write_stick, dj.merge, dj.bring_in, dj.tag, dj.play):
                activity(server, uuid.uuid4().hex)
                dj.nothing_is_damaged()
        library = server.library()
        server.scan(music)
        server.post("/api/rebuild")
        assert server.library() == library
        assert {file.name for file in music.rglob("*") if file.is_file()} == dj.audio.keys()
        print("Kills:", dict(server.kills))
    finally:
        server.close()
