import errno
import os
import shutil
from contextlib import contextmanager

import mediafile
import pytest
from msgspec.structs import replace

from slipmat_library import service
from slipmat_library.reading import worker
from slipmat_shared.contracts.crates import CreateCrate
from slipmat_shared.contracts.libraries import (
    CancelScan,
    ChangeLibrary,
    RemoveLibrary,
    ScanCounts,
    ScanLibrary,
    ScanMode,
)
from slipmat_shared.contracts.track_commands import EditTrack, RestoreWork
from slipmat_shared.contracts.tracks import Details
from tests.library.rig import noise
from tests.support.audio import write_tone


@contextmanager
def denied(module, name, path):
    """Permissions do not stop root, which tests may run as."""
    real = getattr(module, name)

    def refuse(target):
        if os.path.normpath(os.fsencode(target)) == bytes(path):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, name, refuse)
        yield


def retag(path, **tags):
    file = mediafile.MediaFile(path)
    file.update(tags)
    file.save()


def test_registering_scans_nothing(rig, music):
    noise(music / "a.wav")
    library = rig.register(music)
    rig.watch()
    assert (rig.state(library).claim, rig.state(library).scan, rig.files(library)) == (None, None, {})


def test_an_unchanged_library_opens_no_file_and_saves_no_event_for_one(rig, music):
    (music / "junk.mp3").write_bytes(b"junk")
    library = rig.imported(music, "a.wav", "x/b.wav", "x/y/c.wav")
    before = rig.library.head()
    rig.library.index.in_folder = None  # nor does it load a folder's entries
    assert rig.scan(library).counts == ScanCounts()
    assert rig.readers.opened == []
    assert not [entry for entry in rig.library.read_log(before).entries if "files" in entry.topic]


def test_only_what_changed_is_opened_unless_forced(rig, music):
    library = rig.imported(music, "a.wav", "b.wav")
    noise(music / "c.wav")
    assert (rig.scan(library).counts, rig.readers.opened) == (ScanCounts(new=1), [b"c.wav"])
    assert (rig.scan(library, ScanMode.FORCE).counts, len(rig.readers.opened)) == (ScanCounts(), 3)


def test_a_bad_file_gets_a_reason_and_stops_nothing(rig, music):
    (music / "b.mp3").write_bytes(b"not audio" * 99)
    (music / "empty.wav").touch()
    os.mkfifo(music / "pipe.wav")
    library = rig.imported(music, "a.wav", "c.wav")
    problems = {problem.path: problem.detail for problem in rig.state(library).scan.problems}
    assert (set(rig.tracks()), set(problems)) == ({"a.wav", "c.wav"}, {"b.mp3", "empty.wav"})
    assert problems["empty.wav"] == "The file is empty."
    noise(music / "empty.wav")
    (music / "b.mp3").unlink()
    assert rig.scan(library).counts == ScanCounts(new=1)
    assert set(rig.files(library)) == {"a.wav", "c.wav", "empty.wav"}


def test_housekeeping_files_are_neither_tracks_nor_failures(rig, music):
    for name in ("._a.mp3", "@eaDir/a.wav", ".Trashes/a.wav", "$RECYCLE.BIN/a.wav", "Thumbs.db", "notes.txt", "mp3"):
        noise(music / name)
    library = rig.imported(music, "TRACK.WAV", "...And Justice/...one.wav")
    assert set(rig.files(library)) == {"TRACK.WAV", "...And Justice/...one.wav"}
    assert rig.state(library).scan.problems == ()


def test_a_name_that_is_not_utf8_imports(rig, music):
    name = os.fsdecode(b"caf\xe9.wav")
    noise(music / name, seed=1)
    rig.imported(music, "a.wav", "z.wav")
    assert set(rig.tracks()) == {"a.wav", name, "z.wav"}


def test_links_count_each_file_once_and_never_leave_the_root(rig, music, tmp_path):
    noise(music / "album/a.wav")
    (music / "album/up").symlink_to("..")
    (music / "twice.wav").symlink_to("album/a.wav")
    (music / "loop.wav").symlink_to("loop.wav")
    (music / "out.wav").symlink_to(noise(tmp_path / "elsewhere/secret.wav"))
    (music / "outside").symlink_to(tmp_path / "elsewhere")
    (music / "annexed.wav").symlink_to(noise(music / ".annex/object"))
    library = rig.imported(music)
    assert set(rig.tracks()) == {"album/a.wav", "annexed.wav"}
    assert {problem.path for problem in rig.state(library).scan.problems} == {"out.wav", "outside"}


