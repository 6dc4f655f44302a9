"""Exports to rekordbox, Traktor and Serato, the tags of copies, and imports of whole folders."""

import io
import math
import os
import shutil
import zipfile
from pathlib import Path

import mediafile
import mutagen
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from mutagen import id3

from slipmat_exchange.importing import tags_cache
from slipmat_formats import anchors, programs, serato
from slipmat_formats.collection import CollectionTrack
from slipmat_formats.program import Source
from slipmat_formats.serato import audio_tags
from slipmat_shared.contracts.tracks import Cue, Preparation
from slipmat_shared.errors import Refusal
from slipmat_shared.music.grid import Grid, Segment
from tests.exchange.dj import files_in
from tests.formats import samples
from tests.support.audio import write_tone

TAGGED = ("a.mp3", "b.flac", "c.m4a", "d.aiff", "e.wav")


@pytest.fixture
def two(dj):
    write_tone(dj.music / "a.mp3", 1, 2, title="A")
    write_tone(dj.music / "Sub/b.flac", 2, 2, title="B")
    dj.scan()
    dj.prepare("a.mp3", cues=[{"seconds": 0.5, "pad": 0, "colour": "#28e214"}, {"seconds": 1.0}])
    dj.crate("Fri: late", "Sub/b.flac", "a.mp3", parent_id=dj.crate("Gigs", kind="folder"))
    return dj


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


@pytest.mark.parametrize(("to", "file"), [("rekordbox", "rekordbox.xml"), ("traktor", "slipmat.nml")])
def test_one_file_points_at_the_originals_by_their_mapped_paths(two, to, file):
    two.export(to=to, map=[f"{two.music}=M:\\Music", f"{two.music}/Sub=/Volumes/NAS"])
    assert [name for name in files_in(two.out) if not name.startswith(".")] == [file]
    _, read = programs.read(Source(two.out / file))
    assert read.playlists[0].children[0].paths == ["/Volumes/NAS/b.flac", "M:/Music/a.mp3"]
    report = two.bring_in_path(two.out / file)
    assert report["summary"]["matched_by_path"] == 2
    assert report["changes"] == []


def test_an_original_that_is_missing_is_left_out(two):
    (two.music / "a.mp3").unlink()
    assert [track["path"] for track in two.export(to="rekordbox")["left_out"]] == ["a.mp3"]


def test_a_collection_can_be_downloaded(two):
    accepted = two.server.post("/api/exports", {"to": "traktor"})
    two.report("/api/exports", accepted)
    download = two.server.http.get(f"/api/exports/{accepted['operation']}/bundle")
    assert zipfile.ZipFile(io.BytesIO(download.content)).namelist() == ["slipmat.nml"]


def test_a_serato_drive_comes_back_unchanged_though_serato_has_no_memory_cues(two):
    originals = files_in(two.music)
    two.export(to="serato")
    report = two.bring_in_path(two.out)
    assert report["summary"]["own_copies"] == 2
    assert report["changes"] + report["not_applied"] == []
    assert files_in(two.music) == originals


def test_what_was_done_in_serato_is_taken_in_before_the_drive_is_written_again(two):
    two.export(to="serato")
    copy = two.out / "Contents/Unknown artist/a.mp3"
    there = audio_tags.read_file(copy)
    first, _ = there.work.cues
    cues = (replace(first, seconds=first.seconds + 0.25), Cue(seconds=first.seconds + 1, pad=5))
    audio_tags.write_file(copy, replace(there, work=replace(there.work, cues=cues)))
    report = two.export(to="serato")
    here = two.track("a.mp3")["cues"]
    assert [(cue["seconds"], cue["pad"]) for cue in here] == [(0.75, 0), (1.5, 5)]
    assert here[0]["colour"] == "#28e214"
    assert report["summary"]["set_aside"] == 0
    assert [cue.pad for cue in audio_tags.read_file(copy).work.cues] == [0, 5]


