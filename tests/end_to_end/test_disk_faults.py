"""A disk that fills up, and music that cannot be written to."""

import resource
import sys
from contextlib import contextmanager

import pytest

from slipmat_shared.errors import Refusal
from tests.support.audio import write_tone
from tests.support.command import serving
from tests.support.waiting import eventually


@contextmanager
def no_room(process):
    """Every write past a file's first byte fails, as on a full disk. Unlike a small volume, it needs no privileges."""
    before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    yield
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can change another process's limits")
def test_a_full_disk_refuses_writes_keeps_reads_and_loses_nothing(tmp_path, music):
    write_tone(music / "kept.flac", seconds=1, title="Kept")
    upload = {"files": ("new.flac", write_tone(tmp_path / "new.flac", seed=1, seconds=1).read_bytes())}
    with serving(tmp_path / "data", music, "--no-analysis") as server:
        eventually(lambda: server.get("/api/libraries")["items"][0]["scan_status"] == "completed")
        (track,) = server.tracks()
        review = f"/api/tracks/{track['id']}/review"
        track = server.post(review, {"expected_revision": track["revision"], "bpm": 100})

        with no_room(server.process):
            with pytest.raises(Refusal, match="disk, which may be full") as refused:
                server.post(review, {"expected_revision": track["revision"], "bpm": 110})
            assert refused.value.status == 503
            assert server.call("POST", "/api/uploads", files=upload)["items"][0]["reason"] == "cannot_store"
            assert [track["bpm"] for track in server.tracks()] == [100]

        assert server.post(review, {"expected_revision": track["revision"], "bpm": 110})["bpm"] == 110
        assert server.call("POST", "/api/uploads", files=upload)["items"][0]["status"] == "imported"
        shown = server.tracks()
        server.post("/api/rebuild")
        assert server.tracks() == shown
    assert not list((tmp_path / "data").glob("workspaces/*/incoming/*"))


def test_a_read_only_root_is_scanned_and_analysed_and_refuses_a_delete(analysing_server, music):
    file = write_tone(music / "album" / "tone.flac", seconds=1)
    for path in (file, file.parent, music):
        path.chmod(0o555)
    analysing_server.scan(music)
    assert analysing_server.drain()["completed"] == 1
    with pytest.raises(Refusal) as refused:
        analysing_server.post("/api/deletions", {"search": "", "delete_files": True})
    assert (refused.value.reason, len(analysing_server.tracks())) == ("directory_not_writable", 1)
    assert list(music.rglob("*")) == [file.parent, file]