def test_the_data_folder_is_scanned_only_where_it_is_named(rig, tmp_path, settings):
    noise(settings.data_dir / "demo/demo.wav")
    rig.imported(tmp_path, "a.wav")
    assert set(rig.tracks()) == {"a.wav"}
    rig.imported(settings.data_dir / "demo")
    assert set(rig.tracks()) == {"a.wav", "demo.wav"}


def test_a_share_that_goes_offline_loses_nothing(rig, music, tmp_path):
    library = rig.imported(music, "a.wav", "x/b.wav")
    before = rig.tracks()
    music.rename(tmp_path / "away")
    assert rig.scan(library).reason == "root_unavailable"
    music.mkdir()
    assert rig.scan(library).reason == "root_unavailable"
    assert (rig.state(library).offline, rig.tracks()) == (True, before)
    (tmp_path / "away").rename(music)
    assert rig.scan(library).status == "completed"
    assert (rig.state(library).offline, rig.tracks(), rig.readers.opened) == (False, before, [])


def test_a_forced_scan_believes_an_empty_root(rig, music):
    library = rig.imported(music, "a.wav")
    (music / "a.wav").unlink()
    assert rig.scan(library, ScanMode.FORCE).counts == ScanCounts(missing=1)


def test_a_root_that_vanishes_during_a_scan_marks_nothing_missing(rig, music, tmp_path):
    library = rig.imported(music, "a.wav", "b.wav")
    (music / "a.wav").rename(music / "c.wav")
    rig.readers.before_each = lambda _: music.rename(tmp_path / "away")
    assert rig.scan(library).reason == "root_unavailable"
    assert set(rig.ids()) == {"a.wav", "b.wav"}


def test_an_unreadable_folder_is_reported_and_its_tracks_stay(rig, music):
    library = rig.imported(music, "a.wav", "x/b.wav", "x/y/c.wav")
    before = rig.tracks()
    with denied(os, "scandir", music / "x"):
        assert [problem.path for problem in rig.scan(library).problems] == ["x"]
    assert rig.tracks() == before


def test_a_file_that_could_not_be_opened_is_tried_again(rig, music):
    with denied(worker, "open_file", music / "a.wav"):
        library = rig.imported(music, "a.wav", "b.wav")
    assert rig.files(library) == {"a.wav": "unreadable", "b.wav": "imported"}
    assert (rig.scan(library).counts, rig.readers.opened) == (ScanCounts(new=1), [b"a.wav"])


def test_a_file_that_is_gone_when_read_creates_nothing(rig, music):
    rig.readers.before_each = lambda task: task.path == b"a.wav" and (music / "a.wav").unlink()
    library = rig.imported(music, "a.wav", "b.wav")
    assert (set(rig.tracks()), set(rig.files(library))) == ({"b.wav"}, {"b.wav"})


def test_a_missing_track_keeps_its_work_and_returns(rig, music, tmp_path):
    library = rig.imported(music, "x/a.wav", "b.wav")
    track = rig.review("x/a.wav")
    crate = rig.ask(CreateCrate("Set", track_ids=(track.id,)))
    job = rig.job(track.id)
    (music / "x").rename(tmp_path / "x")
    assert rig.scan(library).counts == ScanCounts(missing=1)
    assert rig.track(track.id) == replace(track, available=False)
    assert rig.catalog.crate("default", crate.id).state.track_ids == (track.id,)
    (tmp_path / "x").rename(music / "x")
    assert rig.scan(library).counts == ScanCounts(returned=1)
    assert (rig.track(track.id), rig.job(track.id).id) == (track, job.id)


@pytest.mark.parametrize("noticed_missing", [False, True])
def test_a_renamed_moved_and_retagged_file_is_the_same_track(rig, music, tmp_path, noticed_missing):
    write_tone(music / "m/a.mp3", seconds=1, title="Old")
    library = rig.imported(music, "other.wav")
    reviewed = rig.review("m/a.mp3")
    (music / "m/a.mp3").rename(tmp_path / "a.mp3")
    if noticed_missing:
        rig.scan(library)
    (music / "b").mkdir()
    retag((tmp_path / "a.mp3").rename(music / "b/new.mp3"), title="New")
    assert rig.scan(library).counts == ScanCounts(moved=1)
    track = rig.tracks()["b/new.mp3"]
    assert (track.id, track.approval, track.details.title) == (reviewed.id, reviewed.approval, "New")


