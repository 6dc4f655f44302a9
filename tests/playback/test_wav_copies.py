"""The cache of WAV copies, and the work that fills it."""

import asyncio
import os
import shutil
import subprocess
import sys
import time

import pytest

from slipmat_gateway.playback import shared_work, wav_copies
from slipmat_gateway.playback.shared_work import SharedWork
from slipmat_gateway.playback.wav_copies import TIMEOUT_SECONDS, make_room
from slipmat_shared.contracts.workspaces import EMBEDDED_WORKSPACE
from slipmat_shared.errors import Refusal
from tests.support.audio import write_tone


def put(cache, name, size, seconds_ago):
    (cache / name).write_bytes(bytes(size))
    os.utime(cache / name, (time.time() - seconds_ago,) * 2)


def test_a_mix_larger_than_the_cache_stays_while_it_is_written_and_played(tmp_path):
    put(tmp_path, "another mix.part", 500, seconds_ago=1)
    put(tmp_path, "short.wav", 10, seconds_ago=1)
    put(tmp_path, "mix.wav", 500, seconds_ago=5)
    put(tmp_path, "old.wav", 10, seconds_ago=60)
    put(tmp_path, "left by a crash.part", 10, seconds_ago=TIMEOUT_SECONDS + 1)
    make_room(tmp_path, most_bytes=100, always_kept=2)
    assert sorted(os.listdir(tmp_path)) == ["another mix.part", "mix.wav", "short.wav"]


def test_requests_for_the_same_thing_share_one_piece_of_work():
    runs = []

    async def work():
        runs.append("run")
        await asyncio.sleep(0)

    async def ask_twice():
        shared = SharedWork(at_once=2)
        await asyncio.gather(shared.result("copy", work), shared.result("copy", work))

    asyncio.run(ask_twice())
    assert runs == ["run"]


def test_work_that_nobody_waits_for_makes_way(monkeypatch):
    monkeypatch.setattr(shared_work, "GRACE_SECONDS", 0)

    async def abandon_then_ask():
        shared = SharedWork(at_once=1)
        abandoned = asyncio.create_task(shared.result("mix", asyncio.Event().wait))
        await asyncio.sleep(0)
        abandoned.cancel()
        return await asyncio.wait_for(shared.result("short", lambda: asyncio.sleep(0, "played")), 60)

    assert asyncio.run(abandon_then_ask()) == "played"


@pytest.fixture
def no_room_for_copies(site):
    """A file stands where the cache's folder belongs, so nothing can be written there."""
    cache = site.app.gateway.settings.workspace_dir(EMBEDDED_WORKSPACE) / "cache" / "listening"
    shutil.rmtree(cache, ignore_errors=True)
    cache.parent.mkdir(parents=True, exist_ok=True)
    cache.touch()
    yield
    cache.unlink()


def test_a_copy_that_cannot_be_stored_blames_the_data_folder(site, ids, no_room_for_copies):
    response = site.http.get(f"/api/tracks/{ids['plain.aiff']}/listen")
    assert response.status_code == 507
    assert "data folder" in response.json()["detail"]


def test_a_copy_that_would_fill_the_disk_is_not_begun(tmp_path, monkeypatch):
    source = write_tone(tmp_path / "tone.flac")
    monkeypatch.setattr(wav_copies, "SPARE_BYTES", 1 << 60)
    with pytest.raises(Refusal, match="No space left"):
        wav_copies._write_copy(source, tmp_path / "draft", tmp_path / "copy")
    assert not (tmp_path / "draft").exists()


def test_a_disk_that_fills_part_of_the_way_through_is_not_taken_for_the_musics(tmp_path):
    source = write_tone(tmp_path / "tone.flac")
    program = f"""
from pathlib import Path
import resource
from slipmat_gateway.playback.wav_copies import _write_copy
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
_write_copy(Path({str(source)!r}), Path("draft"), Path("copy"))
"""
    failed = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert "Refusal: The player's copy cannot be written" in failed.stderr.splitlines()[-1]