def test_someone_elses_serato_drive_is_refused(two):
    two.out.mkdir()
    serato.PROGRAM.write(samples.collection("Music/a.mp3"), two.out)
    with pytest.raises(Refusal, match="did not write"):
        two.export(to="serato")


def test_copies_get_the_tags_that_slipmat_shows(dj):
    for seed, name in enumerate(TAGGED):
        write_tone(dj.music / name, seed, 1, title="Old", genre="Wrong", isrc="GB1")
    dj.scan()
    for name in TAGGED:
        dj.change("PATCH", name, title="Nëw", genre="", comment="Big", labels=["Peak", "Vocal"])
        dj.prepare(name, bpm=124, key="A minor")
    assert dj.export("cdj-3000")["summary"]["copied"] == len(TAGGED)
    expected = {"title": "Nëw", "genre": None, "comments": "Big /* Peak / Vocal */", "isrc": "GB1"}
    for path in dj.exported():
        tags = mediafile.MediaFile(path)
        assert {name: getattr(tags, name) for name in (*expected, "bpm")} == expected | {"bpm": 124}, path.name


@pytest.mark.parametrize("version", [3, 4])
def test_a_copy_keeps_its_id3_version_and_the_frames_that_we_do_not_know(dj, version):
    tags = mutagen.File(write_tone(dj.music / "a.mp3", seconds=1, title="Old")).tags
    tags.add(id3.PRIV(owner="Someone", data=b"private"))
    tags.add(id3.TSOP(text="Sorted"))
    tags.add(id3.TXXX(desc="x", text="!"))
    tags.save(dj.music / "a.mp3", v2_version=version)
    data = (dj.music / "a.mp3").read_bytes()
    start = data.index(b"TXXX")
    (dj.music / "a.mp3").write_bytes(data[:start] + b"XYZW" + data[start + 4 :])
    dj.scan()
    dj.change("PATCH", "a.mp3", title="New")
    dj.export()
    (copy,) = dj.exported()
    written = id3.ID3(copy, translate=False)
    assert written.version == (2, version, 0)
    assert {key: str(written[key]) for key in ("TIT2", "TSOP")} == {"TIT2": "New", "TSOP": "Sorted"}
    assert written.getall("PRIV")[0].data == b"private"
    assert b"XYZW" in copy.read_bytes()


def test_a_copy_whose_tags_are_right_is_the_original_byte_for_byte(dj):
    original = write_tone(dj.music / "a.mp3", seconds=1, title="Right")
    dj.scan()
    dj.export()
    assert next(iter(dj.exported())).read_bytes() == original.read_bytes()


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.floats(60, 200), st.integers(0, 999), st.integers(1, 4))
def test_a_grid_stays_within_2_ms_when_its_tempos_are_rounded(bpm, start_ms, place):
    grid = Grid((Segment(start_ms / 1000, bpm, place),))
    anchored = anchors.with_anchors(grid, 600)
    rounded = Grid(tuple(replace(segment, bpm=round(segment.bpm, 2)) for segment in anchored.segments))
    pairs = list(zip(grid.beats(599), rounded.beats(600), strict=False))
    assert max(abs(ours[0] - theirs[0]) for ours, theirs in pairs) < 0.0018
    assert all(ours[1] == theirs[1] for ours, theirs in pairs)
    assert anchors.without_anchors(anchored) == grid


def test_an_exported_grid_has_its_anchors(two):
    two.measure("a.mp3", duration_seconds=360)
    two.prepare("a.mp3", grid={"segments": [{"start_seconds": 0.1, "bpm": 127.9963}]})
    two.export(to="rekordbox")
    assert len(two.exported()[two.music / "a.mp3"].findall("TEMPO")) == 9


