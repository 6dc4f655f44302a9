"""Disks that are renamed, unplugged, stalled or flaky, a laptop that sleeps, and faults of Slipmat's own."""

import errno
import os
import shutil
import threading

import pytest
from structlog.testing import capture_logs

from slipmat_library import disks, service
from slipmat_library.reading import audio, tags, thumbnails, worker
from slipmat_library.scanning import handlers, scan, survey
from slipmat_shared import paths
from slipmat_shared.contracts.libraries import (
    ChangeLibrary,
    CheckLibrary,
    EnsureLibrary,
    RegisterLibrary,
    ScanCounts,
    ScanLibrary,
    ScanMode,
)
from slipmat_shared.media import UndecodableAudio
from tests.library.pictures import picture
from tests.library.rig import noise, refusal
from tests.support.audio import write_tone


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def an_io_error():
    return OSError(errno.EIO, "Input/output error")


def test_our_own_exception_is_logged_as_ours_and_the_file_is_tried_again(rig, music):
    with pytest.MonkeyPatch.context() as patch, capture_logs() as logged:
        patch.setattr(audio, "probe_file", raising(TypeError("unexpected keyword")))
        library = rig.imported(music, "a.wav")
    (problem,) = rig.state(library).scan.problems
    assert "Slipmat's fault" in problem.detail
    assert ["unexpected keyword" in line["exception"] for line in logged if line["log_level"] == "error"] == [True]
    rig.wait(10)
    assert set(rig.ids()) == {"a.wav"}


def test_our_own_exception_in_a_tag_reader_is_logged_and_the_audio_is_kept(rig, music, monkeypatch):
    monkeypatch.setattr(tags, "_from_id3", raising(KeyError("ours")))
    write_tone(music / "a.mp3", seconds=1, title="Tagged")
    with capture_logs() as logged:
        rig.imported(music)
    assert set(rig.ids()) == {"a.mp3"}
    assert "reader_failed" in [line["event"] for line in logged]


def test_an_upgrade_tries_unreadable_files_again_once(rig, music):
    (music / "junk.mp3").write_bytes(b"junk")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(audio, "probe_file", raising(UndecodableAudio("The old release could not.")))
        for module in (scan, survey):
            patch.setattr(module, "readers_version", lambda: "")
        rig.imported(music, "a.wav")
    handlers.retry_unreadable(rig.library)
    rig.wait()
    assert set(rig.ids()) == {"a.wav"}
    handlers.retry_unreadable(rig.library)
    assert rig.wait() == []


def test_a_file_that_never_opens_is_tried_less_and_less_often(rig, music, monkeypatch):
    monkeypatch.setattr(worker, "open_file", raising(an_io_error()))
    rig.imported(music, "a.wav")
    assert sum(bool(rig.wait(10)) for _ in range(30)) == 3


@pytest.fixture
def twin(music, tmp_path, monkeypatch):
    """Another name for the music folder that resolving links does not reveal, as `~/music` is on macOS."""
    (tmp_path / "MUSIC").symlink_to(music)
    realpath = os.path.realpath
    monkeypatch.setattr(
        os.path, "realpath", lambda path, **_: path if b"MUSIC" in os.fsencode(path) else realpath(path)
    )
    return tmp_path / "MUSIC"


def test_a_folder_under_another_name_is_the_same_library(rig, music, twin):
    library = rig.imported(music, "x/a.wav")
    assert rig.ask(EnsureLibrary(bytes(twin))) == library
    assert refusal(rig.ask, RegisterLibrary(bytes(twin / "x"))) == (409, "roots_overlap")


def test_twin_libraries_of_an_earlier_release_cannot_delete_their_only_file(rig, music, twin):
    rig.imported(music, "a.wav")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(paths, "lies_in", lambda *_: False)
        rig.imported(twin)
    assert rig.preview(rig.selection("a.wav")).refusal.reason == "roots_overlap"
    assert rig.delete(rig.selection("a.wav")).reason == "roots_overlap"


@pytest.mark.parametrize("command", [EnsureLibrary, RegisterLibrary])
@pytest.mark.parametrize("mount_point_stays", [False, True])
def test_a_renamed_folder_or_disk_keeps_its_tracks(rig, music, tmp_path, command, mount_point_stays):
    library, before = rig.imported(music, "a.wav", "x/b.wav", "x/c.wav"), rig.ids()
    noise(music / "a.wav", seed=2)
    music.rename(tmp_path / "renamed")
    if mount_point_stays:
        music.mkdir()
    rig.ask(command(bytes(tmp_path / "renamed")))
    rig.wait()
    assert [(known.id, known.state.root) for known in rig.library.libraries()] == [
        (library, bytes(tmp_path / "renamed"))
    ]
    assert rig.ids() == before


def test_a_copy_of_a_library_that_is_online_is_a_library_of_its_own(rig, music, tmp_path):
    library = rig.imported(music, "a.wav")
    assert rig.register(shutil.copytree(music, tmp_path / "backup")) != library


def test_an_absent_folder_is_known_only_if_it_is_a_library(rig, music, tmp_path):
    library = rig.imported(music, "a.wav")
    assert refusal(rig.ask, EnsureLibrary(bytes(music / "mistyped"))) == (422, "not_a_directory")
    music.rename(tmp_path / "away")
    assert rig.ask(EnsureLibrary(bytes(music))) == library
    assert refusal(rig.ask, EnsureLibrary(bytes(tmp_path / "never seen"))) == (422, "not_a_directory")


@pytest.mark.parametrize("typed", ["{} ", " {}\n", "{}/ "])
def test_stray_space_around_a_path_is_dropped(rig, music, typed):
    assert rig.ask(RegisterLibrary(typed.format(music).encode())).root == bytes(music)


