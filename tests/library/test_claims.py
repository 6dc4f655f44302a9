import threading

import pytest

from slipmat_library import claims, service
from slipmat_library.scanning.runner import run_scan
from slipmat_shared.contracts.libraries import ChangeLibrary, ReleaseClaim, RemoveLibrary, ScanLibrary
from slipmat_shared.errors import Refusal
from tests.library.rig import noise, refusal


def test_a_conflict_names_the_holder(rig, music, tmp_path):
    library = rig.imported(music, "a.wav")
    scan = ScanLibrary(library, queue=False)
    rig.ask(scan)
    for command in (scan, RemoveLibrary(library), ChangeLibrary(library, path=bytes(tmp_path))):
        assert refusal(rig.ask, command) == (409, "library_busy")
    with pytest.raises(Refusal) as during_scan:
        rig.start_deletion(rig.selection("a.wav"))
    rig.run_scan(library)
    rig.start_deletion(rig.selection("a.wav"))
    with pytest.raises(Refusal) as during_delete:
        rig.ask(scan)
    assert [error.value.extra["holder"] for error in (during_scan, during_delete)] == ["scan", "delete"]


def test_a_lapsed_scan_is_taken_over_and_marked_failed(rig, music):
    library = rig.imported(music, "a.wav")
    rig.ask(ScanLibrary(library))
    rig.now += 15 * 60 - 1
    assert refusal(rig.start_deletion, rig.selection("a.wav")) == (409, "library_busy")
    rig.now += 2
    assert rig.delete(rig.selection("a.wav")).status == "completed"
    assert (rig.state(library).scan.status, rig.state(library).scan.reason) == ("failed", "claim_lost")


def test_a_lapsed_claim_is_released_without_anybody_asking(rig, music):
    library = rig.register(music)
    rig.ask(ScanLibrary(library))
    rig.now += 16 * 60
    service.maintain(rig.library)
    assert (rig.state(library).claim, rig.state(library).scan.status) == (None, "failed")


def test_a_delete_leaves_the_record_of_scans_alone(rig, music):
    library = rig.imported(music, "a.wav")
    before = rig.state(library).scan
    rig.delete(rig.selection("a.wav"))
    assert rig.state(library).scan == before


def test_the_lease_is_renewed_at_most_once_a_minute(rig, music):
    library = rig.register(music)
    rig.ask(ScanLibrary(library))
    start, expiries = rig.now, set()
    for _ in range(30):
        rig.now += 5
        with rig.library.transaction():
            assert claims.keep(rig.library, library, claims.NO_WORKER)
        expiries.add(rig.library.database.execute("SELECT expires_at FROM leases")[0][0] - start)
    assert expiries == {900, 960, 1020}


def test_a_superseded_scan_writes_nothing(rig, music):
    library = rig.register(noise(music / "a.wav").parent)
    read = rig.readers.run

    def overtaken(tasks):
        stale, rig.readers.run = read(tasks), read
        rig.ask(ReleaseClaim(library))
        noise(music / "a.wav", frames=8000)
        rig.scan(library)
        return stale

    rig.readers.run = overtaken
    assert rig.scan(library).status == "completed"
    assert [rig.track(id).duration_seconds for id in rig.catalog.track_ids("default")] == [1]


def test_a_scan_that_is_stopped_goes_on_where_it_was(rig, music, monkeypatch):
    monkeypatch.setattr("slipmat_library.scanning.scan.COMMIT_SECONDS", -1)
    for name in "abcdef":
        noise(music / f"{name}.wav")
    library, stopping = rig.register(music), threading.Event()
    operation = rig.ask(ScanLibrary(library))
    rig.readers.before_each = lambda task: task.path == b"e.wav" and stopping.set()
    run_scan(rig.library, library, stopping)
    rig.readers.opened.clear()
    rig.run_scan(library)
    rig.settle()
    assert (rig.readers.opened, len(rig.tracks())) == ([b"e.wav", b"f.wav"], 6)
    assert (rig.state(library).scan.id, rig.state(library).scan.status) == (operation, "completed")


def test_only_one_replica_runs_a_scan(rig, music):
    library = rig.register(noise(music / "a.wav").parent)
    rig.readers.before_each = lambda _: rig.run_scan(library)
    rig.scan(library)
    assert rig.readers.opened == [b"a.wav"]


def test_a_scan_asked_for_during_another_follows_it(rig, music):
    library = rig.register(music)
    first, second = rig.ask(ScanLibrary(library)), rig.ask(ScanLibrary(library))
    assert rig.ask(ScanLibrary(library)) == second != first
    rig.run_scan(library)
    noise(music / "a.wav")
    rig.run_scan(library)
    rig.settle()
    assert (rig.state(library).scan.id, set(rig.tracks()), rig.state(library).claim) == (second, {"a.wav"}, None)