@pytest.mark.parametrize("prefix", ["", "My drive/"])
def test_a_zip_of_a_librarys_folder_is_read_like_the_folder(two, tmp_path, prefix):
    (drive := tmp_path / "drive").mkdir()
    serato.PROGRAM.write(samples.collection(f"{two.music}/a.mp3".lstrip("/"), "lost.mp3"), drive)
    counts = ("source", "entries", "playlists", "playlist_entries")
    in_place = two.bring_in_path(drive, preview=True)["summary"]
    content = zipped({prefix + name: data for name, data in files_in(drive).items()} | {"__MACOSX/._x": b""})
    uploaded = two.bring_in(content, "drive.zip", preview=True)["summary"]
    assert (in_place["source"], in_place["entries"]) == ("serato", 2)
    assert {name: uploaded[name] for name in counts} == {name: in_place[name] for name in counts}


def test_what_is_no_library_is_refused_by_name(two, tmp_path):
    for start, cause in (
        (lambda: two.bring_in_path(two.music), "folder holds no library"),
        (lambda: two.bring_in_path(tmp_path / "gone"), "no file or folder"),
        (lambda: two.bring_in_path(Path("relative")), "whole path"),
        (lambda: two.bring_in(zipped({"a": b"x" * 99})[:-30], "a.zip"), "cannot be unpacked"),
    ):
        with pytest.raises(Refusal, match=cause):
            start()


def test_libraries_are_found_in_their_usual_places(two, tmp_path, monkeypatch):
    home = tmp_path / "home"
    two.export(to="traktor")
    traktor = home / "Documents/Native Instruments/Traktor 4.1.0"
    traktor.mkdir(parents=True)
    shutil.copy(two.out / "slipmat.nml", traktor / "collection.nml")
    os.utime(traktor / "collection.nml", (0, 1e9))
    (home / "Music").mkdir()
    serato.PROGRAM.write(samples.collection("a.mp3"), home / "Music")
    monkeypatch.setenv("HOME", str(home))
    found = [(item["program"], item["path"]) for item in two.server.items("/api/imports/found")]
    assert found == [("Serato", str(home / "Music/_Serato_")), ("Traktor", str(traktor))]


def test_a_playlists_encoded_paths_match_unless_a_name_really_holds_the_code(dj):
    for seed, name in enumerate(("Set One/Late Train (Dub).wav", "a b.wav", "a%20b.wav")):
        write_tone(dj.music / name, seed, 0.2)
    dj.scan()
    lines = "Set%20One/Late%20Train%20%28Dub%29.wav\na%20b.wav"
    dj.bring_in(lines, str(dj.music / "beside.m3u"))
    dj.bring_in(lines, "uploaded.m3u")
    assert dj.crates() == {name: ["Late Train (Dub)", "a%20b"] for name in ("beside", "uploaded")}


def test_serato_is_read_again_without_opening_the_files_that_have_not_changed(dj, tmp_path, monkeypatch):
    def set_cue(file, seconds):
        before = file.stat()
        audio_tags.write_file(file, CollectionTrack(path="", work=Preparation(cues=(Cue(seconds=seconds, pad=0),))))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    def opened_by_import():
        opened.clear()
        assert dj.bring_in_path(tmp_path / "drive", map=[f"{tmp_path}/drive={dj.music}"])["summary"]["cues"] == 2
        return sorted(opened)

    files = [write_tone(dj.music / name, seed, 2) for seed, name in enumerate(("a.flac", "b.flac"))]
    for file in files:
        set_cue(file, 0.5)
    dj.scan()
    serato.PROGRAM.write(samples.collection("a.flac", "b.flac"), tmp_path / "drive")
    opened, load = [], mutagen.File
    monkeypatch.setattr(mutagen, "File", lambda file: opened.append(file.name) or load(file))

    monkeypatch.setattr(tags_cache, "SETTLE_SECONDS", math.inf)
    assert opened_by_import() == ["a.flac", "b.flac"]
    monkeypatch.setattr(tags_cache, "SETTLE_SECONDS", -math.inf)
    assert opened_by_import() == ["a.flac", "b.flac"]
    assert opened_by_import() == []
    set_cue(files[1], 1.5)
    assert opened_by_import() == ["b.flac"]
    assert [[cue["seconds"] for cue in dj.track(file.name)["cues"]] for file in files] == [[0.5], [1.5]]
