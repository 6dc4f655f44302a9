"""A stick is copied just before each step that changes what is on it, as if it had been pulled there."""

import os
import shutil
import threading

import pytest

from slipmat_exchange.stick.files import StickFiles
from slipmat_formats.stick.pdb import read_pdb
from slipmat_formats.stick.places import PDB, Stick
from slipmat_formats.stick.verify.run import verify
from slipmat_shared.errors import Refusal
from tests.support.audio import write_tone


def pulled_at_every_step(dj, monkeypatch, export):
    copies, lock = [], threading.Lock()

    def watched(change):
        def step(path, *arguments, **options):
            if not str(path).startswith(str(dj.out)) or not os.path.exists(path):
                return change(path, *arguments, **options)
            with lock:
                copy = dj.out.with_name("pulled") / str(len(copies)) / dj.out.name
                copies.append(shutil.copytree(dj.out, copy, ignore=shutil.ignore_patterns("*-drafts")))
                return change(path, *arguments, **options)

        return step

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(os, name, watched(getattr(os, name)))
        export()
    return copies


def test_a_pulled_stick_holds_the_old_library_or_the_new_and_the_next_export_finishes_it(dj, monkeypatch):
    dj.add("stays.mp3", "leaves.wav", "replaced.wav", "joins.flac")
    dj.prepare("stays.mp3", cues=[{"seconds": 1, "pad": 0}])
    dj.write("stays.mp3", "leaves.wav", "replaced.wav")
    dj.play("leaves", "stays")
    old = dj.library()
    dj.prepare("stays.mp3", cues=[{"seconds": 2, "pad": 0}, {"seconds": 2.5}])
    write_tone(dj.music / "replaced.wav", 9, 1, title="replaced", artist="Moss", album="Tides")
    dj.scan()
    this_week = ("stays.mp3", "replaced.wav", "joins.flac")

    copies = pulled_at_every_step(dj, monkeypatch, lambda: dj.write(*this_week))

    new = dj.library()
    libraries = [read_pdb(Stick(copy).database(PDB)) for copy in copies]
    switch = libraries.index(new)
    assert libraries == [old] * switch + [new] * (len(copies) - switch)
    assert switch > 10
    assert [verify(copy).faults for copy in copies] == [[]] * len(copies)
    for dj.out in (copies[1], *copies[switch - 3 : switch + 2]):
        assert dj.write(*this_week)["verification"]["counts"] == {}
        assert dj.cues("stays.mp3") == [(0, 2, ""), (None, 2.5, "")]
        assert dj.gigs() == [["Moss - leaves", "Moss - stays"]]
        assert len([path for path in dj.out.glob("*/*/*/**/*") if path.is_file()]) == 3 * 4


def test_a_first_export_that_was_pulled_goes_on_where_it_stopped(dj, monkeypatch):
    dj.add("a.wav", "b.wav")
    copies = pulled_at_every_step(dj, monkeypatch, dj.write)
    dj.out = [copy for copy in copies if not Stick.find(copy)][-1]
    assert dj.write()["summary"]["unchanged"] == 2


@pytest.mark.parametrize("step", ["begin", "record", "compact"])
def test_nothing_is_written_where_a_pulled_stick_was(dj, monkeypatch, step):
    dj.add("a.wav")
    dj.out.mkdir()
    real = getattr(StickFiles, step)

    def pulled(files, argument):
        dj.out.rename(dj.out.with_name("in a pocket"))
        real(files, argument)

    monkeypatch.setattr(StickFiles, step, pulled)
    with pytest.raises(Refusal, match="The stick is no longer at"):
        dj.write()
    assert not dj.out.exists()
