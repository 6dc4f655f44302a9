"""Scans, uploads, deletes, lapsed leases and crashes, a step at a time and in any order."""

import os
import re
import tempfile
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path

import hypothesis
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from slipmat_library import claims, service
from slipmat_library.deleting import steps, trash
from slipmat_library.deleting.deletion import Phase
from slipmat_library.scanning import scan
from slipmat_library.uploading import handlers as uploading
from slipmat_shared.contracts.deletions import RestoreEntries, Selection, StopDeletion
from slipmat_shared.contracts.files import ListFiles
from slipmat_shared.contracts.libraries import ReleaseClaim, ScanLibrary, ScanMode
from slipmat_shared.contracts.messages import Source
from slipmat_shared.errors import Refusal
from slipmat_shared.messaging.task_runner import TaskRunner
from slipmat_shared.settings import Settings
from slipmat_shared.storage.sqlite import SqliteDatabase
from tests.library.rig import Rig, noise

pick = st.integers(0, 20)
UNTOUCHED = {"uploads", ".slipmat-trash"}


class Crash(BaseException):
    pass


class SteppedScan(threading.Thread):
    """A scan that pauses before each of its transactions."""

    def __init__(self, rig, library_id):
        super().__init__(target=self.run_scan, args=(rig, library_id), daemon=True)
        self.go, self.paused = threading.Semaphore(0), threading.Semaphore(0)
        self.killed = self.ended = False
        self.start()
        self.paused.acquire()

    def run_scan(self, rig, library_id):
        try:
            with suppress(Crash):
                rig.run_scan(library_id)
        finally:
            self.ended = True
            self.paused.release()

    def pause(self):
        self.paused.release()
        self.go.acquire()
        if self.killed:
            raise Crash

    def step(self):
        if not self.ended:
            self.go.release()
            self.paused.acquire()

    def kill(self):
        self.killed = True
        self.step()


def number_of(path):
    return int(re.search(r"n(\d+)", os.path.basename(os.fsdecode(path)))[1])