@pytest.mark.parametrize(
    "renames",
    [
        {"1.wav": "2.wav", "2.wav": "1.wav"},
        {"1.wav": "2.wav", "2.wav": "3.wav", "3.wav": "4.wav"},
        {"1.wav": "0.wav", "2.wav": "1.wav", "3.wav": "2.wav"},
    ],
)
def test_files_that_take_each_others_names_keep_their_tracks(rig, music, renames):
    for number in (1, 2, 3):
        noise(music / f"{number}.wav", frames=2000 + number)
    library, before = rig.imported(music), rig.ids()
    contents = {new: (music / old).read_bytes() for old, new in renames.items()}
    for old in renames:
        (music / old).unlink()
    for new, content in contents.items():
        (music / new).write_bytes(content)
    assert rig.scan(library).counts == ScanCounts(moved=len(renames))
    assert rig.ids() == {renames.get(path, path): id for path, id in before.items()}


def test_a_file_moved_over_another_leaves_that_one_missing(rig, music):
    noise(music / "a.wav", frames=3000)
    library, before = rig.imported(music, "b.wav"), rig.ids()
    (music / "a.wav").rename(music / "b.wav")
    assert rig.scan(library).counts == ScanCounts(moved=1, missing=1)
    assert rig.ids() == {"b.wav": before["a.wav"]}
    assert rig.scan(library, ScanMode.FORCE).counts == ScanCounts()


def test_a_copy_is_a_track_of_its_own_and_duplicates_move_apart(rig, music):
    library = rig.imported(music, "x/a.wav")
    original = rig.ids()["x/a.wav"]
    shutil.copy(music / "x/a.wav", music / "x/b.wav")
    assert rig.scan(library).counts == ScanCounts(new=1)
    copy = rig.ids()["x/b.wav"]
    (music / "x").rename(music / "y")
    rig.scan(library)
    assert rig.ids() == {"y/a.wav": original, "y/b.wav": copy}


def test_a_file_moved_to_another_library_is_the_same_track(rig, tmp_path):
    inbox, kept = rig.imported(tmp_path / "inbox", "a.wav"), rig.imported(tmp_path / "kept")
    id = rig.ids()["a.wav"]
    (tmp_path / "inbox/a.wav").rename(tmp_path / "kept/a.wav")
    assert rig.scan(kept).counts == ScanCounts(moved=1)
    assert rig.state(inbox).totals.imported == 0
    assert rig.scan(inbox).counts == ScanCounts()
    assert (rig.track(id).file.library_id, rig.track(id).available) == (kept, True)


def test_a_copy_never_takes_the_track_of_an_offline_library_or_another_workspace(rig, tmp_path):
    rig.imported(tmp_path / "share", "a.wav")
    shutil.rmtree(tmp_path / "share")
    theirs = rig.register(tmp_path / "theirs", workspace="other")
    noise(tmp_path / "theirs/a.wav")
    rig.scan(theirs)
    (tmp_path / "theirs/a.wav").unlink()
    rig.scan(theirs, ScanMode.FORCE)
    assert rig.state(rig.imported(tmp_path / "local", "a.wav")).scan.counts == ScanCounts(new=1)


def test_a_library_on_a_new_disk_keeps_its_ids_and_jobs(rig, music, tmp_path):
    library = rig.imported(music, "a.wav", "x/b.wav")
    before = {path: (id, rig.job(id)) for path, id in rig.ids().items()}
    shutil.copytree(music, tmp_path / "disk", copy_function=shutil.copy)
    shutil.rmtree(music)
    rig.ask(ChangeLibrary(library, path=bytes(tmp_path / "disk")))
    rig.scan(library)
    assert {path: (id, rig.job(id)) for path, id in rig.ids().items()} == before