def test_a_folder_whose_name_ends_in_a_space_keeps_it(rig, music):
    (music / "House").mkdir()
    assert rig.state(rig.register(music / "House ")).root == bytes(music / "House ")


def test_a_library_comes_back_by_itself_and_its_failed_scan_is_replaced(rig, music, tmp_path):
    library = rig.imported(music, "a.wav")
    music.rename(tmp_path / "away")
    assert rig.ask(CheckLibrary(library)) is False
    assert rig.scan(library).reason == "root_unavailable"
    assert rig.wait(3600) == []
    noise(tmp_path / "away/b.wav").parent.rename(music)
    rig.wait()
    assert not rig.state(library).offline
    assert rig.state(library).scan.counts == ScanCounts(new=1)


def test_moving_an_offline_library_clears_its_error_at_once(server, music, tmp_path):
    noise(music / "a.wav")
    url = f"/api/libraries/{server.scan(music)}"
    music.rename(tmp_path / "moved")
    server.finish(server.post(f"{url}/scan"))
    assert server.get(url)["scan"]["reason"] == "root_unavailable"
    moved = server.call("PATCH", url, json={"path": str(tmp_path / "moved")})
    assert not moved["offline"]
    assert moved["scan_status"] != "failed"
    assert server.finish(server.post(f"{url}/scan"))["status"] == "completed"


def test_a_stalled_share_is_offline_and_holds_up_no_other_library(rig, music, tmp_path, monkeypatch):
    library, answers, asked = rig.imported(music, "a.wav"), threading.Event(), []
    holds_anything = disks.holds_anything

    def stalling(folder):
        if folder == bytes(music):
            asked.append(folder)
            answers.wait()
        return holds_anything(folder)

    monkeypatch.setattr(disks, "holds_anything", stalling)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disks, "ANSWER_SECONDS", 0.01)
        assert rig.ask(CheckLibrary(library)) is False
    other = rig.imported(tmp_path / "other", "b.wav")
    rig.ask(ChangeLibrary(other, name="Still works"))
    assert len(asked) == 1
    answers.set()


@pytest.mark.parametrize("lapse_noticed", [False, True])
def test_a_scan_goes_on_after_a_long_sleep(rig, music, lapse_noticed):
    def sleep_once(task):
        rig.readers.before_each = lambda _: None
        rig.now += 3600
        if lapse_noticed:
            service.maintain(rig.library)

    rig.readers.before_each = sleep_once
    library = rig.imported(music, "a.wav", "b.wav", "c.wav")
    rig.wait()
    assert rig.state(library).scan.status == "completed"
    assert len(rig.ids()) == 3


class Vanishing:
    """A directory entry whose file is not there when it is looked at."""

    def __init__(self, entry):
        self.name, self.path, self.is_dir, self.is_file = entry.name, entry.path, entry.is_dir, entry.is_file
        self.is_symlink, self.stat = entry.is_symlink, raising(FileNotFoundError())


class Listed(list):
    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass


GLITCHES = {
    "no such folder": lambda entries: raising(FileNotFoundError())(),
    "no such files": lambda entries: Listed(map(Vanishing, entries)),
    "an empty folder": lambda entries: Listed(),
}


@pytest.mark.parametrize("glitch", GLITCHES)
def test_a_share_that_falters_for_a_moment_loses_no_track(rig, music, monkeypatch, glitch):
    library, before = rig.imported(music, "a.wav", "x/b.wav", "x/y/c.wav"), rig.ids()
    noise(music / "x/new.wav")
    scandir, pending = os.scandir, [GLITCHES[glitch]]

    def faltering(folder):
        return pending.pop()(list(scandir(folder))) if pending and folder == bytes(music / "x") else scandir(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", faltering)
        assert rig.scan(library).counts == ScanCounts()
    assert rig.ids() == before
    rig.wait(10)
    assert "x/new.wav" in rig.ids()


def test_a_cover_that_could_not_be_read_is_tried_again(rig, music):
    (music / "cover.png").write_bytes(picture("green"))
    rig.imported(music, "a.wav")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(thumbnails, "open_file", raising(an_io_error()))
        rig.find_art()
    rig.wait(10)
    rig.find_art()
    assert rig.tracks()["a.wav"].art_id


@pytest.mark.parametrize("name", ["a.mp3", "a.flac", "a.m4a"])
@pytest.mark.parametrize("failing", ["audio", "tags"])
def test_a_failed_read_never_passes_for_damage_or_for_no_tags(rig, music, name, failing):
    write_tone(music / name, seconds=1, title="Tagged", album="Blue")
    read_tags = tags.read

    class Failing:
        def __init__(self, file):
            self.fileno, self.seek, self.tell = file.fileno, file.seek, file.tell

        def read(self, size=-1):
            return b"" if size == 0 else raising(an_io_error())()

    with pytest.MonkeyPatch.context() as patch:
        if failing == "audio":
            patch.setattr(os, "pread", raising(an_io_error()))
        else:
            patch.setattr(tags, "read", lambda file, info: read_tags(Failing(file), info))
        library = rig.imported(music)
    assert rig.state(library).scan.problems[0].detail == "The file cannot be read: Input/output error."
    rig.wait(10)
    assert rig.tracks()[name].details.album == "Blue"


def test_an_inventoried_library_that_comes_back_is_left_alone(rig, music, tmp_path):
    library = rig.register(noise(music / "a.wav").parent)
    rig.ask(ScanLibrary(library, ScanMode.INVENTORY))
    rig.run_scan(library)
    rig.ask(ChangeLibrary(library, path=bytes(music.rename(tmp_path / "moved"))))
    assert rig.wait() == []