class Interleavings(RuleBasedStateMachine):
    """Every file has audio of its own, and carries its number in its name."""

    def __init__(self, open_database=None):
        super().__init__()
        self.stack = ExitStack()
        self.top = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.rig = Rig(open_database or self.open_sqlite, Settings(data_dir=self.top / "data"))
        self.numbers = count()
        self.existed, self.doomed, self.moved = set(), set(), set()
        self.scans, self.deletions, self.trashings = [], {}, []
        self.roots = [self.top / "a", self.top / "b"]
        for root in self.roots:
            self.rig.register(root)
            (root / "notes.txt").touch()
        for place in range(6):
            self.add_file(place)
        for library_id in self.libraries():
            self.rig.scan(library_id)

    def open_sqlite(self, source):
        database = self.stack.enter_context(closing(SqliteDatabase(self.top / f"{source}.db")))
        database._writer.execute("PRAGMA synchronous = OFF")
        return database

    def libraries(self):
        return [entry.id for entry in sorted(self.rig.library.libraries(), key=lambda entry: entry.state.root)]

    def library(self, choice):
        return self.libraries()[choice % len(self.libraries())]

    def folder(self, place):
        return self.roots[place % 2] / f"folder{place % 3}"

    def on_disk(self):
        return {number_of(path): path for path in self.top.rglob("*.wav")}

    def entries(self):
        return [file for id in self.libraries() for file in self.rig.ask(ListFiles(id, None, 1000)).files]

    def tracks(self):
        tracks = map(self.rig.track, self.rig.catalog.track_ids("default"))
        return sorted(tracks, key=lambda track: number_of(track.file.path))

    @rule(place=pick)
    def add_file(self, place):
        self.existed.add(number := next(self.numbers))
        noise(self.folder(place) / f"n{number}.wav")

    @rule(choice=pick, place=pick)
    def move_file(self, choice, place):
        if files := sorted(item for item in self.on_disk().items() if not UNTOUCHED & set(item[1].parts)):
            number, path = files[choice % len(files)]
            self.folder(place).mkdir(exist_ok=True)
            path.rename(self.folder(place) / path.name)
            self.moved.add(number)

    @rule()
    def upload(self):
        number = next(self.numbers)
        source = noise(self.top / f"n{number}.source")
        with suppress(Refusal):
            self.rig.upload(source, f"n{number}.wav")
            self.existed.add(number)

    @rule(choice=pick, force=st.booleans())
    def start_scan(self, choice, force):
        with suppress(Refusal):
            self.rig.ask(ScanLibrary(self.library(choice), ScanMode.FORCE if force else ScanMode.IMPORT, queue=False))
        self.scans.append(SteppedScan(self.rig, self.library(choice)))

    @precondition(lambda self: any(not scan.ended for scan in self.scans))
    @rule(choice=pick, times=st.sampled_from([1, 3, 8, 50]))
    def step_scan(self, choice, times):
        running = [scan for scan in self.scans if not scan.ended]
        for _ in range(times):
            running[choice % len(running)].step()

    @rule(choices=st.lists(pick, min_size=1, max_size=3), files=st.booleans(), phase=st.sampled_from(Phase))
    def start_deletion(self, choices, files, phase):
        if tracks := self.tracks():
            chosen = {(track := tracks[choice % len(tracks)]).id: number_of(track.file.path) for choice in choices}
            with suppress(Refusal):
                id = self.rig.start_deletion(Selection(track_ids=tuple(chosen)), files)
                self.deletions[id] = chosen
                self.doomed.update(chosen.values() if files else ())
                self.rig.advance_to(id, phase)

    @rule(choices=st.lists(pick, min_size=1, max_size=3), phase=st.sampled_from(Phase))
    def start_trashing(self, choices, phase):
        if tracks := self.tracks():
            ids = tuple({tracks[choice % len(tracks)].id: None for choice in choices})
            with suppress(Refusal):
                self.trashings.append(self.rig.start_deletion(Selection(track_ids=ids), trash=True))
                self.rig.advance_to(self.trashings[-1], phase)

    @precondition(lambda self: self.trashings)
    @rule()
    def stop_trashing(self):
        self.rig.ask(StopDeletion(self.trashings[-1]))

    @precondition(lambda self: self.trashings)
    @rule()
    def restore_trashed(self):
        """Only when every library is free, since the task would wait for a claim."""
        if not any(claims.holder(self.rig.library, library) for library in self.rig.library.libraries()):
            self.rig.ask(RestoreEntries(tuple(file.id for file in self.entries() if file.trashed)))
            TaskRunner(self.rig.library, trash.TASKS).run_waiting()

    @rule()
    def catalog_follows(self):
        self.rig.deliver(Source.CATALOG, Source.LIBRARY)

    @rule()
    def library_follows(self):
        self.rig.deliver(Source.LIBRARY, Source.CATALOG)

    @precondition(lambda self: self.deletions or self.trashings)
    @rule()
    def step_deletions(self):
        self.rig.step_deletions()

    @precondition(lambda self: self.deletions)
    @rule()
    def stop_deletion(self):
        self.rig.ask(StopDeletion(list(self.deletions)[-1]))

    @rule(choice=pick)
    def force_release(self, choice):
        self.rig.ask(ReleaseClaim(self.library(choice)))

    @rule(noticed=st.booleans())
    def leases_lapse(self, noticed):
        self.rig.now += claims.LEASE_SECONDS + 1
        if noticed:
            service.maintain(self.rig.library)

    @rule()
    def crash(self):
        """In the middle of a deletion's next transaction, if there is one: after its unlink, and before its commit."""

        def die(*_):
            raise Crash

        with pytest.MonkeyPatch.context() as patch, suppress(Crash):
            patch.setattr(claims, "save_deletion", die)
            self.rig.step_deletions()
        for running in self.scans:
            running.kill()
        service.take_over(self.rig.library)
        self.scans = [SteppedScan(self.rig, library_id) for library_id in self.libraries()]

    @invariant()
    def no_available_track_lacks_its_file(self):
        for track in self.tracks():
            if track.available and number_of(track.file.path) not in self.moved:
                assert os.path.exists(os.path.join(self.rig.state(track.file.library_id).root, track.file.path))

    @invariant()
    def no_file_outside_a_request_is_unlinked(self):
        assert self.existed - self.on_disk().keys() <= self.doomed

    @invariant()
    def no_deleted_track_is_back_unless_its_file_was_left(self):
        live = {number_of(track.file.path): track.id for track in self.tracks()}
        for id, chosen in self.deletions.items():
            deletion = self.rig.deletion(id)
            if deletion.phase >= Phase.UNLINKING and not deletion.refusal:
                left = {
                    t.id
                    for t, handled in zip(deletion.targets, deletion.outcomes, strict=False)
                    if handled.outcome == "left"
                }
                for track_id, number in chosen.items():
                    assert live.get(number) != track_id
                    assert number not in live or track_id in left or number in self.moved

    def teardown(self):
        """Once everything has run out, no claim is held, and each file is one track, one exclusion or in the trash."""
        with self.stack:
            for running in self.scans:
                running.kill()
            service.take_over(self.rig.library)
            self.rig.run_deletions()
            for library_id in self.libraries():
                self.rig.run_scan(library_id)
            for library_id in self.libraries() * 2:
                self.rig.scan(library_id)
            assert not any(self.rig.state(library_id).claim for library_id in self.libraries())
            present = [file for file in self.entries() if file.state == "imported" or file.trashed]
            assert sorted(number_of(file.path) for file in present) == sorted(self.on_disk())
            assert {file.id for file in present if not file.excluded} == {t.id for t in self.tracks() if t.available}
            self.no_deleted_track_is_back_unless_its_file_was_left()


@pytest.fixture(autouse=True)
def smallest_steps(monkeypatch):
    fenced = scan.Scanner._fenced

    @contextmanager
    def pausing(scanner):
        if isinstance(thread := threading.current_thread(), SteppedScan):
            thread.pause()
        with fenced(scanner):
            yield

    monkeypatch.setattr(scan.Scanner, "_fenced", pausing)
    monkeypatch.setattr(scan, "COMMIT_SECONDS", -1)
    monkeypatch.setattr(steps, "UNLINK_SECONDS", 0)
    monkeypatch.setattr(uploading, "CLAIM_WAIT_SECONDS", 0)


def run(machine, examples):
    options = hypothesis.settings(
        max_examples=examples,
        stateful_step_count=40,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    run_state_machine_as_test(machine, settings=options)


def test_no_order_of_steps_loses_a_file_or_brings_a_track_back():
    run(Interleavings, int(os.environ.get("INTERLEAVINGS", 40)))


@pytest.mark.servers
def test_the_same_holds_on_postgresql(postgres_database):
    runs = count()

    def machine():
        number = next(runs)
        return Interleavings(lambda source: postgres_database(f"{source}{number}"))

    run(machine, 4)
