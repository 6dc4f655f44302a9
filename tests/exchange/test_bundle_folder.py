"""Exporting to a folder that has been used before, and exports that go wrong."""

import errno
import os
import shutil

import pytest

from slipmat_exchange.destinations import archive, folder
from slipmat_exchange.exporting import aiff
from slipmat_shared.errors import Refusal
from tests.exchange.dj import files_in
from tests.support.audio import write_tone

A, B = "Contents/Unknown artist/a.mp3", "Contents/Unknown artist/b.aiff"


@pytest.fixture
def dj(dj):
    for seed, name in enumerate(("a.mp3", "b.ogg", "c.wav")):
        write_tone(dj.music / name, seed, 1)
    dj.scan()
    return dj


def counts(report):
    kinds = ("copied", "converted", "unchanged", "removed", "set_aside", "left_out")
    return {kind: report["summary"][kind] for kind in kinds if report["summary"][kind]}


def refusal_of(export, **options):
    with pytest.raises(Refusal) as refused:
        export(**options)
    return refused.value.reason


def crash(*_):
    os.abort()


def test_a_second_export_copies_only_what_changed(dj):
    assert counts(dj.export()) == {"copied": 2, "converted": 1}
    written = [(dj.out / name).stat().st_ctime_ns for name in (A, B)]
    write_tone(dj.music / "c.wav", 9, 1)
    dj.scan()
    dj.prepare("a.mp3", cues=[{"seconds": 0.5}])
    assert counts(dj.export()) == {"copied": 1, "unchanged": 2}
    assert [(dj.out / name).stat().st_ctime_ns for name in (A, B)] == written
    assert dj.exported()[dj.out / A].find("POSITION_MARK") is not None


def test_only_files_that_slipmat_wrote_are_removed_or_replaced(dj):
    theirs = {"contents/unknown ARTIST/A.MP3": b"mine", "tracks.csv": b"mine", "Playlists/x.m3u8": b"mine"}
    for name, content in theirs.items():
        (dj.out / name).parent.mkdir(parents=True, exist_ok=True)
        (dj.out / name).write_bytes(content)
    dj.export()
    a, b, c = dj.exported()
    assert a.name == "a (2).mp3"
    b.write_bytes(b"edited")
    assert counts(dj.export(track_ids=[dj.ids["a.mp3"]])) == {"unchanged": 1, "removed": 1}
    assert (b.read_bytes(), c.exists()) == (b"edited", False)
    assert files_in(dj.out).items() >= theirs.items()


def test_a_copy_that_was_changed_is_set_aside_and_made_again(dj):
    dj.export()
    sound = (dj.out / A).read_bytes()
    (dj.out / A).write_bytes(changed := sound[:-1] + bytes([sound[-1] ^ 1]))
    assert counts(dj.export()) == {"copied": 1, "unchanged": 2, "set_aside": 1}
    assert ((dj.out / A).read_bytes(), (dj.out / "Set aside/a.mp3").read_bytes()) == (sound, changed)


def test_links_in_the_folder_are_not_followed(dj):
    dj.out.mkdir()
    (dj.out / "Contents").symlink_to(elsewhere := dj.out.with_name("elsewhere"))
    elsewhere.mkdir()
    dj.export()
    assert counts(dj.export()) == {"unchanged": 3}
    assert not files_in(elsewhere)


def test_someone_elses_collection_and_a_library_are_refused(dj):
    dj.out.mkdir()
    (dj.out / "rekordbox.xml").write_text("mine")
    assert refusal_of(dj.export) == "folder_in_use"
    assert files_in(dj.out) == {"rekordbox.xml": b"mine"}
    assert refusal_of(dj.export, folder=str(dj.music / "bundle")) == "inside_library"