def test_a_folder_that_is_removed_and_registered_again_has_its_work_back(rig, music):
    library = rig.imported(music, "a.wav")
    reviewed = rig.review("a.wav")
    rig.ask(RemoveLibrary(library))
    rig.settle()
    assert (rig.tracks(), (music / "a.wav").exists()) == ({}, True)
    rig.imported(music)
    assert (rig.tracks()["a.wav"].id, rig.tracks()["a.wav"].approval) == (reviewed.id, reviewed.approval)


def test_new_audio_at_an_old_path_shelves_the_review_and_is_analysed_again(rig, music):
    library = rig.imported(music, "a.wav")
    rig.run_job(rig.ids()["a.wav"])
    reviewed = rig.review("a.wav", bpm=125)
    noise(music / "a.wav", seed=2, frames=2100)
    assert rig.scan(library).counts == ScanCounts(changed=1)
    track = rig.track(reviewed.id)
    assert track.revision > reviewed.revision
    assert (track.review, track.shown.bpm, rig.job(track.id).state) == ("needs_review", None, "queued")
    assert rig.ask(RestoreWork(track.id, track.revision, track.shelved[0].revision)).shown.bpm == 125


def test_tags_never_overwrite_an_edit(rig, music):
    path = write_tone(music / "a.flac", seconds=1, title="Tagged", artist="Old")
    library = rig.imported(music)
    rig.ask(EditTrack(rig.ids()["a.flac"], None, Details(title="Mine")))
    retag(path, title="Retagged", artist="New")
    rig.scan(library)
    details = rig.tracks()["a.flac"].details
    assert (details.title, details.artist) == ("Mine", "New")


def test_an_inventory_is_backlog_until_it_is_imported(rig, music, settings):
    rig.library.settings = replace(settings, rescan_minutes=1)
    library = rig.register(noise(music / "a.wav").parent)
    noise(music / "b.wav")
    rig.scan(library, ScanMode.INVENTORY)
    rig.now += 3600
    rig.watch()
    assert (rig.state(library).totals.pending, rig.state(library).claim) == (2, None)
    assert (rig.tracks(), rig.readers.opened) == ({}, [])
    (music / "b.wav").unlink()
    assert rig.scan(library).counts == ScanCounts(new=1)
    assert (rig.files(library), set(rig.ids())) == ({"a.wav": "imported"}, {"a.wav"})


def test_libraries_are_rescanned_by_the_clock(rig, music, settings):
    rig.library.settings = replace(settings, rescan_minutes=10)
    library = rig.imported(music, "a.wav")
    rig.wait(3600)
    noise(music / "b.wav")
    for seconds, due in ((599, False), (2, True)):
        rig.now += seconds
        rig.watch()
        assert bool(rig.state(library).claim) == due


def test_a_cancelled_scan_stays_cancelled(rig, music, settings):
    rig.library.settings = replace(settings, rescan_minutes=1)
    library = rig.register(noise(music / "a.wav").parent)
    rig.readers.before_each = lambda _: rig.ask(CancelScan(library))
    assert rig.scan(library).reason == "cancelled"
    service.take_over(rig.library)
    rig.now += 3600
    rig.watch()
    assert (rig.state(library).claim, rig.state(library).scan.status, rig.tracks()) == (None, "failed", {})


def test_a_file_that_is_still_being_written_is_picked_up_unasked(rig, music):
    whole = noise(music / "a.wav", frames=16_000).read_bytes()
    (music / "a.wav").write_bytes(whole[:8000])
    rig.readers.before_each = lambda _: (music / "a.wav").write_bytes(whole)
    library = rig.register(music)
    recorded = rig.scan(library)
    assert (recorded.counts, rig.tracks()) == (ScanCounts(still_arriving=1), {})
    rig.readers.before_each = lambda _: None
    for arrives in ("a.wav", "next/b.wav"):
        if arrives != "a.wav":
            noise(music / arrives, frames=16_000)
        rig.wait()
        assert rig.tracks()[arrives].duration_seconds == 2
    rig.wait()
    assert (rig.state(library).scan, rig.state(library).claim) == (recorded, None)


def test_a_follow_up_gives_way_to_a_person(rig, music):
    library = rig.imported(music, "a.wav")
    noise(music / "b.wav")
    rig.watch()
    assert rig.state(library).claim.mode is ScanMode.AUTOMATIC
    assert rig.ask(ScanLibrary(library, queue=False)) == rig.state(library).claim.id
