"""A write that is killed, stopped or failed at any step leaves the old file or the new one, and can be undone."""

import errno
import itertools
import multiprocessing
import os
import signal

import pytest

from slipmat_shared.contracts.libraries import ScanCounts, ScanLibrary
from slipmat_shared.contracts.tag_writing import PreviewTagWrite, RestoreTags, StopTagWrite, WriteOptions, WriteTags
from slipmat_shared.contracts.track_commands import EditTrack
from slipmat_shared.contracts.tracks import Details
from tests.library.rig import refusal
from tests.tidying import killing
from tests.tidying.killing import before_step, run_tasks, started


class Song:
    """One file, whose title has been edited."""

    def __init__(self, settings, music):
        self.music, self.path = music, music / "a.wav"
        with started(settings) as rig:
            self.library_id = rig.imported(music, "a.wav")
            rig.ask(EditTrack(rig.ids()["a.wav"], None, Details(title="New")))
            self.old = self.path.read_bytes()
            action = self.start_write(rig)
            run_tasks(rig)
            self.new = self.path.read_bytes()
            self.undo(rig, action)
        assert self.new != self.old

    def start_write(self, rig):
        """Returns its operation's id, which without a signed-in person is also its action's."""
        (plan,) = rig.ask(PreviewTagWrite([rig.tracks()["a.wav"]], WriteOptions()))
        return rig.ask(WriteTags({plan.track_id: plan.digest}, WriteOptions()))

    def undo(self, rig, action):
        # A write that never reached the file has nothing to put back.
        assert refusal(rig.ask, RestoreTags(action)) in (None, (409, "not_undoable"))
        run_tasks(rig)
        assert self.path.read_bytes() == self.old

    def check_settled(self, rig):
        assert os.listdir(self.music) == ["a.wav"]
        assert rig.state(self.library_id).claim is None
        assert rig.scan(self.library_id).counts == ScanCounts()
        assert rig.tracks()["a.wav"].tags.details.title == ("New" if self.path.read_bytes() == self.new else "a")


@pytest.fixture
def song(settings, music):
    return Song(settings, music)


@pytest.mark.parametrize("then", ["resumed", "stopped"])
def test_a_kill_at_any_step(settings, song, then):
    processes, found = multiprocessing.get_context("forkserver"), set()
    processes.set_forkserver_preload([killing.__name__])
    for step in itertools.count():
        with started(settings) as rig:
            operation = song.start_write(rig)
        process = processes.Process(target=killing.run_until_step, args=(settings, step))
        process.start()
        process.join()
        if process.exitcode == 0:
            break
        assert process.exitcode == -signal.SIGKILL
        found.add(at_the_kill := song.path.read_bytes())
        with started(settings) as rig:
            if then == "stopped":
                refusal(rig.ask, StopTagWrite(operation))
            run_tasks(rig)
            assert song.path.read_bytes() == (song.new if then == "resumed" else at_the_kill)
            song.check_settled(rig)
            song.undo(rig, operation)
    assert found == {song.old, song.new}


def test_a_full_disk_at_any_step_of_replacing_the_file(settings, song):
    def fail():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    found = set()
    with started(settings) as rig:
        for step in range(7):
            operation = song.start_write(rig)
            with before_step(step, fail):
                run_tasks(rig)
            found.add(song.path.read_bytes())
            song.check_settled(rig)
            song.undo(rig, operation)
    assert found == {song.old, song.new}


def test_a_write_holds_the_claim_and_never_replaces_a_file_that_changes_under_it(settings, song):
    def interfere():
        assert refusal(rig.ask, ScanLibrary(song.library_id, queue=False)) == (409, "library_busy")
        song.path.write_bytes(song.old + b"theirs")

    with started(settings) as rig:
        song.start_write(rig)
        with before_step(3, interfere):
            run_tasks(rig)
    assert song.path.read_bytes() == song.old + b"theirs"
    assert os.listdir(song.music) == ["a.wav"]