def test_a_missing_track_is_left_out_and_its_earlier_copy_kept(dj):
    dj.export()
    (dj.music / "a.mp3").unlink()
    report = dj.export()
    assert [track["path"] for track in report["left_out"]] == ["a.mp3"]
    assert report["readiness"]["summary"]["verdict"] == "fails"
    assert (dj.out / A).exists()
    assert dj.out / A not in dj.exported()


@pytest.mark.parametrize("as_zip", [False, True])
def test_a_track_that_vanishes_during_the_export_is_left_out(dj, monkeypatch, as_zip):
    def vanish(*_):
        for name in ("a.mp3", "b.ogg"):
            (dj.music / name).unlink()

    monkeypatch.setattr(archive if as_zip else folder, "require_room", vanish)
    report = dj.export(**{"folder": None, "base_path": "/Set"} if as_zip else {})
    assert counts(report) == {"copied": 1, "left_out": 2}
    assert {track["findings"][0]["code"] for track in report["left_out"]} == {"missing"}


def test_the_data_folder_is_refused_by_any_name(dj, settings, tmp_path):
    (tmp_path / "link").symlink_to(settings.data_dir)
    for path in (settings.data_dir, settings.data_dir / "cache/set", tmp_path / "link/set"):
        assert refusal_of(dj.export, folder=str(path)) == "inside_data_folder"


def test_a_library_that_is_offline_leaves_the_last_bundle_alone(dj):
    dj.export()
    before = files_in(dj.out)
    shutil.rmtree(dj.music)
    assert refusal_of(dj.export) == "nothing_to_export"
    assert files_in(dj.out) == before


def test_a_link_that_leads_out_of_the_library_is_not_exported(dj, tmp_path):
    (dj.music / "a.mp3").symlink_to((dj.music / "a.mp3").rename(tmp_path / "outside.mp3"))
    assert dj.export()["left_out"][0]["findings"][0]["code"] == "unreadable"


def test_a_grid_is_not_exported_onto_other_audio(dj):
    dj.prepare("a.mp3", cues=[{"seconds": 0.5}])
    write_tone(dj.music / "a.mp3", 9, 2)
    dj.export()
    assert dj.exported()[dj.out / A].find("POSITION_MARK") is None


def test_a_decoder_crash_costs_one_track(dj, monkeypatch):
    monkeypatch.setattr(aiff, "convert", crash)
    report = dj.export()
    assert counts(report) == {"copied": 2, "left_out": 1}
    assert "crashed" in report["left_out"][0]["findings"][0]["reason"]


@pytest.mark.parametrize("room_for_files", [1, 4])
def test_a_full_disk_leaves_nothing_that_looks_complete(dj, monkeypatch, room_for_files):
    dj.crate("Set", "a.mp3")
    room = iter(range(room_for_files))

    def flush(file):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(folder, "flush_to_disk", flush)
        assert refusal_of(dj.export) == "disk_full"
    left = [name for name in files_in(dj.out) if not name.startswith(".slipmat-bundle")]
    assert [name.partition("/")[0] for name in left] == ["Contents"] * min(room_for_files, 3)
    assert counts(dj.export())["unchanged"] == len(left)


def test_a_bundle_that_cannot_fit_is_refused_before_it_starts(dj, monkeypatch):
    usage = shutil.disk_usage(dj.music)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert refusal_of(dj.export) == "disk_full"
    assert not dj.out.exists()


@pytest.mark.parametrize("as_zip", [False, True])
def test_a_disk_that_garbles_what_is_written_fails_the_export(dj, monkeypatch, settings, as_zip):
    def garble(file, *_):
        file.flush()
        os.pwrite(file.fileno(), b"garbled", 1000)

    monkeypatch.setattr(archive if as_zip else folder, "flush_to_disk", garble)
    assert refusal_of(dj.export, **{"folder": None, "base_path": "/Set"} if as_zip else {}) == "verification_failed"
    assert not (dj.out / "rekordbox.xml").exists()
    assert not list(settings.data_dir.rglob("*.zip"))
