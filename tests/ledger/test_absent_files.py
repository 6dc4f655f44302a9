"""Jobs whose disk is away, or whose file is missing or has changed."""

import asyncio
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from slipmat_analysis import worker
from slipmat_analysis.ledger import offline_libraries
from slipmat_shared.contracts.jobs import LIBRARY_OFFLINE, DescribeCapacity, StageFailure, StartStage
from slipmat_shared.contracts.tracks import Tags
from slipmat_shared.errors import invalid
from tests.support.audio import write_tone
from tests.support.tracks import audio_file
from tests.support.waiting import eventually

AWAY = StageFailure(LIBRARY_OFFLINE, "Away.")


def offered(world):
    return [offer.work.track_id for offer in world.offers()]


def library_service(*, online):
    async def ask(_caller, _check):
        return online

    return SimpleNamespace(ask=ask)


def see_again(world, track, **changes):
    world.change_track(track, lambda entry: entry.observe(replace(entry.state.file, **changes), Tags()))


def test_an_offline_librarys_jobs_wait_while_anothers_go_on(world):
    away = [world.add_track(file=audio_file(library_id="usb")) for _ in range(3)]
    here = [world.add_track() for _ in range(2)]
    assert offered(world) == away[:2]
    world.run_stage(away[0], AWAY)
    assert world.ask(StartStage(world.work(away[1]), "token")) is None
    assert offered(world) == here
    assert world.ask(DescribeCapacity()).waiting_for_libraries == {"usb": 3}
    assert world.ask(DescribeCapacity(), "another").waiting_for_libraries == {}


def test_they_go_on_with_all_their_attempts_when_it_is_back(world):
    track = world.add_track()
    world.run_stage(track, AWAY)
    asyncio.run(offline_libraries.resume_those_back(world.ledger, library_service(online=False)))
    assert offered(world) == []
    asyncio.run(offline_libraries.resume_those_back(world.ledger, library_service(online=True)))
    assert offered(world) == [track]
    assert world.job(track).pending.attempts == 0


def test_the_index_stage_does_not_wait_for_a_disk(world):
    measured, new = world.add_track(), world.add_track()
    world.run_stage(measured)
    world.run_stage(measured)
    world.run_stage(new, AWAY)
    assert offered(world) == [measured]


def test_a_missing_files_job_leaves_the_queue_until_the_file_is_back(world):
    track = world.add_track()
    world.change_track(track, lambda entry: entry.lose())
    assert offered(world) == []
    see_again(world, track)
    assert offered(world) == [track]


def test_a_changed_file_with_the_same_fingerprint_is_checked_in_full_but_a_moved_one_is_not(world):
    track = world.analysed_track()
    see_again(world, track, path=b"moved.flac")
    assert offered(world) == []
    see_again(world, track, modified_ns=2)
    assert offered(world) == [track]


def test_tags_that_slipmat_wrote_into_the_file_that_was_decoded_need_no_new_decoding(world):
    track = world.analysed_track()
    file = world.track(track).file

    def write_tags(modified_ns, over):
        written = replace(file, modified_ns=modified_ns)
        world.change_track(track, lambda entry: entry.observe(written, Tags(), (file.size_bytes, over)))

    write_tags(20, over=file.modified_ns)
    assert offered(world) == []
    write_tags(40, over=30)
    assert offered(world) == [track]


async def refuse():
    raise invalid("undecodable", "It is not audio.")


async def hang():
    await asyncio.Future()


@pytest.mark.parametrize("stage", [refuse, hang])
def test_a_stage_that_fails_or_hangs_while_its_disk_is_away_does_not_blame_the_file(stage, monkeypatch):
    monkeypatch.setattr(worker, "SLOW_STAGE_SECONDS", 0.01)
    assignment = SimpleNamespace(work=SimpleNamespace(workspace="dj"), library_id="usb")
    outcome = asyncio.run(worker.unless_library_offline(library_service(online=False), assignment, stage()))
    assert outcome.reason == LIBRARY_OFFLINE


def test_a_real_server_waits_for_an_unplugged_disk_and_then_finishes(analysing_server, music, tmp_path):
    server = analysing_server
    for seed in range(3):
        write_tone(music / f"{seed}.flac", seed, seconds=1)
    server.scan(music)
    server.drain()
    music.rename(tmp_path / "unplugged")
    server.post("/api/jobs", {"search": ""})
    eventually(lambda: server.get("/api/queue")["waiting_for_files"] == 3)
    eventually(lambda: {job["reason"] for job in server.items("/api/jobs")} == {"waiting_for_file"})
    (tmp_path / "unplugged").rename(music)
    assert server.drain()["completed"] == 3
    assert {stage["attempts"] for job in server.items("/api/jobs") for stage in job["stages"]} == {1}
